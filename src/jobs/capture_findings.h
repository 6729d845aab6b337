/* The findings of a set of saved captures of one process, in one ranked list. */
#pragma once

#include "analysis/checks.h"
#include "jobs/trace_input.h"
#include "model/footprint.h"
#include "model/process_state.h"

/*
 * Takes traces, heaps and cores, the oldest first, and knows each by its content. Only the last
 * heap is judged, and the one before shows what grew. Each finding's next step names its file. What
 * the list says already is not added again. `checks` may be NULL.
 *
 * A file that cannot be read is passed over with a warning. It is an error if none can.
 */
MUST_USE struct error *judge_captures(const struct words *paths,
                                      const struct trace_settings *settings,
                                      struct observer *observer, struct findings *findings,
                                      struct checks *checks);

/* The same for what is not saved. `input` is how a next step names the process or the core. */
MUST_USE struct error *judge_state(const struct process_state *state, const char *input,
                                   struct findings *findings, struct checks *checks);
MUST_USE struct error *judge_memory(const struct footprint *footprint, const char *input,
                                    struct findings *findings, struct checks *checks);
