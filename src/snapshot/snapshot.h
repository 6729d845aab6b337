/* The .NET runtime in a process's memory: its threads, and where its objects lie. */
#pragma once

#include "base/map.h"
#include "model/heap_graph.h"
#include "snapshot/dac.h"

struct snapshot_thread {
    uint64_t address; /* of the runtime's record of it */
    uint32_t tid;
    uint32_t managed_id;
};

struct snapshot {
    struct memory *memory; /* borrowed */
    struct observer *observer;
    VEC(struct snapshot_thread) threads;
    VEC(struct heap_range) regions; /* by address, and apart; each starts with an object */
    VEC(struct heap_range) gaps;    /* by address: parts of regions that threads have yet to fill */
    uint64_t free_type;
    uint64_t string_type;
    const char *defect; /* a clause on the first thing that could not be read, or NULL */

    struct dac *dac;
    VEC(struct snapshot_type *) types;
    struct map type_numbers; /* by method table: 1 more than the index, or 0 for what is no type */
    struct arena arena;
};

struct snapshot_options {
    const char *dac_path; /* NULL, or the user's choice; see dac_file_find() */
    int64_t timeout;      /* for the DAC; 0 is the default */
    struct observer *observer;
};

/* Starts a helper process, so the thread that calls this must outlive the snapshot. */
MUST_USE struct error *snapshot_open(struct memory *memory, const struct snapshot_options *options,
                                     struct snapshot **snapshot);

/* The same with a DAC that has been started. It takes that over, also when it fails. */
MUST_USE struct error *snapshot_open_with(struct memory *memory, struct dac *dac,
                                          uint64_t runtime_base, struct observer *observer,
                                          struct snapshot **snapshot);

void snapshot_destroy(struct snapshot *snapshot);

/* For CLEANUP. */
static inline void snapshot_cleanup(struct snapshot **snapshot)
{
    snapshot_destroy(*snapshot);
}

/* NULL if the address is not on the heap. */
const struct heap_range *snapshot_find_region(const struct snapshot *snapshot, uint64_t address);

/* Asks the DAC. Defects go to `defect`, and not to the visitor. */
MUST_USE struct error *snapshot_ask(struct snapshot *snapshot, struct dac_question question,
                                    dac_visitor *visit, void *context);
