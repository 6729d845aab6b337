/*
 * Copies a runtime's trace (format 4) block by block, which costs next to nothing an event and
 * keeps whatever we do not understand. Events from elsewhere can be put between the blocks, types
 * can be left out, and a second copy can begin at any block.
 *
 * A block of events is held until the next one comes, so that its payloads can be amended.
 */
#pragma once

#include "formats/nettrace/blocks.h"
#include "formats/nettrace/sieve.h"

/* Set `out`, which may be drained at any time, and leave the rest zero. */
struct nettrace_copy {
    struct buffer *out;
    uint64_t size; /* so far */
    struct sieve sieve;
    struct buffer inserted; /* rows that wait for their block */
    uint32_t inserted_count;
    struct map inserted_types; /* their ids in the copy, by index */
};

struct nettrace_copier {
    struct block_tap tap;            /* give it to the reader */
    struct nettrace_copy *copies[2]; /* the second may be NULL */

    /* These may be set before the first block. Further copies need the last. */
    enum row_fate (*fate_of)(void *context, const struct event_type *type);
    struct error *(*between_blocks)(void *context);
    void *context;

    uint32_t version;
    uint64_t start_ticks;
    uint64_t latest_ticks;
    row_fates fates;
    bool drops_types;
    struct buffer held;
    uintptr_t held_origin; /* where the reader has that block */
    struct buffer types;   /* with the header: these two are blocks that a further copy needs */
    struct buffer stacks;
    struct error *failure; /* of the tap, which then copies no more; a flush gives it */
};

void nettrace_copier_init(struct nettrace_copier *copier, struct nettrace_copy *copy);
void nettrace_copier_deinit(struct nettrace_copier *copier);
void nettrace_copy_deinit(struct nettrace_copy *copy);

static inline bool nettrace_copier_has_header(const struct nettrace_copier *copier)
{
    return copier->copies[0]->size > 0;
}

/* For `between_blocks`: begins a second copy, with the events from the latest time so far. */
MUST_USE struct error *nettrace_copier_branch(struct nettrace_copier *copier,
                                              struct nettrace_copy *copy);

/*
 * Adds an event without its stack, at the latest time so far, to one copy or with NULL to all. Call
 * it after the header has been copied. One that is not the runtime's may have only numbers of 32
 * and 64 bits, and UTF-16 strings.
 */
MUST_USE struct error *nettrace_copier_insert(struct nettrace_copier *copier,
                                              struct nettrace_copy *only,
                                              const struct event *event);

/* Replaces the payload of the event that was read last with one of its size. */
void nettrace_copier_amend(struct nettrace_copier *copier, const void *payload,
                           const void *replacement, size_t size);

/* Moves all into the buffers. Call it only once every event of the last block has been read. */
MUST_USE struct error *nettrace_copier_flush(struct nettrace_copier *copier);

/* Appends what would end the copy as it stands after a flush, with the catalog's marks. */
void nettrace_copier_append_ending(const struct nettrace_copier *copier,
                                   const struct nettrace_copy *copy, const struct catalog *catalog,
                                   bool is_cut, struct buffer *ending);
