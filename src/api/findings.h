#pragma once

#include <clrlens/findings.h>

#include "analysis/findings.h"
#include "api/list.h"

/* What it points to is kept with the list. `input` is for a next step that names none. */
MUST_USE struct error *show_finding(struct list *list, const struct finding *finding,
                                    const char *input, struct clrlens_finding *shown);
