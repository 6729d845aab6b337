/* The findings of a set of saved captures of one process, in one ranked list. */
#pragma once

#include "analysis/findings.h"
#include "jobs/trace_input.h"

/*
 * Takes traces and heaps, the oldest first, and knows each by its content. Only the last heap is
 * judged, and the one before shows what grew. Each finding's next step names its file. What the
 * list says already is not added again.
 *
 * A file that cannot be read is passed over with a warning. It is an error if none can.
 */
MUST_USE struct error *judge_captures(const struct words *paths,
                                      const struct trace_settings *settings,
                                      struct observer *observer, struct findings *findings);
