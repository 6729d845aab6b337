/* A process's threads, async methods and requests, as tables. */
#pragma once

#include "model/process_state.h"
#include "model/table.h"

/* A sentence for people: how many threads there are, and how the thread pool is doing. */
MUST_USE struct error *remark_on_pool(const struct process_state *state, struct table *table);

/* `frames` is a limit as for stack_cell_fill(). People get equal threads as one row. */
MUST_USE struct error *tabulate_threads(const struct process_state *state, size_t frames,
                                        struct table *table);
MUST_USE struct error *tabulate_chains(const struct process_state *state, size_t frames,
                                       struct table *table);
MUST_USE struct error *tabulate_requests(const struct process_state *state, struct table *table);

/* For people: the requests and the chains, each under a heading. */
MUST_USE struct error *tabulate_waiting(const struct process_state *state, size_t frames,
                                        struct table *table);
