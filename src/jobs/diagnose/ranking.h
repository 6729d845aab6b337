/* Makes one answer of the findings of several captures. */
#pragma once

#include "analysis/findings.h"
#include "model/process_state.h"

/* A trace cannot tell a silent stream from a request that hangs, but a snapshot can. */
MUST_USE struct error *excuse_streams(struct findings *findings, const struct process_state *state);

/* The GC's room for new objects is no peak. `rate` is the bytes allocated in a second. */
MUST_USE struct error *excuse_nursery(struct findings *findings, double rate);

/*
 * Joins those that are about one thing, drops the notes that any process has, and puts each cause
 * before its symptoms. After that the list is no longer in the order of finding_compare().
 */
MUST_USE struct error *rank_findings(struct findings *findings);
