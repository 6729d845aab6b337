/* Exceptions: what was thrown, by whom, and who caught it. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/crashes.h"
#include "analysis/reports/stacks.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/providers.h"

enum {
    MAX_IN_FLIGHT = 8,
    MAX_MESSAGES = 10000, /* they may hold ids, and so be as many as the throws */
    HIGH_RATE = 10,
    SEVERAL_THROWS = 3,
};

/* It has no padding, since it is a key. */
struct flight {
    uint32_t process;
    uint32_t site;
    uint32_t label;
    uint32_t is_picked;
    const char *message;
    uint64_t catch_address; /* 0 if no catch was seen */
};

/* A finally block or a filter may throw and catch while another exception is on its way. */
struct thread_flights {
    size_t depth;
    struct flight flights[MAX_IN_FLIGHT];
};

struct outcome {
    int64_t time; /* of the first */
    uint64_t count;
};

struct exceptions {
    struct report report;
    struct sampler *sampler;
    struct sample thrown; /* the latest that was picked */
    uint64_t throw_count;
    VEC(struct thread_flights) in_flight;
    struct map threads;
    struct interner messages;
    struct interner landed; /* flights */
    VEC(struct outcome) outcomes;
    struct crash_watch crashes;
    struct breakdown breakdown;
    struct breakdown origins; /* the same, without what an await throws again */
};

static struct exceptions *exceptions_of(const struct report *report)
{
    return CONTAINER_OF(report, struct exceptions, report);
}

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct exceptions *exceptions = context;

    exceptions->thrown = *sample;
    exceptions->throw_count++;
    return NULL;
}

static struct error *land(struct exceptions *exceptions, const struct flight *flight, int64_t time)
{
    uint32_t id;

    if (!flight->is_picked)
        return NULL;
    TRY(intern(&exceptions->landed, flight, sizeof(*flight), &id));
    if (id == exceptions->outcomes.count)
        TRY(vec_push(&exceptions->outcomes, (struct outcome){time}));
    exceptions->outcomes.items[id].count++;
    return NULL;
}

static struct error *keep_message(struct interner *messages, const char *text, const char **kept)
{
    uint32_t id;

    if (interner_count(messages) >= MAX_MESSAGES &&
        !interner_find(messages, text, strlen(text), &id))
        text = "[other messages]";
    return intern_text(messages, text, kept);
}

/* It runs right after on_sample(). */
static struct error *on_throw(void *context, const struct event *event, const struct value *fields)
{
    struct exceptions *exceptions = context;
    const struct sample *sample = &exceptions->thrown;
    struct flight flight = {event->process, sample->site, sample->label,
                            exceptions->report.trace->is_picked};
    struct thread_flights *thread;

    TRY(vec_entry(&exceptions->in_flight, &exceptions->threads, thread_key(event), &thread));
    if (thread->depth == MAX_IN_FLIGHT) {
        TRY(land(exceptions, &thread->flights[0], event->time));
        memmove(thread->flights, thread->flights + 1, --thread->depth * sizeof(flight));
    }
    if (flight.is_picked)
        TRY(keep_message(&exceptions->messages, value_as_text(&fields[0]), &flight.message));
    thread->flights[thread->depth++] = flight;
    return NULL;
}

static struct error *on_catch(void *context, const struct event *event, const struct value *fields)
{
    struct exceptions *exceptions = context;
    struct thread_flights *thread;

    TRY(vec_entry(&exceptions->in_flight, &exceptions->threads, thread_key(event), &thread));
    if (thread->depth == 0)
        return NULL;
    struct flight *flight = &thread->flights[--thread->depth];
    flight->catch_address = fields[0].uint;
    return land(exceptions, flight, event->time);
}

static struct error *land_uncaught(struct exceptions *exceptions, struct thread_flights *thread,
                                   int64_t time)
{
    while (thread->depth > 0)
        TRY(land(exceptions, &thread->flights[--thread->depth], time));
    return NULL;
}

/* The next catch may be that of a throw that was lost. */
static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    struct exceptions *exceptions = context;
    struct thread_flights *thread;

    (void)fields;
    TRY(vec_entry(&exceptions->in_flight, &exceptions->threads, thread_key(event), &thread));
    return land_uncaught(exceptions, thread, event->time);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "ExceptionThrown", on_throw, {"ExceptionMessage"}},
    {CLR_RUNTIME, "ExceptionCatchStart", on_catch, {"EntryEIP"}},
    {OWN_PROVIDER, LOSS_EVENT, on_loss},
    {0},
};

