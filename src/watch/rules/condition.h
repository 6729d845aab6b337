/* What a rule waits for, as people type it: "rss > 2GB for 30s", "exception *Sql*", "crash". */
#pragma once

#include "base/buffer.h"
#include "watch/signals.h"

enum condition_kind {
    CONDITION_THRESHOLD,
    CONDITION_EXCEPTION,
    CONDITION_CRASH, /* an OOM kill too */
    CONDITION_OOM_KILL,
};

/* It owns nothing. */
struct condition {
    enum condition_kind kind;
    char text[256]; /* as typed, without its duration */

    enum target_signal signal;
    const struct comparison *comparison;
    double threshold;
    int64_t duration; /* for which the threshold must stay passed */

    size_t glob_offset; /* in `text`, of an exception's type */
};

/* Gives usage errors. */
MUST_USE struct error *condition_parse(const char *text, struct condition *condition);

/* Its first word: "rss", "exception", "crash". */
const char *condition_subject(const struct condition *condition);

static inline bool condition_is_death(const struct condition *condition)
{
    return condition->kind == CONDITION_CRASH || condition->kind == CONDITION_OOM_KILL;
}

bool condition_is_passed_by(const struct condition *condition, double value);

/* The glob may match the type's full name, or its last part. */
bool condition_matches_exception(const struct condition *condition, const char *type);

const char *signal_name(enum target_signal signal);

/* With its unit: "1.2 GB", "85%", "30/s". */
void append_signal_value(struct buffer *out, enum target_signal signal, double value);
