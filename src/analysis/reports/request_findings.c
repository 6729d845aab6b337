#include "analysis/reports/request_findings.h"

#include "analysis/reports/places.h"
#include "analysis/requests/placement.h"

#define VERY_SLOW_REQUEST (500 * MILLISECOND)
#define HOPELESS_REQUEST (5 * SECOND)

enum {
    FEW_REQUESTS = 3, /* the first ones pay for the JIT */
    OUTLIER_FACTOR = 5,
    MAX_AWAITS_SHOWN = 6,
};

struct inquiry {
    struct report *report;
    const struct endpoint *endpoint;
    const struct causes *causes;
    const struct sampler *sampler;
};

/* The time of one state at one line. */
struct line {
    enum request_state state;
    double time;
    double time_at_polls;
    const struct cause *heaviest;
};

/* What most of some requests' time goes to. */
struct explanation {
    struct line line;
    double share;
    struct place place;
    const char *awaiter;  /* the user's method that awaits the place's, or NULL */
    const char *sentence; /* with a space before it, or "" */
};

static struct error *find_heaviest_line(const struct inquiry *inquiry, unsigned classes,
                                        struct line *best)
{
    CLEANUP(vec_deinit) VEC(struct line) lines = {0};
    CLEANUP(map_deinit) struct map index = {0};

    vec_for_each (cause, &inquiry->causes->all) {
        struct placement at;
        struct line *line;
        bool is_at_poll;
        if (cause->key.endpoint != inquiry->endpoint->id || !(classes & 1U << cause->key.class))
            continue;
        TRY(sample_is_at_poll(inquiry->sampler, cause->key.place, &is_at_poll));
        TRY(place_cause(inquiry->report->trace, inquiry->causes, cause, &at));
        if (!at.is_cause)
            continue;
        uint32_t frame = at.blamed < at.stack.depth ? at.stack.frames[at.blamed] : UINT32_MAX;
        TRY(vec_entry(&lines, &index, map_pair(at.state, frame), &line));
        line->state = at.state;
        line->time += cause->time;
        line->time_at_polls += is_at_poll ? cause->time : 0;
        if (!line->heaviest || cause->time > line->heaviest->time)
            line->heaviest = cause;
        if (line->time >= best->time)
            *best = *line;
    }
    return NULL;
}

/* Every method that awaits another has that one's time too. The innermost is the culprit. */
static struct error *place_innermost(const struct inquiry *inquiry, const struct cause *cause,
                                     struct explanation *why)
{
    struct report *report = inquiry->report;
    struct place *place = &why->place;
    double least = cause->time / 2;
    struct value *chain;
    size_t count = 0;

    TRY_ALLOC(chain = arena_array(&report->texts, MAX_AWAIT_DEPTH, sizeof(*chain)));
    for (size_t depth = 0; cause && cause->time >= least && depth < MAX_AWAIT_DEPTH; depth++) {
        struct placement at;
        TRY(place_cause(report->trace, inquiry->causes, cause, &at));
        if (at.is_cause) {
            why->awaiter = place->method;
            TRY(place_of_stack(report, at.stack, place));
            chain[MAX_AWAIT_DEPTH - ++count] = value_text(place->text);
        }
        cause = cause_inner(inquiry->causes, cause);
    }
    if (count > 1)
        place->evidence = value_list(chain + MAX_AWAIT_DEPTH - count, MIN(count, MAX_AWAITS_SHOWN));
    return NULL;
}

static struct error *explain(const struct inquiry *inquiry, unsigned classes,
                             struct explanation *why)
{
    const struct line *line = &why->line;
    double time = 0;

    *why = (struct explanation){.sentence = ""};
    for (size_t i = 0; i < CLASS_COUNT; i++)
        time += classes & 1U << i ? inquiry->endpoint->classes[i].time : 0;
    TRY(find_heaviest_line(inquiry, classes, &why->line));
    if (!line->heaviest || line->time < time / 5)
        return NULL;
    why->share = MIN(line->time / time, 1.0);
    if (line->time_at_polls >= line->time / 2)
        why->place.text = "code that the runtime's sampler cannot place, for its safe points";
    else
        TRY(place_innermost(inquiry, line->heaviest, why));
    bool may_be_native = line->state == REQUEST_BLOCKED && why->place.wait == WAIT_UNKNOWN &&
                         inquiry->sampler->is_approximate;
    TRY_ALLOC(why->sentence =
                  arena_printf(&inquiry->report->texts,
                               " For %.0f%% of that time it is %s in %s%s%s.", 100 * why->share,
                               may_be_native ? "blocked, in native code or in the GC,"
                                             : request_state_name(line->state),
                               why->place.text, why->awaiter ? ", for " : "", why->awaiter ?: ""));
    return NULL;
}

/* A WebSocket, or a connection of SignalR, is one request for as long as it lasts. */
static struct error *is_connection(const struct inquiry *inquiry, bool *answer)
{
    static const char *const transports[] = {"System.Net.WebSockets.*",
                                             "Microsoft.AspNetCore.Http.Connections.*", NULL};
    struct trace *trace = inquiry->report->trace;

