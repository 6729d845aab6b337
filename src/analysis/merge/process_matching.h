/* Decides which processes of several traces are one, and keeps the others apart. */
#pragma once

#include "analysis/merge/survey.h"

/*
 * Enters the processes of placed traces in the catalog, where their sources will find them. One
 * whose pid is another's gets a new one, with a warning. `are_shared` tells whether any process is
 * in several traces.
 */
MUST_USE struct error *enter_processes(const struct survey *traces, size_t count,
                                       struct catalog *catalog, struct observer *observer,
                                       bool *are_shared);
