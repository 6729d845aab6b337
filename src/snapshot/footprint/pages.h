/* The resident pages of a process that no owner has claimed yet. */
#pragma once

#include "snapshot/memory.h"

struct page_area {
    struct memory_mapping mapping;
    VEC(uint64_t) bits; /* one for each page; those beyond the end are clear */
};

/* Set the first member, and leave the rest zero. */
struct page_set {
    uint64_t page_size;
    VEC(struct page_area) areas; /* by address, and apart */
    struct arena texts;
};

void page_set_deinit(struct page_set *pages);

/* Adds an area without pages. `area` is NULL if it does not lie above all the others. */
MUST_USE struct error *page_set_add_area(struct page_set *pages, struct memory_mapping mapping,
                                         struct page_area **area);
MUST_USE struct error *page_set_add(const struct page_set *pages, struct page_area *area,
                                    uint64_t address);

/* The start of the area's first page from that of `address` on, or else the area's end. */
uint64_t page_set_next(const struct page_set *pages, const struct page_area *area,
                       uint64_t address);

/* How many bytes of the range lie in its pages. */
uint64_t page_set_count(struct page_set *pages, uint64_t start, uint64_t end);

/* Takes out each page that the range touches, and gives their bytes. */
uint64_t page_set_claim(struct page_set *pages, uint64_t start, uint64_t end);
