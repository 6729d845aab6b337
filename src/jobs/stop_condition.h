/* The event that ends a recording: a condition, or dotnet-trace's stopping event. */
#pragma once

#include "analysis/filter/filter.h"

struct stop_settings {
    const char *expression;
    const char *provider;
    const char *event;
    const char *payload;
};

/* Leaves the filter NULL if no condition is given. An event must meet all that are. */
MUST_USE struct error *stop_condition_create(const struct stop_settings *settings,
                                             const struct catalog *catalog, struct filter **filter);
