/* What to ask of ETW's providers, to get the events of a plan. */
#pragma once

#include "capture/etw/session.h"
#include "capture/record/plan.h"
#include "formats/etl/descriptions.h"

/* Zero-initialised, it asks for nothing. */
struct etw_requests {
    bool spares_compiled_code; /* set it first, for rundowns without it */
    VEC(struct etw_request) opening;
    VEC(struct etw_request) closing;
};

/*
 * A provider's name is looked for in the descriptions first. They get the names of the others, for
 * events that do not bring one.
 */
MUST_USE struct error *etw_requests_init(struct etw_requests *requests, const struct plan *plan,
                                         struct descriptions *descriptions);
void etw_requests_deinit(struct etw_requests *requests);

/* For one of the runtime's own providers. */
struct etw_request etw_runtime_request(const char *provider, uint64_t keywords, unsigned level);
