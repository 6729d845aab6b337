/* Reads the CTF 1.8 traces in a folder, at any depth, as one source. */
#pragma once

#include "formats/ctf/event_source.h"
#include "formats/ctf/stream.h"

/* Whether the folder has a trace, or is what LTTng or perfcollect leave when they got none. */
bool ctf_probe(const struct folder *folder);

/* Whether the reader will want this file of the folder. */
bool ctf_needs_file(const struct folder *folder, const struct folder_file *file);

bool ctf_is_metadata(const struct folder_file *file);

/* Borrows the folder. A trace whose metadata is wrong is skipped, unless no other is left. */
MUST_USE struct error *ctf_open(const struct folder *folder, const struct source_options *options,
                                struct source **source);

/* What goes on from one part of a rotated session to the next. Zero-initialised, it is empty. */
struct ctf_history {
    struct ctf_shared shared;
    struct event_source_unpacker unpacker;
    VEC(const struct event_type *) types;
    struct map type_numbers; /* by the trace's UUID and the ids of the class */
};

void ctf_history_deinit(struct ctf_history *history);

/* The same as ctf_open(), for such a part. It borrows the history. */
MUST_USE struct error *ctf_open_part(const struct folder *folder,
                                     const struct source_options *options,
                                     struct ctf_history *history, struct source **source);
