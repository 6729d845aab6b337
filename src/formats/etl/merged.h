/*
 * Merging a trace on Windows adds a description of each kind of event in it whose provider is
 * installed there: a TRACE_EVENT_INFO, and an EVENT_MAP_INFO for each enumeration.
 */
#pragma once

#include "base/buffer.h"
#include "formats/etl/descriptions.h"

/* Set `descriptions`, and leave the rest zero. */
struct merged_notes {
    struct descriptions *descriptions;
    struct interner map_keys; /* a provider's GUID, then a name */
    VEC(struct enumeration *) maps;
    struct buffer text;
};

void merged_notes_deinit(struct merged_notes *notes);

/* These two take a payload. One that is unsound describes nothing. */
MUST_USE struct error *merged_add_event(struct merged_notes *notes, struct cursor payload);
MUST_USE struct error *merged_add_map(struct merged_notes *notes, struct cursor payload);
