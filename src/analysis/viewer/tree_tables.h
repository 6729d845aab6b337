/* A call tree as two tables, which name each frame once however often it is met. */
#pragma once

#include "model/call_tree.h"
#include "model/table.h"

/* The table NAME has a row for each node, the root first. They refer to the rows of NAME_frames. */
MUST_USE struct error *call_tree_tabulate(const struct call_tree *tree, const char *name,
                                          struct table *table);