static struct error *subscribe(struct report *report)
{
    struct exceptions *exceptions = exceptions_of(report);

    TRY(crash_watch_init(&exceptions->crashes, report->trace));
    return sampler_create(&exceptions_metric, report->trace, on_sample, exceptions,
                          &exceptions->sampler);
}

static void deinit(struct report *report)
{
    struct exceptions *exceptions = exceptions_of(report);

    sampler_destroy(exceptions->sampler);
    vec_deinit(&exceptions->in_flight);
    map_deinit(&exceptions->threads);
    interner_deinit(&exceptions->messages);
    interner_deinit(&exceptions->landed);
    vec_deinit(&exceptions->outcomes);
    breakdown_deinit(&exceptions->breakdown);
    breakdown_deinit(&exceptions->origins);
}

static bool is_empty(const struct report *report)
{
    const struct exceptions *exceptions = exceptions_of(report);

    return exceptions->throw_count == 0 && !crash_has_happened(&exceptions->crashes);
}

/* In a mixed stack, those that only throw for their caller lie between native frames. */
static const char *thrower_of(const struct report *report, struct frame_stack stack)
{
    const char *leaf = report_managed_leaf(report, stack);

    if (!leaf || !glob_match_any(exceptions_metric.plumbing, leaf))
        return leaf;
    const struct frame *caller = metric_managed_leaf(&exceptions_metric, report->trace, stack);
    return caller ? caller->name : leaf;
}

static struct error *add_outcome(struct exceptions *exceptions, const struct flight *flight,
                                 struct outcome outcome)
{
    struct trace *trace = exceptions->report.trace;
    struct group group = {.tally = {.weight = outcome.count, .samples = outcome.count}};
    uint32_t catcher;
    bool is_rethrow;

    TRY(throw_is_rethrow(trace, flight->site, &is_rethrow));
    group.key.names[FIGURE_LABEL] = frame_get(trace->frames, flight->label)->name;
    group.key.names[FIGURE_MESSAGE] = flight->message;
    if (flight->catch_address) {
        TRY(symbolizer_frame_at(trace->symbolizer, flight->process, flight->catch_address,
                                outcome.time, &catcher));
        group.key.names[FIGURE_CATCHER] = frame_get(trace->frames, catcher)->name;
    }
    group.site = flight->site;
    TRY(metric_frames(&exceptions_metric, trace, flight->site, &group.key.stack));
    group.key.names[FIGURE_LEAF] = thrower_of(&exceptions->report, group.key.stack);
    if (!is_rethrow)
        TRY(breakdown_add(&exceptions->origins, &exceptions->report, group));
    return breakdown_add(&exceptions->breakdown, &exceptions->report, group);
}

static struct error *judge_caught_out_of_memory(struct exceptions *exceptions)
{
    CLEANUP(breakdown_deinit) struct breakdown thrown = {0};
    struct report *report = &exceptions->report;
    struct tally share;
    struct place place;

    if (report->findings.all.count > 0 && report->findings.all.items->kind == FINDING_OUT_OF_MEMORY)
        return NULL;
    TRY(breakdown_pick(&exceptions->origins, OUT_OF_MEMORY, &thrown));
    if (thrown.total.weight == 0)
        return NULL;
    TRY(place_of_heaviest(report, &thrown, &place, &share));

    struct finding finding = finding_of_exception(OUT_OF_MEMORY, &place);
    if (!marks_show_death(report->trace->catalog))
        finding.next.command = "heap suspects"; /* a full heap has no growth for `leaks` to see */
    return findings_add(&report->findings, &finding,
                        "%s was thrown %s time%s, %sin %s. That may only be the last code to ask "
                        "for memory: a trace does not show what holds it.",
                        OUT_OF_MEMORY, human_count(thrown.total.weight).text,
                        plural(thrown.total.weight),
                        share.weight < thrown.total.weight ? "mostly " : "", place.text);
}

static struct error *judge_rate(struct exceptions *exceptions)
{
    CLEANUP(vec_deinit) group_list sums = {0};
    struct report *report = &exceptions->report;
    uint64_t count = exceptions->throw_count;
    struct place place;

