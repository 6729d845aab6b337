/* Each of these takes the pages of one owner out of the set, and enters them in the footprint. */
#pragma once

#include <elf.h>

#include "base/match.h"
#include "model/footprint.h"
#include "snapshot/footprint/pages.h"
#include "snapshot/snapshot.h"

MUST_USE struct error *claim_objects(struct snapshot *snapshot, struct page_set *pages,
                                     struct footprint *footprint);

/* After that: the rest of the GC's memory, and the loader's. */
MUST_USE struct error *claim_runtime(struct snapshot *snapshot, struct page_set *pages,
                                     struct footprint *footprint);

MUST_USE struct error *claim_arenas(struct memory *memory, struct page_set *pages,
                                    struct footprint *footprint);

/* Threads' stacks and malloc's large blocks. It reads what is left, so it comes last. */
MUST_USE struct error *claim_mapped_blocks(struct memory *memory, struct page_set *pages,
                                           const struct observer *observer,
                                           struct footprint *footprint);

static inline bool is_anonymous_data(const struct memory_mapping *mapping)
{
    return *mapping->path != '/' && mapping->access & PF_W;
}

static inline bool is_shared_memory(const struct memory_mapping *mapping)
{
    return starts_with(mapping->path, "/memfd:") || starts_with(mapping->path, "/SYSV") ||
           starts_with(mapping->path, "/dev/zero");
}
