/*
 * The daemon that watches every .NET process of a machine. See docs/watch.md.
 *
 * It has one thread and one loop, on which nothing waits. It keeps each target's counters itself,
 * and leaves to workers whatever might wait, crash or take much memory.
 *
 *     TRY(daemon_create(&settings, observer, &daemon));
 *     daemon_add(daemon, feature);
 *     TRY(daemon_start(daemon));
 *     while (!observer_cancelled(observer))
 *         TRY(daemon_turn(daemon));
 *     TRY(daemon_finish(daemon));
 */
#pragma once

#include "watch/feature.h"
#include "watch/metrics/collector.h"
#include "watch/selection.h"

struct daemon_settings {
    struct selection selection;
    struct http_settings http;
    struct metric_settings metrics;
};

struct daemon;

/* It borrows both. The observer is the log, and must be the one that signals cancel. */
MUST_USE struct error *daemon_create(const struct daemon_settings *settings,
                                     struct observer *observer, struct daemon **daemon);

/* It takes the address of a pointer that may be NULL, for CLEANUP. */
void daemon_cleanup(struct daemon **variable);

/* Takes over the feature, before the start. */
void daemon_add(struct daemon *daemon, struct feature *feature);

MUST_USE struct error *daemon_start(struct daemon *daemon);

/* Takes a tenth of a second at most. */
MUST_USE struct error *daemon_turn(struct daemon *daemon);

/* Reads the token and the features' files anew. Mistakes are logged, and change nothing. */
void daemon_reload(struct daemon *daemon);

/* Lets go of every target, and gives the features a few seconds to finish. */
MUST_USE struct error *daemon_finish(struct daemon *daemon);
