#include "analysis/reports/request_findings.h"

#include "base/match.h"

#define HOPELESS_REQUEST (5 * SECOND)
#define COSTLY_REPETITION (10 * MILLISECOND)

enum {
    FEW_REQUESTS = 3, /* the first ones pay for the JIT */
    VERY_MANY_CALLS = 50,
    LEAST_FAILING_PART = 20,
    JUDGED_REPETITIONS = 3, /* of an endpoint */
    FINISHED = 1U << CLASS_USUAL | 1U << CLASS_SLOW,
};

const char *describe_caller(struct report *report, const struct place *place)
{
    return place->method ? arena_printf(&report->texts, ", from %s", place->text) : "";
}

/* The sentence has a space before it, or is "". */
static struct error *explain(const struct inquiry *inquiry, struct cause_choice choice,
                             struct line_cause *cause, const char **sentence)
{
    const char *doing;

    *sentence = "";
    TRY(find_line_cause(inquiry, choice, cause));
    if (cause->time == 0)
        return NULL;
    TRY_ALLOC(doing = describe_line_cause(inquiry->report, cause));
    TRY_ALLOC(*sentence =
                  arena_printf(&inquiry->report->texts, " For %.0f%% of that time it is %s.",
                               100 * cause->time / choice.time, doing));
    return NULL;
}

/* The endpoint's dependency with the greatest figure below `bound`, or NULL if that is 0. */
static const struct dependency *find_greatest(const struct inquiry *inquiry,
                                              const struct endpoint *endpoint,
                                              double (*figure)(const struct dependency *),
                                              const struct dependency *bound)
{
    const struct dependency *greatest = NULL;

    vec_for_each (dependency, &inquiry->endpoints->dependencies) {
        if (dependency->endpoint == endpoint->id &&
            figure(dependency) > (greatest ? figure(greatest) : 0) &&
            (!bound || figure(dependency) < figure(bound)))
            greatest = dependency;
    }
    return greatest;
}

static double stuck_time(const struct dependency *dependency)
{
    return dependency->stuck_time;
}

static double busy_time(const struct dependency *dependency)
{
    return dependency->busy_time;
}

/* Beyond the limit on targets, unlike calls count as one. */
static double repeating_time(const struct dependency *dependency)
{
    return starts_with(dependency->target, OTHER_TARGETS) ? 0 : dependency->repeating_time;
}

/* A call that a library makes after an await has no frame of the user's, but that await has. */
static struct error *place_calls(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                 const struct dependency *dependency, struct place *place)
{
    struct line_cause cause;

    TRY(place_dependency(inquiry, dependency, place));
    if (place->method)
        return NULL;
    TRY(find_line_cause(inquiry, choose_causes(inquiry, endpoint, FINISHED), &cause));
    if (cause.state == REQUEST_AWAITING && cause.time < 2 * dependency->busy_time)
        *place = cause.place;
    return NULL;
}

static struct error *is_connection(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                   bool *answer)
{
    struct trace *trace = inquiry->report->trace;

    *answer = false;
    vec_for_each (cause, &inquiry->endpoints->causes.sums.all) {
        const uint32_t *groups = cause->key.groups;
        struct frame_stack stack;
        if (groups[CAUSE_ENDPOINT] != endpoint->id || groups[CAUSE_CLASS] != CLASS_STUCK ||
            groups[CAUSE_STATE] != REQUEST_AWAITING)
            continue;
        TRY(symbolizer_frames(trace->symbolizer, cause->key.stack, &stack));
        *answer |= stack_is_connection(trace->frames, stack);
    }
    return NULL;
}

