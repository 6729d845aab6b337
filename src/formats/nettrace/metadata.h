/* What a trace says of an event type: its names, and the fields that it declares. */
#pragma once

#include "base/arena.h"
#include "formats/nettrace/format.h"
#include "model/schema.h"

/*
 * Parses a metadata entry from after its id, with all that it needs in the arena. It leaves `bytes`
 * overrun if not even the names can be read. Fields that cannot be understood give an empty layout.
 */
MUST_USE struct error *metadata_parse(struct cursor *bytes, uint32_t version, struct arena *arena,
                                      struct event_type *type);
