/* The findings on endpoints: requests that never finish, that are slow, or that sometimes are. */
#pragma once

#include "analysis/reports/request_causes.h"

/* These need the endpoints sorted. The first includes the second. */
MUST_USE struct error *judge_endpoint(const struct inquiry *inquiry,
                                      const struct endpoint *endpoint);
MUST_USE struct error *judge_outliers(const struct inquiry *inquiry,
                                      const struct endpoint *endpoint);

/* ", from PLACE", or "" if it is not the user's. NULL means no memory. */
const char *describe_caller(struct report *report, const struct place *place);
