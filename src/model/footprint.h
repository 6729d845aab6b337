/* The resident memory of a process, by owner. No byte is in two categories, or in two parts. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum memory_category {
    MEMORY_GC_USED, /* objects, dead ones too until they are collected */
    MEMORY_GC_FREE,
    MEMORY_MALLOC,
    MEMORY_STACKS,
    MEMORY_RUNTIME,
    MEMORY_FILES,
    MEMORY_OTHER,
    MEMORY_CATEGORY_COUNT
};

struct footprint_part {
    enum memory_category category;
    const char *name;
    uint64_t bytes;
    uint64_t earlier_bytes;
};

struct footprint_totals {
    uint64_t bytes[MEMORY_CATEGORY_COUNT];
    uint64_t young_objects; /* the bytes of gen0, a part of MEMORY_GC_USED */
    uint64_t malloc_free;   /* a part of MEMORY_MALLOC */
    uint64_t threads;
    uint64_t assemblies;
    uint64_t dynamic_assemblies; /* emitted, loaded from bytes, or collectible */
};

/* What counts against the limit of a cgroup. */
struct memory_charge {
    uint64_t limit; /* 0 if there is none */
    uint64_t used;
    uint64_t cache;  /* of files, which the kernel can drop */
    uint64_t shared; /* files on tmpfs, and shared memory */
    uint64_t own;    /* the process's anonymous memory */
};

/* Zero-initialised, it is empty. */
struct footprint {
    VEC(struct footprint_part) parts;
    struct footprint_totals now;
    struct footprint_totals earlier;
    int64_t interval; /* between those two; 0 if there was one reading */
    struct memory_charge charge;
    uint64_t swapped_bytes;
    uint32_t server_heaps;
    uint32_t arenas;       /* of glibc's malloc */
    const char *allocator; /* the library that stands in for that, or NULL */
    bool has_runtime;      /* or else the GC's heap is in MEMORY_OTHER */
    const char *defect;    /* why regions with objects may have been taken for empty, or NULL */
    bool is_of_core;
    struct arena texts;
};

void footprint_deinit(struct footprint *footprint);

/* Adds to the category, and to its part of that name. */
MUST_USE PRINTF_LIKE(4) struct error *footprint_add(struct footprint *footprint,
                                                    enum memory_category category, uint64_t bytes,
                                                    const char *format, ...);

MUST_USE struct error *footprint_set_earlier(struct footprint *footprint,
                                             const struct footprint *earlier, int64_t interval);

uint64_t footprint_resident(const struct footprint_totals *totals);
const char *memory_category_name(enum memory_category category);
