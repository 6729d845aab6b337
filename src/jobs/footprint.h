/* The resident memory of a live process by owner, once or at both ends of a wait. */
#pragma once

#include "jobs/heap_capture.h"
#include "model/footprint.h"

/*
 * Fills an empty footprint of a target that heap_await_moment() has returned for. An interrupt ends
 * the wait early. If the process ends meanwhile, the result is the first reading alone.
 */
MUST_USE struct error *footprint_capture(const struct heap_capture_settings *settings,
                                         struct live *live, int64_t wait,
                                         struct footprint *footprint);
