/*
 * A session takes a stack for every event or for none, and the stack is most of an event's cost. Of
 * the events that follow requests, few need one. So where the runtime can choose events by id, the
 * rest go to a second session, without stacks. Those of DiagnosticSource cannot, since they get
 * their ids only as they are first written.
 */
#pragma once

#include "capture/record/plan.h"

/* Moves those events from `main`, a copy of the plan's providers, to `stackless`. */
MUST_USE struct error *stackless_split(const struct plan *plan, struct provider_list *main,
                                       struct provider_list *stackless);
