/* The few requests of an endpoint that take far longer than the rest, and what sets them apart. */
#include "analysis/reports/request_findings.h"
#include "base/match.h"

#define VERY_SLOW_REQUEST (500 * MILLISECOND)

enum {
    OUTLIER_FACTOR = 5, /* times the median */
    JUDGED_GROUPS = 3,
};

/* Outliers that have one cause. */
struct outliers {
    struct request_cause cause; /* of the slowest */
    uint64_t count;
    int64_t shortest;
    int64_t longest;
    double time;
    double cause_time;
    uint64_t calls;
};

typedef VEC(struct outliers) outlier_groups;

static bool have_one_cause(const struct request_cause *a, const struct request_cause *b)
{
    if (a->reason != b->reason)
        return false;
    if (a->reason == REASON_CALL)
        return a->calls->target == b->calls->target;
    return a->reason != REASON_LINE || a->line.key == b->line.key;
}

/* The requests come from the slowest. */
static struct error *add_outlier(outlier_groups *groups, int64_t duration,
                                 const struct request_cause *cause)
{
    size_t i = 0;

    while (i < groups->count && !have_one_cause(&groups->items[i].cause, cause))
        i++;
    if (i == groups->count)
        TRY(vec_push(groups, (struct outliers){*cause, .longest = duration}));

    struct outliers *group = &groups->items[i];
    group->count++;
    group->shortest = duration;
    group->time += (double)duration;
    group->cause_time += cause->time;
    group->calls += cause->reason == REASON_CALL ? cause->calls->count : 0;
    return NULL;
}

static int costliest_first(const void *left, const void *right)
{
    const struct outliers *a = left, *b = right;

    return COMPARE(b->time, a->time) ?: COMPARE(b->longest, a->longest);
}

/* What is said of them after their durations. */
struct verdict {
    struct buffer text;
    struct place place;
    bool is_definite; /* a busy machine would not look so */
    bool is_unusual;  /* the other requests do not meet it at all */
};

static void verdict_deinit(struct verdict *verdict)
{
    buffer_deinit(&verdict->text);
}

static struct error *tell_pause(const struct inquiry *inquiry, const struct outliers *group,
                                struct verdict *verdict)
{
    const struct pause *pause = group->cause.longest_pause;
    const struct collection *collection = &inquiry->collections.all.items[pause->collection];
    const char *caller;

    /* Any other collection is set off by whichever thread happens to allocate. */
    if (starts_with(collection->reason, "Induced"))
        TRY(place_of_site(inquiry->report, collection->site, &verdict->place));
    TRY_ALLOC(caller = describe_caller(inquiry->report, &verdict->place));
    buffer_printf(&verdict->text,
                  "the GC had paused the process. The slowest met collection %u, of generation %u "
                  "(%s%s), whose pause of %s began at %s.",
                  collection->number, collection->generation, collection->reason, caller,
                  human_duration(period_length(pause->period)).text,
                  human_duration(pause->period.start).text);
    verdict->is_definite = verdict->is_unusual = true;
    return NULL;
}

static struct error *tell_call(const struct inquiry *inquiry, const struct endpoint *endpoint,
                               const struct outliers *group, struct verdict *verdict)
{
    const struct dependency *dependency =
        endpoints_dependency(inquiry->endpoints, endpoint->id, group->cause.calls->target);
    uint64_t others = dependency->counts.count - group->count;
    uint64_t usual_count = (uint64_t)durations_percentile(&dependency->counts, 50);
    struct buffer *text = &verdict->text;
    const char *target, *caller;

    TRY_ALLOC(target = describe_target(inquiry->report, dependency));
    TRY_ALLOC(caller = describe_caller(inquiry->report, &verdict->place));
    buffer_printf(text, "%s waited for %s%s. ", group->count > 1 ? "they" : "it", target, caller);
    verdict->is_definite = true;
    verdict->is_unusual = dependency->counts.count <= endpoint->durations.count / 2;
    if (others == 0)
        buffer_puts(text, "No other request did.");
    else if (verdict->is_unusual)
        buffer_printf(text, "Only %s of the others did.", human_count(others).text);
    else if (group->calls / group->count >= 2 * usual_count)
        buffer_printf(text, "That is %s calls in a request, where %s %s usual.",
                      human_count(group->calls / group->count).text, human_count(usual_count).text,
                      usual_count == 1 ? "is" : "are");
    else
        buffer_printf(text, "It usually takes %s.",
                      human_duration(durations_percentile(&dependency->busy_times, 50)).text);
    return NULL;
}

