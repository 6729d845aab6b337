/* A process that the daemon watches: its counters, its signals, its tracer and its end. */
#pragma once

#include "watch/feature.h"
#include "watch/metrics/collector.h"

/* What all targets share. */
struct watch_context {
    const struct metric_settings *metrics;
    struct loop loop;
    struct cleanup cleanup;
    struct feature *features[MAX_FEATURES];
    size_t feature_count;
};

/* Declares `feature` as each one in turn that has the operation. */
#define for_each_feature(feature, context, operation)                                              \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (struct feature *const *next_ = (context)->features, *feature;                             \
         next_ < (context)->features + (context)->feature_count && ((feature) = *next_); next_++)  \
        if ((feature)->operations->operation)

struct target {
    struct watched watched;
    struct watch_context *context;
    struct observer observer; /* puts its label before each notice */
    struct buffer labels;
    struct ipc_client client;
    struct collector collector;
    int usage_fd;
    struct usage usage;
    struct memory_charge charge;
    int64_t charge_due;

    struct worker tracer;
    int64_t tracer_due;       /* or when it started; 0 once it has been told to stop */
    unsigned tracer_failures; /* in a row */
    uint64_t tracers;         /* that have been started */

    struct watcher exit;
    bool is_leaving; /* it is done once its tracer has exited */
    bool has_ended;
    struct process_end end;
    TAILQ_ENTRY(target) link;
};

/* It borrows the context, and copies the rest. */
MUST_USE struct error *target_create(struct watch_context *context, const struct identity *identity,
                                     int socket_file, struct target **target);

/* Dismisses it from the features first. */
void target_destroy(struct target *target);

/* Once a second. */
void target_tend(struct target *target);

/* After each turn of the loop. True if it has left work for the next. */
bool target_read(struct target *target);

/* Begins to let go of a process that goes on. */
void target_leave(struct target *target);

static inline bool target_is_done(const struct target *target)
{
    return target->is_leaving && !target->tracer.pid;
}

void target_expose(const struct target *target, struct exposition *exposition);
