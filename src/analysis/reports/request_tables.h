/* The tables of calls and of single requests. They need the endpoints sorted. */
#pragma once

#include "analysis/reports/request_causes.h"

/* The costliest first. With a `top` other than 0, it has no more rows than that. */
MUST_USE struct error *write_calls(const struct inquiry *inquiry, size_t top, struct table *table);

typedef VEC(const struct kept_request *) kept_request_list;

MUST_USE struct error *write_request_list(const struct inquiry *inquiry,
                                          const kept_request_list *requests, struct table *table);

/* The requests that were kept, the slowest first. */
MUST_USE struct error *write_requests(const struct inquiry *inquiry, struct table *table);
