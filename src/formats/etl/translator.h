/* Follows the kernel's events with the ones that the analyses know, from any system. */
#pragma once

#include "base/pin.h"
#include "clr/native_events.h"
#include "formats/etl/machine.h"
#include "model/dispatch.h"
#include "model/sorter.h"

/* Zero-initialised, it may be deinitialised. */
struct translator {
    struct source_options options;
    const struct etl_machine *machine;
    const struct event_type *types[OS_EVENT_COUNT];
    struct dispatcher dispatcher;
    struct native_emitter emitter;
    struct sorter made;
    bool is_replaced; /* the event in hand says no more than what was made of it */
    int64_t sample_interval;
    struct map images;          /* by pid and address, a hash of the path */
    struct map open_places;     /* by request, a place in `opens` */
    struct pending_open *opens; /* a ring */
    size_t opens_begun;
    struct buffer payload;
    struct buffer path;
    struct pin pin;
};

MUST_USE struct error *translator_init(struct translator *translator,
                                       const struct source_options *options,
                                       const struct etl_machine *machine);
void translator_deinit(struct translator *translator);

/* Events come in time order. Sets `*event` to NULL if what is made of it takes its place. */
MUST_USE struct error *translate(struct translator *translator, const struct event **event);

/* Makes the events of the opens that the trace ends in the middle of. */
MUST_USE struct error *translator_finish(struct translator *translator, int64_t time);

/* The next event that was made, or NULL. Take them all before translating another. */
static inline const struct event *translator_take(struct translator *translator)
{
    return sorter_take(&translator->made);
}

/* Interns the process, under its name. */
MUST_USE struct error *translator_process(struct translator *translator, uint32_t pid,
                                          uint32_t *process);
