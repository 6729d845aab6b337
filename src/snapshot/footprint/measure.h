/* Divides the resident memory of a process among its owners. See docs/memory.md. */
#pragma once

#include "model/footprint.h"
#include "snapshot/footprint/pages.h"
#include "snapshot/snapshot.h"

/* Fills an empty footprint, and uses the pages up. Without a `snapshot` it knows no GC. */
MUST_USE struct error *footprint_measure(struct memory *memory, struct snapshot *snapshot,
                                         struct page_set *pages, const struct observer *observer,
                                         struct footprint *footprint);

/*
 * A core does not say which pages were resident. This takes for such those with objects, and the
 * others that are not all zeroes and not of a file.
 */
MUST_USE struct error *footprint_measure_core(struct snapshot *snapshot,
                                              struct footprint *footprint);
