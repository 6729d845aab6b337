/* The verdicts on a heap. */
#pragma once

#include "analysis/heap/suspects.h"

/* Adds one for each suspect, and one if most of the process's memory is in no object. */
MUST_USE struct error *suspects_add_findings(const struct suspects *suspects,
                                             struct findings *findings);

/*
 * Adds one whose evidence is the suspect's paths, and whose summary is the given one and the
 * advice. Of `given` it takes the next step, and the culprit if there is one.
 */
MUST_USE struct error *suspect_add_finding(const struct suspect *suspect, const char *summary,
                                           struct finding given, struct findings *findings);