    if (count < SEVERAL_THROWS)
        return NULL;
    TRY(breakdown_sum(&exceptions->origins, FIGURE_BIT(FIGURE_LABEL) | FIGURE_BIT(FIGURE_CULPRIT),
                      &sums));
    struct group commonest = sums.count > 0 ? sums.items[0] : (struct group){0};
    TRY(place_of_sum(report, &exceptions->origins, &commonest, &place));

    bool is_high = count >= HIGH_RATE && report_rate(report, count) >= HIGH_RATE;
    struct finding finding = finding_at(FINDING_EXCEPTIONS, warning_if(is_high), &place);
    if (!is_high && (!place.method || commonest.tally.weight < SEVERAL_THROWS))
        return NULL;
    if (!is_high)
        return findings_add(&report->findings, &finding, "%s was thrown %s times in %s.",
                            commonest.key.names[FIGURE_LABEL],
                            human_count(commonest.tally.weight).text, place.text);
    struct human rate = human_count(report_rate(report, count));
    if (sums.count == 0)
        return findings_add(&report->findings, &finding, "It throws %s exceptions a second.",
                            rate.text);
    return findings_add(&report->findings, &finding,
                        "It throws %s exceptions a second. %s start as %s in %s.", rate.text,
                        human_share(commonest.tally.weight, exceptions->origins.total.weight).text,
                        commonest.key.names[FIGURE_LABEL], place.text);
}

static struct error *sum_up(struct exceptions *exceptions)
{
    struct report *report = &exceptions->report;
    uint64_t count = exceptions->throw_count, fresh = exceptions->origins.total.weight;
    struct group type;

    if (count == 0) {
        add_sentence(&report->summary, "No throws were recorded, but the process died.");
        return NULL;
    }
    TRY(breakdown_heaviest(&exceptions->breakdown, FIGURE_LABEL, &type));
    add_sentence(&report->summary, "%s exception%s thrown in %s; %s of type %s.",
                 human_count(count).text, plural(count),
                 human_duration(trace_duration(report->trace)).text,
                 human_count(type.tally.weight).text, type.key.names[FIGURE_LABEL]);
    if (fresh < count)
        add_sentence(&report->summary, "%s of the throws only pass%s one on, as an await does.",
                     human_count(count - fresh).text, count - fresh == 1 ? "es" : "");
    return NULL;
}

static struct error *conclude(struct report *report)
{
    struct exceptions *exceptions = exceptions_of(report);

    vec_for_each (thread, &exceptions->in_flight)
        TRY(land_uncaught(exceptions, thread, report->trace->latest));
    for (uint32_t id = 0; id < exceptions->outcomes.count; id++)
        TRY(add_outcome(exceptions, interner_get(&exceptions->landed, id),
                        exceptions->outcomes.items[id]));
    TRY(sum_up(exceptions));
    TRY(judge_crash(report, &exceptions->crashes));
    TRY(judge_caught_out_of_memory(exceptions));
    return judge_rate(exceptions);
}

/* clang-format off */
#define TYPE {FIGURE_LABEL, {"type"}}
/* clang-format on */

static const struct breakdown_table layouts[] = {
    [BY_DEFAULT] = {"kinds of exception",
                    {TIMES_COLUMN,
                     TYPE,
                     {FIGURE_MESSAGE, {"message"}},
                     {FIGURE_LEAF, {"thrower"}},
                     {FIGURE_CATCHER, {"catcher"}}}},
    [BY_TYPE] = {"types", {TIMES_COLUMN, TYPE}},
    [BY_METHOD] = {"methods", {TIMES_COLUMN, {FIGURE_LEAF, {"thrower"}}}},
    [BY_STACK] = {"stacks", {TIMES_COLUMN, TYPE, {FIGURE_CATCHER, {"catcher"}}, STACK_COLUMN}},
};

static struct error *write_table(struct report *report, struct table *table)
{
    return breakdown_write(&exceptions_of(report)->breakdown, report, &layouts[report->options.by],
                           table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    if (report->options.by == BY_STACK)
        return NULL;
    return breakdown_append(&exceptions_of(report)->origins, report, "Where most of them start",
                            &layouts[BY_STACK], 3, table);
}

const struct report_kind exceptions_report = {
    .name = "exceptions",
    .events = "exceptions",
    .recorded_with = "the runtime's exception events",
    .ranges = {{CLR_RUNTIME, KEYWORD_EXCEPTION, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct exceptions),
    .subscribe = subscribe,
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
