/* The findings and the reports of a trace, with all that the terminal prints of each. */
#pragma once

#include "analysis/reports/highlights.h"

/*
 * Once all is read, writes `findings`, and a row of `reports` for every report. One that has events
 * also gets a table of its name. What people get after that is listed in `report_parts`.
 */
MUST_USE struct error *report_summary_write(struct highlights *highlights, struct table *page);
