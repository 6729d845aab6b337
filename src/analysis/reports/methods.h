/* A breakdown's weight by method. A recursive method counts once for each stack that it is in. */
#pragma once

#include "analysis/reports/breakdown.h"

/* Writes each method's self and total time. */
MUST_USE struct error *methods_write(const struct breakdown *breakdown, struct report *report,
                                     struct table *table);

/*
 * Writes the callers and callees of the methods that the report's options name. It is a usage
 * error if the breakdown has stacks, and none of them has such a method.
 */
MUST_USE struct error *methods_write_neighbours(const struct breakdown *breakdown,
                                                struct report *report, struct table *table);
