/* The one decoder, which reads any payload from its type's layout. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/event.h"
#include "model/value.h"

/* The field that holds, as bytes, whatever the layout cannot account for. */
#define RAW_FIELD "RawBytes"

/* Memory that is used again for each event. Zero-initialised, it is ready. */
struct payload_decoder {
    struct arena arena;
    struct buffer text;
};

void payload_decoder_deinit(struct payload_decoder *decoder);

/*
 * Gives the event's fields as a record, in the layout's order, valid until the next call. A field
 * is right or is left in RAW_FIELD, which comes last. A payload that does not fit its declared
 * fields is no error, but puts its type among the catalog's misfits.
 */
MUST_USE struct error *payload_decode(struct payload_decoder *decoder, const struct event *event,
                                      struct value *record);

/* The same, for a caller who needs only the first `count` fields. It gives no RAW_FIELD. */
MUST_USE struct error *payload_decode_first(struct payload_decoder *decoder,
                                            const struct event *event, size_t count,
                                            struct value *record);

/* The field's index, or -1. */
int layout_find(const struct layout *layout, const char *name);
