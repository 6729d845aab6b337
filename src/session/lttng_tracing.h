/* --via lttng: has LTTng carry a live trace's events, while EventPipe supplies stacks and names. */
#pragma once

#include "capture/lttng/lttng_feed.h"
#include "capture/lttng/uprobes.h"
#include "capture/perf/perf_feed.h"
#include "session/live.h"

/* Zero-initialised, it asks for nothing. */
struct lttng_settings {
    enum {
        VIA_EVENTPIPE,
        VIA_LTTNG
    } route;
    bool native;
    bool is_forced;
    const char *kept_directory;
};

/* Zero-initialised, it may be deinitialised, which comes after its `live`. It must not be moved. */
struct lttng_tracing {
    const struct lttng_settings *settings; /* NULL unless LTTng is asked for */
    struct live *live;
    struct arena arena;
    char *environment[MAX_LTTNG_SETTINGS + 3];
    struct lttng_session session;
    struct lttng_choice choice;
    struct lttng_stacks stacks;
    struct lttng_outcome outcome;
    struct uprobes uprobes;
    struct perf_outcome probe_outcome;
    uint64_t buffer_bytes;
    bool has_made_directory;
};

/* Checks the flags. If they do not ask for LTTng, the functions below add nothing. */
MUST_USE struct error *lttng_tracing_init(struct lttng_tracing *tracing,
                                          const struct lttng_settings *settings, struct live *live);
void lttng_tracing_deinit(struct lttng_tracing *tracing);

/* Before live_connect(), once the plan is made. */
MUST_USE struct error *lttng_tracing_prepare(struct lttng_tracing *tracing);

/* In place of live_start(). */
MUST_USE struct error *lttng_tracing_start(struct lttng_tracing *tracing);

/* Is shown each of the mixer's events; see lttng_stacks_join(). */
MUST_USE struct error *lttng_tracing_join(struct lttng_tracing *tracing,
                                          const struct event **event);

/* Warns of the events that only EventPipe saw, and says whether there were any. */
bool lttng_tracing_explain_absence(const struct lttng_tracing *tracing);

/* Warns of what LTTng and the uprobes lost, and gives how much. */
uint64_t lttng_tracing_explain_loss(const struct lttng_tracing *tracing);
