/* What the event classes of a CTF trace are called here, and how their payloads are laid out. */
#pragma once

#include "formats/ctf/metadata.h"
#include "model/catalog.h"

/* LTTng's name for the runtime's provider. Those of its siblings begin with it. */
#define CTF_RUNTIME "DotNETRuntime"
#define CTF_EVENT_SOURCE CTF_RUNTIME ":EventSource"

/*
 * Adds the class's type to the catalog, unless `*type` has it from an earlier part of the trace.
 * For one of the runtime's events it also sets the widths of the class's fields, so that they
 * decode to the payload that EventPipe would have given.
 */
MUST_USE struct error *ctf_add_event_type(struct catalog *catalog,
                                          const struct ctf_metadata *metadata,
                                          const struct ctf_class *class,
                                          const struct event_type **type);

/* Whether the class is the one that carries applications' events; see event_source.h. */
bool ctf_is_event_source(const struct ctf_class *class);

uint8_t ctf_pointer_size(const struct ctf_metadata *metadata);
