/* What the commands that ask who holds the memory have in common. */
#pragma once

#include "analysis/heap/owner_path.h"
#include "cli/heap_operand.h"
#include "cli/printer.h"

/* An address as people type it: hexadecimal, with or without 0x. */
flag_parser flag_address; /* uint64_t, never 0 */

/* For a suggested command: the path, or "FILE" if a shell would take it apart. */
const char *file_to_paste(const char *path);

/* --full, whose setting is a bool. */
extern const struct flag full_path_flags[];

struct suspects_view {
    const char *file; /* for the commands that it suggests; may be NULL */
    size_t top;       /* how many people are told of; 0 for all */
    enum path_style style;
    struct snapshot *contents; /* if set, samples of each suspect's are shown */
};

/* Rows for programs, and findings for people. */
MUST_USE struct error *print_suspects(const struct root_set *roots, struct suspects_view view,
                                      struct observer *observer, struct table *table);

/* What grew from one heap to the other, and under which paths. */
MUST_USE struct error *print_heap_growth(const struct rooted_heap *old,
                                         const struct rooted_heap *new,
                                         const struct print_settings *settings,
                                         struct observer *observer);
