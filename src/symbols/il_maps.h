/* Which IL each compiled body of a method came from, by the runtime's IL-to-native map events. */
#pragma once

#include "base/intern.h"
#include "clr/native_events.h"
#include "model/dispatch.h"
#include "symbols/timeline.h"

/* Zero-initialised, it knows no bodies. */
struct il_maps {
    VEC(struct timeline) processes; /* by their numbers in the catalog; of bodies */
    struct interner bodies;
    VEC(struct unpaired) unpaired; /* a map does not say where its body lies: a method event does */
    struct map threads;            /* into `unpaired` */
    struct buffer scratch;
    uint64_t revision; /* grows with all that it learns */
};

void il_maps_deinit(struct il_maps *maps);

MUST_USE struct error *il_maps_subscribe(struct il_maps *maps, struct dispatcher *dispatcher);

/* False if the body has no map, or the instruction stands for no IL. */
bool il_maps_find(const struct il_maps *maps, uint32_t process, const struct code_place *place,
                  int64_t time, uint32_t *il_offset);
