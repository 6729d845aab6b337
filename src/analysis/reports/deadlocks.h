/* The findings on threads that are stuck. */
#pragma once

#include "analysis/reports/report.h"
#include "analysis/stuck_threads.h"

MUST_USE struct error *judge_stuck_threads(struct report *report,
                                           const struct stuck_threads *stuck);
