/*
 * A member of a struct that must stay where it is, because something holds its address. Its owner
 * sets it when it hands the address out, and checks it when it is deinitialised.
 */
#pragma once

#include <assert.h>

struct pin {
    const struct pin *home; /* NULL until it is set */
};

static inline void pin_set(struct pin *pin)
{
    pin->home = pin;
}

static inline void pin_check(__attribute__((unused)) const struct pin *pin)
{
    assert(!pin->home || pin->home == pin);
}
