/*
 * Our layouts can say more than format 6 can: pointers, C strings, enumerations, arrays that
 * another field counts. Such a type carries its whole layout as a text, under KEY_LAYOUT.
 *
 *     note        = fit has_doubtful_bools layout
 *     layout      = count field*
 *     field       = name type repeat count is_hex is_aligned enumeration layout
 *     enumeration = count is_flags (value name)*
 *
 * A number is decimal and ends with a space; a name is a number and that many bytes. A type and a
 * repeat go by their values in model/schema.h, so those never change.
 */
#pragma once

#include "base/arena.h"
#include "formats/nettrace/format.h"
#include "model/schema.h"

enum note_fit {
    FIT_EXACT,
    FIT_BUILT_IN,
    FIT_LOOSE_END
};

/* Gives the type that layout. A faulty note leaves it as it was. */
MUST_USE struct error *layout_note_parse(struct cursor note, struct arena *arena,
                                         struct event_type *type);
