/* Brings the library of hooks/ into the process. */
#pragma once

#include "hooks/hooks.h"

/* Finds the one that an earlier agent has left, or else loads it for good. NULL if it cannot. */
const struct hooks *hooks_library_load(void);
