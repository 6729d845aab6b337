/* Running a program of the system's, such as curl. */
#pragma once

#include "base/error.h"

/* Runs it with no input, to its end. The exit code is -1 if it was killed. */
MUST_USE struct error *spawn_and_wait(const char *const *words, int output, int complaints,
                                      int *exit_code);
