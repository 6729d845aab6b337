/*
 * Says which frames of two builds are one method. A method is known by its name in the source,
 * without the numbers that the compiler and the runtime hand out in turn. The lambdas of one method
 * differ only in such a number, so they are paired by their order and by what they call.
 */
#pragma once

#include "analysis/diff/diff.h"

/* Fills in the diff's `matches`. The shared frames have no lines. */
MUST_USE struct error *match_frames(struct diff *diff);
