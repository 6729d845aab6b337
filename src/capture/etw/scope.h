/* The kernel reports on the whole machine. This picks the records of the traced processes. */
#pragma once

#include "formats/etl/machine.h"

/* Add the traced processes to `pids`, set `has_children`, and leave the rest zero. */
struct etw_scope {
    struct map pids;
    bool has_children; /* those that they start from now on */
    struct map opens;  /* their requests that have not ended, each with its pid and thread */
};

void etw_scope_deinit(struct etw_scope *scope);

/* Give it every record, in time order. The end of an open gets the owner of its start. */
MUST_USE struct error *etw_scope_test(struct etw_scope *scope, struct etl_machine *machine,
                                      struct etl_record *record, const struct record_type *type,
                                      bool *is_within);
