/* What was looked at and what was not, which says how much the lack of a finding is worth. */
#pragma once

#include "analysis/findings.h"

enum topic {
    TOPIC_THREADS,
    TOPIC_MEMORY,
    TOPIC_HEAP,
    TOPIC_REQUESTS,
    TOPIC_CPU,
    TOPIC_GC,
    TOPIC_EXCEPTIONS,
    TOPIC_LOCKS,
    TOPIC_LIMITS,
    TOPIC_STARTUP,
    TOPIC_COUNT
};

struct check {
    enum topic topic;
    bool is_done;
    const char *text; /* whole sentences: what was seen, or else why not */
};

/* Zero-initialised, it is empty. */
struct checks {
    VEC(struct check) all; /* a topic is done at most once, but may have gaps besides */
    struct arena texts;
};

void checks_deinit(struct checks *checks);

const char *topic_name(enum topic topic);

/* Both take NULL, and then do nothing. The first replaces what was seen of the topic before. */
MUST_USE PRINTF_LIKE(3) struct error *checks_add_done(struct checks *checks, enum topic topic,
                                                      const char *format, ...);
MUST_USE PRINTF_LIKE(3) struct error *checks_add_gap(struct checks *checks, enum topic topic,
                                                     const char *format, ...);

void checks_drop_gaps(struct checks *checks);

/* The first is also true of a topic that has only a gap. */
bool checks_mention(const struct checks *checks, enum topic topic);
bool checks_have_done(const struct checks *checks, enum topic topic);

/*
 * The table `checks`. People get prose on those that are healthy and on the gaps: the findings
 * speak for the rest.
 */
MUST_USE struct error *checks_write(const struct checks *checks, const struct findings *findings,
                                    struct table *table);
