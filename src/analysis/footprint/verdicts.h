/* What stands out in a footprint: by its size, or by its growth if there were two readings. */
#pragma once

#include "analysis/findings.h"
#include "base/buffer.h"
#include "model/footprint.h"

MUST_USE struct error *judge_footprint(const struct footprint *footprint,
                                       struct findings *findings);

/* Sentences, each after a blank, on memory that the GC keeps free. */
void append_gc_advice(struct buffer *text, enum severity severity, uint32_t server_heaps);
