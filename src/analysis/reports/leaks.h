/* What leaks_report knows besides its rows. */
#pragma once

#include "analysis/reports/report.h"

/* Whether objects were followed, so that an empty report lacks only the heap walk. */
bool leaks_has_samples(const struct report *report);
