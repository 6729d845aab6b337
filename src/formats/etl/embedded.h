/* An EventSource writes its manifest into the trace, in chunks, from each process that has it. */
#pragma once

#include "base/buffer.h"
#include "base/observer.h"
#include "formats/etl/descriptions.h"

/* Set the first two members, and leave the rest zero. */
struct embedded_manifests {
    struct descriptions *descriptions;
    struct observer *observer;
    struct interner senders; /* a provider and a pid, or NO_OWNER for any */
    VEC(struct sender) states;
    struct map describers; /* by the hash of a manifest */
};

void embedded_manifests_deinit(struct embedded_manifests *manifests);

static inline bool is_manifest_chunk(const struct etl_descriptor *descriptor)
{
    return descriptor->kind == RECORD_MODERN && descriptor->id == 0xfffe;
}

/* Chunks may come in any order. A manifest with an error gets a warning. */
MUST_USE struct error *embedded_add_chunk(struct embedded_manifests *manifests,
                                          const struct etl_record *record);

/* The describer that is the process's own manifest, or else another's; BY_MERGING if none. */
uint32_t embedded_describer(const struct embedded_manifests *manifests, const struct guid *provider,
                            uint32_t pid);
