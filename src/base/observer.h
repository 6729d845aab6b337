/*
 * How long work talks to whoever started it: warnings and progress go out, and a cancellation comes
 * in. Only the command line prints. Every function here accepts NULL, an observer who never
 * listens or cancels.
 */
#pragma once

#include <poll.h>
#include <stdatomic.h>

#include "base/error.h"

enum notice_kind {
    NOTICE_WARNING,  /* the result is not all that it seems */
    NOTICE_INFO,     /* worth knowing */
    NOTICE_DETAIL,   /* for those who ask */
    NOTICE_PROGRESS, /* replaces the progress before it; "" ends it */
};

struct observer;
typedef void notice_handler(struct observer *observer, enum notice_kind kind, const char *text);

struct observer {
    notice_handler *handler;
    atomic_bool cancelled;
    int cancel_fd;                       /* readable once cancelled, for poll() */
    const atomic_bool *shared_cancelled; /* see observer_follow() */
};

MUST_USE struct error *observer_init(struct observer *observer, notice_handler *handler);
void observer_deinit(struct observer *observer);

/*
 * An observer with a handler of its own, who is cancelled when the leader is, and stays
 * so. Any number of threads may follow one leader. It needs no deinitialising.
 */
struct observer observer_follow(const struct observer *leader, notice_handler *handler);

PRINTF_LIKE(3)
void notify(struct observer *observer, enum notice_kind kind, const char *format, ...);

/* Reports an error that the work survives, with its hint, as a warning; then destroys it. */
void notify_error(struct observer *observer, struct error *error);

/* Safe in a signal handler and from any thread. */
void observer_cancel(struct observer *observer);

/* Takes the cancellation as served, for work that ends on one and still has results to give. */
void observer_resume(struct observer *observer);

static inline bool observer_cancelled(const struct observer *observer)
{
    return observer && atomic_load_explicit(observer->shared_cancelled ?: &observer->cancelled,
                                            memory_order_relaxed);
}

/* An error of kind ERROR_CANCELLED once cancelled, else NULL. */
static inline MUST_USE struct error *observer_check(const struct observer *observer)
{
    return observer_cancelled(observer) ? error_of_kind(ERROR_CANCELLED, "cancelled") : NULL;
}