    *answer = false;
    vec_for_each (cause, &inquiry->causes->all) {
        struct frame_stack stack;
        if (cause->key.endpoint != inquiry->endpoint->id || cause->key.class != CLASS_STUCK ||
            cause->key.state != REQUEST_AWAITING)
            continue;
        TRY(symbolizer_frames(trace->symbolizer, cause->key.place, &stack));
        *answer |= stack_find(trace->frames, stack, transports) < stack.depth;
    }
    return NULL;
}

static struct error *judge_stuck(const struct inquiry *inquiry)
{
    const struct endpoint *endpoint = inquiry->endpoint;
    const struct class_total *stuck = &endpoint->classes[CLASS_STUCK];
    struct explanation why;
    bool is_expected;

    /* Otherwise they may be slow ones that the end of the recording cut off. */
    if (stuck->count == 0 || stuck->longest / 2 < endpoint_percentile(endpoint, 100))
        return NULL;
    TRY(is_connection(inquiry, &is_expected));
    TRY(explain(inquiry, 1U << CLASS_STUCK, &why));

    bool holds_thread = why.line.heaviest && why.line.state != REQUEST_AWAITING;
    struct finding finding = finding_at(holds_thread ? FINDING_SLOW_ENDPOINT : FINDING_STUCK_AWAIT,
                                        is_expected                          ? SEVERITY_NOTE
                                        : stuck->longest >= HOPELESS_REQUEST ? SEVERITY_CRITICAL
                                                                             : SEVERITY_WARNING,
                                        &why.place);
    finding.weight = stuck->time;
    return findings_add(&inquiry->report->findings, &finding,
                        "%s request%s to %s never finished%s; the oldest had taken %s when the "
                        "trace ended.%s",
                        human_count(stuck->count).text, plural(stuck->count), endpoint->name,
                        is_expected ? ", as is usual for a connection" : "",
                        human_duration(stuck->longest).text, why.sentence);
}

static struct error *judge_slow(const struct inquiry *inquiry)
{
    const struct endpoint *endpoint = inquiry->endpoint;
    int64_t median = endpoint_percentile(endpoint, 50);
    size_t count = endpoint->durations.count;
    struct explanation why;

    TRY(explain(inquiry, 1U << CLASS_USUAL | 1U << CLASS_SLOW, &why));
    struct finding finding = finding_at(
        FINDING_SLOW_ENDPOINT, warning_if(count >= FEW_REQUESTS || median >= SECOND), &why.place);
    finding.weight = endpoint->classes[CLASS_SLOW].time;
    return findings_add(&inquiry->report->findings, &finding,
                        "%s is slow: the median of %s request%s is %s, and the longest took %s.%s",
                        endpoint->name, human_count(count).text, plural(count),
                        human_duration(median).text,
                        human_duration(endpoint_percentile(endpoint, 100)).text, why.sentence);
}

/* Any request may meet a collection or a busy machine. It is a fault if they wait at one line. */
static struct error *judge_outliers(const struct inquiry *inquiry)
{
    const struct endpoint *endpoint = inquiry->endpoint;
    const struct class_total *slow = &endpoint->classes[CLASS_SLOW];
    int64_t median = endpoint_percentile(endpoint, 50);
    bool are_common = endpoint_percentile(endpoint, 95) >= SLOW_REQUEST;
    struct explanation why;

    if (slow->longest / OUTLIER_FACTOR < median ||
        (!are_common && slow->longest < VERY_SLOW_REQUEST))
        return NULL;
    TRY(explain(inquiry, 1U << CLASS_SLOW, &why));

    bool has_one_cause = why.place.method && why.share >= 0.5 &&
                         why.line.state != REQUEST_RUNNING &&
                         (why.line.state != REQUEST_BLOCKED || why.place.wait != WAIT_UNKNOWN);
    struct finding finding =
        finding_at(FINDING_OUTLIERS, warning_if(has_one_cause && slow->count > 1), &why.place);
    finding.weight = slow->time;
    return findings_add(
        &inquiry->report->findings, &finding,
        "%s of the %s requests to %s took from %s to %s, where the median is %s.%s",
        human_count(slow->count).text, human_count(endpoint->durations.count).text, endpoint->name,
        human_duration(endpoint->durations.items[endpoint->durations.count - slow->count]).text,
        human_duration(slow->longest).text, human_duration(median).text, why.sentence);
}

struct error *judge_endpoint(struct report *report, const struct endpoint *endpoint,
                             const struct causes *causes, const struct sampler *sampler)
{
    const struct inquiry inquiry = {report, endpoint, causes, sampler};

    TRY(judge_stuck(&inquiry));
    if (endpoint->classes[CLASS_SLOW].count == 0)
        return NULL;
    return endpoint_percentile(endpoint, 50) >= SLOW_REQUEST ? judge_slow(&inquiry)
                                                             : judge_outliers(&inquiry);
}
