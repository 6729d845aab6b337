/* Lays several traces on one line of time. See docs/formats.md. */
#pragma once

#include "analysis/merge/survey.h"
#include "model/merger.h"

/*
 * Gives each of at least one trace its start on the common timeline, and a clock, which those of
 * one machine and boot share. Clock 0 is the timeline's, and `timeline` gets its start. It warns of
 * traces without a date, and of those that do not overlap.
 */
void place_traces(struct survey *traces, size_t count, struct observer *observer,
                  struct merger_options *timeline);