static struct error *judge_stuck(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    const struct class_total *stuck = &endpoint->classes[CLASS_STUCK];
    const struct dependency *awaited = find_greatest(inquiry, endpoint, stuck_time, NULL);
    const char *sentence, *call = NULL;
    struct line_cause why;
    bool is_expected;

    /* Otherwise they may be slow ones that the end of the recording cut off. */
    if (stuck->count == 0 || stuck->longest / 2 < endpoint_percentile(endpoint, 100))
        return NULL;
    TRY(is_connection(inquiry, endpoint, &is_expected));
    TRY(explain(inquiry, choose_causes(inquiry, endpoint, 1U << CLASS_STUCK), &why, &sentence));
    if (awaited && awaited->stuck_time >= stuck->time / 2) {
        TRY_ALLOC(call = describe_target(inquiry->report, awaited));
        if (!why.place.method)
            TRY(place_dependency(inquiry, awaited, &why.place));
    }

    bool holds_thread = why.time > 0 && why.state != REQUEST_AWAITING;
    struct finding finding = finding_at(holds_thread ? FINDING_SLOW_ENDPOINT : FINDING_STUCK_AWAIT,
                                        is_expected                          ? SEVERITY_NOTE
                                        : stuck->longest >= HOPELESS_REQUEST ? SEVERITY_CRITICAL
                                                                             : SEVERITY_WARNING,
                                        &why.place);
    finding.weight = stuck->time;
    finding.endpoint = endpoint->name;
    return findings_add(&inquiry->report->findings, &finding,
                        "%s request%s to %s never finished%s; the oldest had taken %s when the "
                        "trace ended.%s%s%s%s",
                        human_count(stuck->count).text, plural(stuck->count), endpoint->name,
                        is_expected ? ", as is usual for a connection" : "",
                        human_duration(stuck->longest).text, sentence,
                        call ? " There was no answer to " : "", call ?: "", call ? "." : "");
}

static struct error *judge_repetition(const struct inquiry *inquiry,
                                      const struct endpoint *endpoint,
                                      const struct dependency *repeated)
{
    CLEANUP(buffer_deinit) struct buffer times = {0};
    struct report *report = inquiry->report;
    const int64_t *least = repeated->counts.items, *most = vec_last(&repeated->counts);
    const char *target, *caller;
    struct place place;

    while (*least < MANY_CALLS)
        least++;
    size_t requests = (size_t)(most - least) + 1;
    if (*least < *most)
        buffer_printf(&times, "%s to ", human_count((uint64_t)*least).text);
    buffer_printf(&times, "%s times in ", human_count((uint64_t)*most).text);
    if (requests < endpoint->durations.count)
        buffer_printf(&times, "%s of its %s requests", human_count(requests).text,
                      human_count(endpoint->durations.count).text);
    else
        buffer_puts(&times, "each request");
    TRY(buffer_check(&times));
    TRY(place_calls(inquiry, endpoint, repeated, &place));
    TRY_ALLOC(target = describe_target(report, repeated));
    TRY_ALLOC(caller = describe_caller(report, &place));

    int64_t time = (int64_t)(repeated->repeating_time / (double)requests);
    struct finding finding =
        finding_at(FINDING_N_PLUS_ONE,
                   warning_if(*most >= VERY_MANY_CALLS || time >= COSTLY_REPETITION), &place);
    finding.weight = repeated->repeating_time;
    finding.next.options = reword("the grouping by call");
    return findings_add(&report->findings, &finding,
                        "%s repeats %s %s%s. The calls take %s, and with what lies between them "
                        "%.0f%% of the request.",
                        endpoint->name, target, buffer_string(&times), caller,
                        human_duration(time).text,
                        100 * repeated->repeating_span / MAX(repeated->repeating_request_time, 1));
}

/* Says whether one of them accounts for the endpoint's time. */
static struct error *judge_repetitions(const struct inquiry *inquiry,
                                       const struct endpoint *endpoint, bool *is_explained)
{
    double time = choose_causes(inquiry, endpoint, FINISHED).time;
    const struct dependency *repeated = NULL;

    *is_explained = false;
    for (size_t i = 0; i < JUDGED_REPETITIONS; i++) {
        if (!(repeated = find_greatest(inquiry, endpoint, repeating_time, repeated)))
            break;
        /* Much of what lies between them is the cost of making them, but not any amount. */
        *is_explained |=
            repeated->repeating_span >= time / 2 && repeated->repeating_time >= time / 4;
        TRY(judge_repetition(inquiry, endpoint, repeated));
    }
    return NULL;
}

