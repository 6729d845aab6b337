/* The runtime's own events carry no description of themselves. This supplies it. */
#pragma once

#include "clr/providers.h"

/*
 * Given `provider`, `id` and `version`, fills in all else but `index`, with static data. A version
 * newer than we know gets the newest layout. An unknown event gives false, and is left as it was.
 */
bool clr_describe(struct event_type *type);

/*
 * The same, given `provider` and a symbol as LTTng has it: "GCStart_V2" is version 2 of GCStart.
 * It fills in `id` and `version` too.
 */
bool clr_describe_symbol(struct event_type *type, const char *symbol);

/* The length of a symbol without its suffix: 7 for "GCStart_V2", whose version is 2. */
size_t clr_split_symbol(const char *symbol, uint8_t *version);

/* Zero-initialised, it stands before the first event. */
struct clr_event_iterator {
    size_t table;
    size_t row;
};

/* Gives every known event once, in its newest version, and then false. */
bool clr_next_event(struct clr_event_iterator *iterator, struct event_type *type);
