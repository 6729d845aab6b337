/* Steps through the fields in a packet, and can write them as the payload of an event. */
#pragma once

#include "base/buffer.h"
#include "formats/ctf/metadata.h"

enum {
    CTF_READ_AHEAD = 16 /* this many bytes past a decoder's end must be readable */
};

/* Like a cursor, it marks an overrun for good, and is checked once a record. */
struct ctf_decoder {
    const uint8_t *packet;
    uint64_t at; /* these two count bits */
    uint64_t end;
    bool overrun;
    uint64_t steps_left; /* fields may take no bits, so bits alone do not bound the work */
    uint64_t clock;      /* in cycles; an event's header may give only its low bits */
    uint64_t *slots;
};

/*
 * Steps over a scope, which may be NULL, and appends its fields to `payload`:
 *
 *   numbers      little-endian, in `width` bytes
 *   strings      with a NUL, as UTF-8 or, with a `width` of 2, as UTF-16
 *   text arrays  as strings
 *   sequences    after a 16-bit count, unless their length is beside them
 *   variants     each option as a sequence of one element or none
 */
void ctf_decode(struct ctf_decoder *decoder, const struct ctf_field *scope, struct buffer *payload);

void ctf_skip_struct(struct ctf_decoder *decoder, const struct ctf_field *field);

/* The same, but it only fills in the slots, and so can take a run of fields in one step. */
static inline void ctf_skip(struct ctf_decoder *decoder, const struct ctf_field *scope)
{
    if (scope)
        ctf_skip_struct(decoder, scope);
}

/* Says whether there were that many steps left. If not, none are. */
static inline bool ctf_spend(struct ctf_decoder *decoder, uint64_t steps)
{
    decoder->steps_left -= MIN(steps, decoder->steps_left);
    return decoder->steps_left > 0;
}

/* Sets the clock from its low bits, which have wrapped at most once. */
static inline void ctf_set_clock(struct ctf_decoder *decoder, uint64_t value, unsigned bits)
{
    decoder->clock += (value - decoder->clock) & (UINT64_MAX >> (64 - bits));
}