static enum severity severity_of_slowness(const struct endpoint *endpoint)
{
    return warning_if(endpoint->durations.count >= FEW_REQUESTS ||
                      endpoint_percentile(endpoint, 50) >= SECOND);
}

/* Whether the usual request spends half of its time there, which a few long calls do not show. */
static bool dominates(const struct dependency *dependency, const struct endpoint *endpoint)
{
    const duration_list *times = &dependency->busy_times;
    size_t half = (endpoint->durations.count + 1) / 2;

    return times->count >= half &&
           times->items[times->count - half] >= endpoint_percentile(endpoint, 50) / 2;
}

static struct error *judge_dependency(const struct inquiry *inquiry,
                                      const struct endpoint *endpoint,
                                      const struct dependency *slow)
{
    const struct dependency *next = find_greatest(inquiry, endpoint, busy_time, slow);
    size_t count = endpoint->durations.count;
    struct report *report = inquiry->report;
    const char *target, *caller, *others = "";
    struct place place;

    TRY(place_calls(inquiry, endpoint, slow, &place));
    TRY_ALLOC(target = describe_target(report, slow));
    TRY_ALLOC(caller = describe_caller(report, &place));
    if (next)
        TRY_ALLOC(others = arena_printf(
                      &report->texts, " The next slowest of its calls takes %s.",
                      human_duration(durations_percentile(&next->busy_times, 50)).text));

    struct finding finding =
        finding_at(FINDING_SLOW_DEPENDENCY, severity_of_slowness(endpoint), &place);
    finding.weight = slow->busy_time;
    finding.next.options = reword("the grouping by call");
    return findings_add(&report->findings, &finding,
                        "%s is slow: the median of %s request%s is %s, and it waits %s for %s%s.%s",
                        endpoint->name, human_count(count).text, plural(count),
                        human_duration(endpoint_percentile(endpoint, 50)).text,
                        human_duration(durations_percentile(&slow->busy_times, 50)).text, target,
                        caller, others);
}

static struct error *judge_slow(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    const struct dependency *slowest = find_greatest(inquiry, endpoint, busy_time, NULL);
    size_t count = endpoint->durations.count;
    struct line_cause why;
    const char *sentence;

    if (slowest && dominates(slowest, endpoint))
        return judge_dependency(inquiry, endpoint, slowest);
    TRY(explain(inquiry, choose_causes(inquiry, endpoint, FINISHED), &why, &sentence));

    struct finding finding =
        finding_at(FINDING_SLOW_ENDPOINT, severity_of_slowness(endpoint), &why.place);
    finding.weight = endpoint->classes[CLASS_SLOW].time;
    finding.is_wait =
        why.place.method && (why.state == REQUEST_AWAITING || why.place.wait != WAIT_UNKNOWN);
    return findings_add(&inquiry->report->findings, &finding,
                        "%s is slow: the median of %s request%s is %s, and the longest took %s.%s",
                        endpoint->name, human_count(count).text, plural(count),
                        human_duration(endpoint_percentile(endpoint, 50)).text,
                        human_duration(endpoint_percentile(endpoint, 100)).text, sentence);
}

static struct error *judge_failures(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    size_t count = endpoint->durations.count;

    if (endpoint->failed < MAX(FEW_REQUESTS, count / LEAST_FAILING_PART))
        return NULL;
    return findings_add(
        &inquiry->report->findings,
        &(struct finding){FINDING_EXCEPTIONS, SEVERITY_WARNING, .next = {"report exceptions"}},
        "%s of the %s requests to %s failed.", human_count(endpoint->failed).text,
        human_count(count).text, endpoint->name);
}

struct error *judge_endpoint(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    bool is_explained;

    TRY(judge_stuck(inquiry, endpoint));
    TRY(judge_failures(inquiry, endpoint));
    TRY(judge_repetitions(inquiry, endpoint, &is_explained));
    if (endpoint_percentile(endpoint, 50) >= SLOW_REQUEST && !is_explained)
        TRY(judge_slow(inquiry, endpoint));
    return judge_outliers(inquiry, endpoint);
}
