/*
 * Copies a runtime's trace (format 4) block by block, which costs next to nothing an event and
 * keeps whatever we do not understand. Events from elsewhere can be put between the blocks.
 */
#pragma once

#include "formats/nettrace/blocks.h"

struct nettrace_copier {
    struct block_tap tap; /* give it to the reader */
    struct buffer *out;   /* it may be drained at any time */
    uint64_t size;        /* of the copy so far */
    uint64_t start_ticks;
    uint64_t latest_ticks;
    uint64_t amended_until;
    struct buffer inserted; /* rows that wait for their block */
    uint32_t inserted_count;
    struct map inserted_types; /* their ids in the copy, by index */
};

void nettrace_copier_init(struct nettrace_copier *copier, struct buffer *out);
void nettrace_copier_deinit(struct nettrace_copier *copier);

/*
 * Adds an event without its stack, at the latest time so far. Call it after the header has been
 * copied. One that is not the runtime's may have only numbers of 32 and 64 bits, and UTF-16
 * strings.
 */
MUST_USE struct error *nettrace_copier_insert(struct nettrace_copier *copier,
                                              const struct event *event);

/*
 * Replaces the payload of the event that was read last with one of its size. The buffer must not be
 * drained between the reading of a block and that of its events.
 */
void nettrace_copier_amend(struct nettrace_copier *copier, const void *payload,
                           const void *replacement, size_t size);

/* Moves the events that were inserted into the buffer. */
void nettrace_copier_flush(struct nettrace_copier *copier);

/* Appends what would end the copy as it stands after a flush, with the catalog's marks. */
void nettrace_copier_append_ending(const struct nettrace_copier *copier,
                                   const struct catalog *catalog, bool is_cut,
                                   struct buffer *ending);
