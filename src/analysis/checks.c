#include "analysis/checks.h"

static const struct {
    const char *name;
    uint64_t kinds; /* of the findings that say it is not healthy */
} topics[TOPIC_COUNT] = {
    [TOPIC_THREADS] = {"threads", KIND(CRASH) | KIND(DEADLOCK) | KIND(STARVATION) |
                                      KIND(STUCK_AWAIT) | KIND(BLOCKED_FINALIZER) |
                                      KIND(THREAD_LEAK) | KIND(THREAD_CHURN) | KIND(CONTENTION)},
    [TOPIC_MEMORY] = {"memory", KIND(OUT_OF_MEMORY) | KIND(ASSEMBLY_LEAK) | KIND(NATIVE_LEAK) |
                                    KIND(THREAD_LEAK) | KIND(MALLOC_FREE) | KIND(GC_COMMITTED) |
                                    KIND(MANAGED_LEAK)},
    [TOPIC_HEAP] = {"heap", KIND(OUT_OF_MEMORY) | KIND(MANAGED_LEAK) | KIND(HTTP_CLIENTS)},
    [TOPIC_REQUESTS] = {"requests", KIND(DEADLOCK) | KIND(STARVATION) | KIND(STUCK_AWAIT) |
                                        KIND(N_PLUS_ONE) | KIND(SLOW_DEPENDENCY) |
                                        KIND(SLOW_ENDPOINT) | KIND(OUTLIERS)},
    [TOPIC_CPU] = {"cpu", KIND(CPU)},
    [TOPIC_GC] = {"gc", KIND(OUT_OF_MEMORY) | KIND(ALLOCATION) | KIND(GC_PAUSES)},
    [TOPIC_EXCEPTIONS] = {"exceptions", KIND(OUT_OF_MEMORY) | KIND(CRASH) | KIND(EXCEPTIONS)},
    [TOPIC_LOCKS] = {"locks", KIND(DEADLOCK) | KIND(CONTENTION)},
    [TOPIC_LIMITS] = {"limits", KIND(THROTTLED)},
    [TOPIC_STARTUP] = {"start-up", KIND(SLOW_START)},
};

enum result {
    RESULT_HEALTHY,
    RESULT_TROUBLED,
    RESULT_UNCHECKED,
};

void checks_deinit(struct checks *checks)
{
    vec_deinit(&checks->all);
    arena_deinit(&checks->texts);
}

const char *topic_name(enum topic topic)
{
    return topics[topic].name;
}

/* The list stays in the order of the topics, and each text on one line. */
__attribute__((format(printf, 3, 0))) static struct error *
add(struct checks *checks, struct check check, const char *format, va_list arguments)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    if (!checks)
        return NULL;
    buffer_vprintf(&text, format, arguments);
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = (char)(text.data[i] == '\n' ? ' ' : text.data[i]);
    TRY(arena_take_text(&checks->texts, &text, &check.text));
    vec_for_each (old, &checks->all) {
        if (old->topic == check.topic && old->is_done == check.is_done &&
            (check.is_done || strcmp(old->text, check.text) == 0)) {
            *old = check;
            return NULL;
        }
    }
    TRY(vec_push(&checks->all, check));

    struct check *place = vec_last(&checks->all);
    for (; place > checks->all.items && place[-1].topic > check.topic; place--)
        place[0] = place[-1];
    *place = check;
    return NULL;
}

struct error *checks_add_done(struct checks *checks, enum topic topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct error *error = add(checks, (struct check){topic, true}, format, arguments);
    va_end(arguments);
    return error;
}

struct error *checks_add_gap(struct checks *checks, enum topic topic, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct error *error = add(checks, (struct check){topic, false}, format, arguments);
    va_end(arguments);
    return error;
}

void checks_drop_gaps(struct checks *checks)
{
    size_t kept = 0;

    vec_for_each (check, &checks->all) {
        if (check->is_done)
            checks->all.items[kept++] = *check;
    }
    checks->all.count = kept;
}

bool checks_mention(const struct checks *checks, enum topic topic)
{
    vec_for_each (check, &checks->all) {
        if (check->topic == topic)
            return true;
    }
    return false;
}

bool checks_have_done(const struct checks *checks, enum topic topic)
{
    vec_for_each (check, &checks->all) {
        if (check->topic == topic && check->is_done)
            return true;
    }
    return false;
}

static enum result result_of(const struct check *check, const struct findings *findings)
{
    if (!check->is_done)
        return RESULT_UNCHECKED;
    return findings_find(findings, topics[check->topic].kinds, SEVERITY_WARNING) ? RESULT_TROUBLED
                                                                                 : RESULT_HEALTHY;
}

static struct error *remark_on(const struct checks *checks, const struct findings *findings,
                               enum result result, const char *heading, struct table *table)
{
    vec_for_each (check, &checks->all) {
        if (result_of(check, findings) != result)
            continue;
        if (heading)
            TRY(table_remark(table, "\n%s", TAKE(heading)));
        TRY(table_remark(table, "  %-12s%s", topic_name(check->topic), check->text));
    }
    return NULL;
}

struct error *checks_write(const struct checks *checks, const struct findings *findings,
                           struct table *table)
{
    static const char *const results[] = {"healthy", "troubled", "unchecked"};
    static const struct column columns[] = {{"topic"}, {"result"}, {"detail"}};
    static const struct table_spec spec = {"checks", "checks", TABLE_COLUMNS(columns)};

    if (table_is_for_people(table))
        return remark_on(checks, findings, RESULT_HEALTHY, "Checked, and healthy:", table)
                   ?: remark_on(checks, findings, RESULT_UNCHECKED, "Could not check:", table);
    TRY(table_begin(table, &spec));
    vec_for_each (check, &checks->all) {
        struct value cells[] = {value_text(topic_name(check->topic)),
                                value_text(results[result_of(check, findings)]),
                                value_text(check->text)};
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
