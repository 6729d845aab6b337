/* What a program allocated between its collections, from the sizes that they report. */
#pragma once

#include "analysis/collections.h"

/* Sets each collection's `allocated`, and what goes with it. Call it once all is read. */
MUST_USE struct error *collections_find_allocated(struct collections *collections);
