/* Which IL each compiled body of a method came from, by the runtime's IL-to-native map events. */
#pragma once

#include "base/intern.h"
#include "clr/native_events.h"
#include "model/dispatch.h"
#include "symbols/timeline.h"

struct il_mapping {
    int32_t il_offset; /* negative for code that stands for no IL */
    uint32_t native_offset;
};

/* Picks, of a body's mappings in any order, that of the instruction at an offset in its code. */
struct il_choice {
    uint64_t code_offset;
    struct il_mapping best;
    bool has_best;
};

void il_choice_offer(struct il_choice *choice, struct il_mapping mapping);

/* False if the instruction stands for no IL. */
bool il_choice_offset(const struct il_choice *choice, uint32_t *il_offset);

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
