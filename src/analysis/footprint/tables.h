/* A footprint as tables. The rows of each sum to the resident size. */
#pragma once

#include "model/footprint.h"
#include "model/table.h"

MUST_USE struct error *tabulate_categories(const struct footprint *footprint, struct table *table);

/* These two sort the parts. The second is for people: categories, parts, and the cgroup. */
MUST_USE struct error *tabulate_parts(struct footprint *footprint, struct table *table);
MUST_USE struct error *describe_footprint(struct footprint *footprint, struct table *table);
