/* Works out once what the decoder would otherwise find anew in each event. */
#pragma once

#include "formats/ctf/metadata.h"

/* One step over a struct. A run is members of whole bytes and fixed size, with nothing between. */
struct ctf_step {
    enum {
        STEP_RUN, /* over `size` bytes. The next three kinds read within them, at `offset`. */
        STEP_NUMBER,
        STEP_CLOCK,
        STEP_POSITION, /* of an array */
        STEP_STRING,
        STEP_FIELD,   /* any other, which the decoder walks */
        STEP_VARIANT, /* the last member, whose options are structs; their steps follow on */
        STEP_END,
    } kind;
    union {
        uint32_t size;
        uint32_t offset;
    };
    uint32_t slot;
    uint64_t mask; /* of a number's bits */
    uint64_t sign; /* its sign bit, or 0 */
    const struct ctf_field *field;
};

/* Gives a struct, which may be NULL, its steps. All classes must have been bound. */
MUST_USE struct error *ctf_compile(struct ctf_metadata *metadata, struct ctf_field *scope);

/* Whether a payload of these fields, at the widths that they have now, is the packet's own bytes.
 */
bool ctf_is_verbatim(const struct ctf_field *scope);
