/* Makes one answer of the findings of several captures. */
#pragma once

#include "analysis/findings.h"

/*
 * Joins those that are about one thing, drops the notes that any process has, and puts each cause
 * before its symptoms. After that the list is no longer in the order of finding_compare().
 */
MUST_USE struct error *rank_findings(struct findings *findings);