static struct error *tell_line(const struct inquiry *inquiry, const struct endpoint *endpoint,
                               const struct outliers *group, struct verdict *verdict)
{
    const struct line_cause *line = &group->cause.line;
    struct cause_choice all = choose_causes(inquiry, endpoint, ~(1U << CLASS_STUCK));
    uint64_t others = MAX(endpoint->durations.count - group->count, 1);
    const char *doing;
    double time;

    TRY(time_at_line(inquiry, all, line->key, &time));
    TRY_ALLOC(doing = describe_line_cause(inquiry->report, line));
    buffer_printf(&verdict->text, "%s %s. ", group->count > 1 ? "they were" : "it was", doing);
    time = MIN((time - group->cause_time) / (double)others, (double)endpoint->longest);
    if (time < MICROSECOND)
        buffer_puts(&verdict->text, "No other request was seen there.");
    else
        buffer_printf(&verdict->text, "The others spend %s there, on average.",
                      human_duration((int64_t)time).text);
    verdict->is_definite = line->place.method && line->state != REQUEST_RUNNING &&
                           (line->state != REQUEST_BLOCKED || line->place.wait != WAIT_UNKNOWN);
    return NULL;
}

static struct error *tell_cause(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                const struct outliers *group, struct verdict *verdict)
{
    if (group->cause.reason == REASON_UNKNOWN)
        return NULL;
    verdict->place = group->cause.place;
    buffer_printf(&verdict->text, " For %.0f%% of that time ",
                  100 * group->cause_time / group->time);
    if (group->cause.reason == REASON_GC)
        return tell_pause(inquiry, group, verdict);
    return group->cause.reason == REASON_CALL ? tell_call(inquiry, endpoint, group, verdict)
                                              : tell_line(inquiry, endpoint, group, verdict);
}

/* Any request may meet a busy machine, or the JIT. It is a fault if several have one cause. */
static struct error *judge_group(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                 const struct outliers *group, bool is_first, bool is_partial)
{
    CLEANUP(verdict_deinit) struct verdict verdict = {0};
    int64_t median = endpoint_percentile(endpoint, 50);
    bool are_common = endpoint_percentile(endpoint, 95) >= SLOW_REQUEST;

    TRY(tell_cause(inquiry, endpoint, group, &verdict));
    TRY(buffer_check(&verdict.text));
    bool is_explained = verdict.is_definite && group->cause_time >= group->time / 2;
    bool is_fault = is_explained && group->count > 1;
    if (!(is_first || is_fault) ||
        !(are_common || verdict.is_unusual || group->longest >= VERY_SLOW_REQUEST))
        return NULL;

    struct finding finding = finding_at(FINDING_OUTLIERS, warning_if(is_fault), &verdict.place);
    finding.weight = group->time;
    finding.is_wait = is_explained && group->cause.reason != REASON_GC &&
                      (verdict.is_unusual || group->cause.reason == REASON_LINE);
    finding.next.options = reword("the grouping by request");
    return findings_add(&inquiry->report->findings, &finding,
                        "%s%s of the %s requests to %s took %s%s%s%s, where the median is %s.%s",
                        is_partial ? "At least " : "", human_count(group->count).text,
                        human_count(endpoint->durations.count).text, endpoint->name,
                        group->count > 1 ? "from " : "",
                        group->count > 1 ? human_duration(group->shortest).text : "",
                        group->count > 1 ? " to " : "", human_duration(group->longest).text,
                        human_duration(median).text, buffer_string(&verdict.text));
}

static bool is_outlier(const struct endpoint *endpoint, int64_t duration)
{
    return duration >= SLOW_REQUEST &&
           duration / OUTLIER_FACTOR >= endpoint_percentile(endpoint, 50);
}

struct error *judge_outliers(const struct inquiry *inquiry, const struct endpoint *endpoint)
{
    CLEANUP(vec_deinit) outlier_groups groups = {0};
    size_t unseen = endpoint->durations.count;

    vec_for_each (request, &endpoint->kept) {
        int64_t duration = period_length(request->period);
        struct request_cause cause;
        if (!is_outlier(endpoint, duration) || endpoint->durations.count - unseen == KEPT_REQUESTS)
            break;
        if (!request->is_finished)
            continue;
        TRY(find_request_cause(inquiry, request, &cause));
        TRY(add_outlier(&groups, duration, &cause));
        unseen--;
    }
    vec_sort(&groups, costliest_first);

    bool is_partial = unseen > 0 && is_outlier(endpoint, endpoint->durations.items[unseen - 1]);
    for (size_t i = 0; i < MIN(groups.count, JUDGED_GROUPS); i++)
        TRY(judge_group(inquiry, endpoint, &groups.items[i], i == 0, is_partial));
    return NULL;
}
