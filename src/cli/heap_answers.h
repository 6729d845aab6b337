/* What the commands that ask who holds the memory have in common. */
#pragma once

#include "cli/heap_operand.h"
#include "model/table.h"

/* An address as people type it: hexadecimal, with or without 0x. */
flag_parser flag_address; /* uint64_t, never 0 */

/* For a suggested command: the path, or "FILE" if a shell would take it apart. */
const char *file_to_paste(const char *path);

/* A line for each step, for people. */
MUST_USE struct error *remark_path(struct table *table, const struct value *path);

/*
 * Rows for programs, and for people sentences on the first `top` suspects, or with 0 on all. `file`
 * is for the commands that it suggests, and may be NULL.
 */
MUST_USE struct error *print_suspects(const struct root_set *roots, const char *file, size_t top,
                                      struct table *table);
