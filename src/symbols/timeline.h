/*
 * What lay at which addresses, and when. It is told of sightings, in time order: that something
 * arrived in a range, was found there, or left it.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum sighting_kind {
    SIGHTING_ARRIVED,
    SIGHTING_PRESENT,
    SIGHTING_LEFT
};

struct sighting {
    int64_t time;
    uint32_t occupant; /* the caller's number for it */
    enum sighting_kind kind;
};

#define NO_OCCUPANT UINT32_MAX

/* Zero-initialised, it is empty. */
struct timeline {
    VEC(struct range) ranges;
    VEC(struct bucket_link) links;
    struct map buckets;
    VEC(struct former_chain) former_chains;
    struct map pasts; /* by bucket, its latest former chain plus one */
    unsigned used_levels;
    VEC(int64_t) reuses; /* the times at which some address changed its meaning */
    uint64_t first_reused;
    uint64_t last_reused;
};

void timeline_deinit(struct timeline *timeline);

/* An empty range, or one that wraps around, is ignored. */
MUST_USE struct error *timeline_add(struct timeline *timeline, uint64_t start, uint32_t size,
                                    struct sighting sighting);

/* The occupant of the address at that time, or NO_OCCUPANT if there was none or it is in doubt. */
uint32_t timeline_find(const struct timeline *timeline, uint64_t address, int64_t time);

/* The highest start of a range that reaches into `first` to `last`, or 0. Vacant ones may count. */
uint64_t timeline_last_start(const struct timeline *timeline, uint64_t first, uint64_t last);

/* At two times of one epoch, every address means the same. */
size_t timeline_epoch(const struct timeline *timeline, int64_t time);

/* False proves that the address never changed its meaning. */
static inline bool timeline_may_be_reused(const struct timeline *timeline, uint64_t address)
{
    return address >= timeline->first_reused && address <= timeline->last_reused;
}
