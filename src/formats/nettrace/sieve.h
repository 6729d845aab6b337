/*
 * Leaves events out of a copy of a runtime's blocks. Each thread's events are numbered afresh, so
 * that readers take only real loss for loss. Most rows need no change, and are copied in bulk.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"
#include "formats/nettrace/event_header.h"

enum row_fate {
    ROW_KEPT,
    ROW_DROPPED,
    ROW_KEPT_EARLY, /* also from before the start, to which it is then moved */
};

/* By the ids of types. Those beyond its end are kept. */
typedef VEC(uint8_t) row_fates;

/* Zero-initialised, it starts with the trace. */
struct sieve {
    uint64_t start_ticks;
    uint64_t dropped_events; /* for the owner to take */
    VEC(struct sieve_thread) threads;
    struct map thread_places;
};

void sieve_deinit(struct sieve *sieve);

/* Starts a zeroed sieve where another one stands, which has seen every block so far. */
MUST_USE struct error *sieve_start_at(struct sieve *sieve, const struct sieve *other,
                                      uint64_t ticks);

/* Appends compressed rows for one block. If it leaves some in `rows`, they need another block. */
MUST_USE struct error *sieve_rows(struct sieve *sieve, const row_fates *fates,
                                  struct block_rows *rows, struct buffer *out);

/* Appends the content of a sequence point, with the new numbers. */
MUST_USE struct error *sieve_sequence_point(struct sieve *sieve, struct cursor block,
                                            struct buffer *out);
