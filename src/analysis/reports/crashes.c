#include "analysis/reports/crashes.h"

#include <stdio.h>

#include "clr/names.h"

#define LAST_MOMENT SECOND

static size_t index_of(const struct crash_watch *watch, uint64_t age)
{
    return (watch->count - 1 - age) % REMEMBERED_THROWS;
}

/* The runtime has a word for an exception without one, such as a preallocated one. */
static const char *message_of(const struct value *field)
{
    return strcmp(value_as_text(field), "NULL") == 0 ? "" : value_as_text(field);
}

static struct error *on_throw(void *context, const struct event *event, const struct value *fields)
{
    struct crash_watch *watch = context;

    if (!watch->trace->is_picked || watch->is_last_fatal)
        return NULL;
    watch->count++;

    struct throw *throw = &watch->latest[index_of(watch, 0)];
    *throw = (struct throw){thread_key(event), event->time};
    snprintf(throw->type, sizeof(throw->type), "%s", value_as_text(&fields[0]));
    snprintf(throw->message, sizeof(throw->message), "%s", message_of(&fields[1]));
    watch->is_last_fatal = strcmp(event->type->provider, OWN_PROVIDER) == 0;
    return symbolizer_site(watch->trace->symbolizer, event, &throw->site);
}

static struct error *on_catch(void *context, const struct event *event, const struct value *fields)
{
    struct crash_watch *watch = context;
    struct throw *last = &watch->latest[index_of(watch, 0)];

    (void)fields;
    last->is_caught |= last->thread == thread_key(event);
    return NULL;
}

struct error *crash_watch_init(struct crash_watch *watch, struct trace *trace)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "ExceptionThrown", on_throw, {"ExceptionType", "ExceptionMessage"}},
        {OWN_PROVIDER, "UnhandledException", on_throw, {"ExceptionType", "ExceptionMessage"}},
        {CLR_RUNTIME, "ExceptionCatchStart", on_catch},
        {0},
    };

    watch->trace = trace;
    pin_set(&watch->pin);
    return dispatcher_subscribe(trace->events, subscriptions, watch);
}

bool crash_has_happened(const struct crash_watch *watch)
{
    pin_check(&watch->pin);
    return watch->is_last_fatal || marks_show_death(watch->trace->catalog);
}

struct finding finding_of_exception(const char *type, const struct place *place)
{
    bool lacks_memory = strcmp(type, OUT_OF_MEMORY) == 0;
    struct finding finding =
        finding_at(lacks_memory ? FINDING_OUT_OF_MEMORY : FINDING_CRASH, SEVERITY_CRITICAL, place);

    finding.weight = 1; /* it knows more than the collections before it */
    if (lacks_memory)
        finding.next = (struct next_step){"leaks", .input = "TARGET"};
    return finding;
}

/*
 * Timers, tasks and threads catch an exception and throw it again, so the last one began at the
 * latest throw of its kind that was none of theirs. `count` is of all such throws.
 */
static struct error *find_origin(struct report *report, const struct crash_watch *watch,
                                 struct place *place, size_t *count)
{
    const struct throw *last = &watch->latest[index_of(watch, 0)], *origin = last;
    struct frame_stack stack;

    *count = 0;
    for (uint64_t age = 0; age < MIN(watch->count, REMEMBERED_THROWS); age++) {
        const struct throw *throw = &watch->latest[index_of(watch, age)];
        bool is_rethrow;
        if (strcmp(throw->type, last->type) != 0 || strcmp(throw->message, last->message) != 0)
            continue;
        TRY(throw_is_rethrow(watch->trace, throw->site, &is_rethrow));
        if (!is_rethrow && (*count)++ == 0)
            origin = throw;
    }
    TRY(metric_lines(&exceptions_metric, watch->trace, origin->site, &stack));
    return place_of_stack(report, stack, place);
}

static struct error *blame_last(struct report *report, const struct throw *last,
                                const struct place *place, const char *opening)
{
    CLEANUP(buffer_deinit) struct buffer type = {0};
    struct finding finding = finding_of_exception(last->type, place);

    clr_append_type_name(&type, last->type);
    TRY(buffer_check(&type));
    return findings_add(&report->findings, &finding, "%s %s, thrown in %s%s%s", opening,
                        buffer_string(&type), place->text, *last->message ? ": " : ".",
                        last->message);
}

struct error *judge_crash(struct report *report, const struct crash_watch *watch)
{
    const struct throw *last = &watch->latest[index_of(watch, 0)];
    struct place place = {0};
    size_t count = 0;

    if (!crash_has_happened(watch))
        return NULL;
    if (watch->count > 0)
        TRY(find_origin(report, watch, &place, &count));
    if (watch->is_last_fatal)
        return blame_last(report, last, &place, "The process died of an unhandled");

    /* The catch may be among the events that were lost, so only a novel exception is a suspect. */
    if (count == 1 && !last->is_caught &&
        elapsed(last->time, trace_end(watch->trace)) < LAST_MOMENT)
        return blame_last(report, last, &place,
                          "The process died, and a dying process loses its last events. The likely "
                          "cause is an uncaught");
    return findings_add(&report->findings, &(struct finding){FINDING_CRASH, SEVERITY_CRITICAL},
                        "The process died: it crashed or was killed. A dying process loses its "
                        "last events, so the cause may be missing here. Its standard error and the "
                        "kernel's log may have it.");
}
