/* Runs the program's own commands on an input, in this process. */
#pragma once

#include "support/fuzz.h"

/*
 * A fuzzer runs one command, which the input's hash picks, so that an input remains a plain file. A
 * replay runs them all.
 */
void run_trace_commands(const char *path, struct cursor input);
void run_heap_commands(const char *path, struct cursor input);
