/* What a page shows of a core or a live process besides its heap: its threads and its memory. */
#pragma once

#include "jobs/heap_capture.h"
#include "jobs/snapshot_input.h"
#include "model/table.h"

/* In both, a part that cannot be read costs the page only its screen, and gets a warning. */
MUST_USE struct error *view_core(const struct snapshot_input *core, bool has_values,
                                 struct table *page, bool *has_threads);

/* For a target that heap_await_moment() has returned for. It fails if neither can be read. */
MUST_USE struct error *view_target(const struct heap_capture_settings *settings, struct live *live,
                                   const char *input, bool has_values, struct table *page);
