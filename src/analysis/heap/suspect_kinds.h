/* Which mechanism keeps an accumulation alive. */
#pragma once

#include "analysis/heap/suspects.h"

enum suspect_kind suspect_kind_of(const struct path_tree *tree,
                                  const struct accumulation *accumulation);
