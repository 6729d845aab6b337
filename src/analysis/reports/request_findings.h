/* The findings on endpoints: requests that never finish, that are slow, or that sometimes are. */
#pragma once

#include "analysis/reports/report.h"
#include "analysis/requests/endpoints.h"

/* The endpoint's durations are to be sorted. `sampler` is that of the requests' tracker. */
MUST_USE struct error *judge_endpoint(struct report *report, const struct endpoint *endpoint,
                                      const struct causes *causes, const struct sampler *sampler);
