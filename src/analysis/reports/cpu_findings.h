/* The findings on running time: who takes it, or why the samples cannot tell. */
#pragma once

#include "analysis/reports/breakdown.h"

/* It may add to the report's summary too. */
MUST_USE struct error *judge_running_time(struct report *report, const struct breakdown *running,
                                          const struct sampler *sampler);

/* In place of that, if the sampler has a fault. */
MUST_USE struct error *judge_faulty_sampler(struct report *report, const struct sampler *sampler);
