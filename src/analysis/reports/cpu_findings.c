#include "analysis/reports/cpu_findings.h"

#include "analysis/reports/places.h"
#include "clr/os_events.h"

#define BUSY_A_SECOND (100 * MILLISECOND)

enum {
    FEW_SAMPLES = 20,
    ENOUGH_SAMPLES = 50, /* to see how they spread over a method */
};

/* The running time, without the spinning that comes before a wait or the writing of events. */
struct work {
    uint64_t idle;                 /* of workers of the pool */
    uint64_t tracing;              /* which there would not be without the recording */
    struct map samples_by_address; /* these two are of leaves that are the user's */
    struct map samples_by_method;
    struct breakdown placed;
    uint64_t unplaced; /* its samples were taken at the next safe point, wherever that was */
    uint64_t native;   /* the part of `placed` that is on threads such as the JIT's and the GC's */
    uint64_t hidden;   /* has no culprit, but might with better names */
};

static void work_deinit(struct work *work)
{
    map_deinit(&work->samples_by_address);
    map_deinit(&work->samples_by_method);
    breakdown_deinit(&work->placed);
}

static uint64_t work_time(const struct work *work)
{
    return work->placed.total.weight + work->unplaced + work->hidden;
}

static struct error *count_leaves(const struct breakdown *running, const struct trace *trace,
                                  struct work *work)
{
    vec_for_each (group, &running->groups) {
        const char *leaf = group->key.names[FIGURE_LEAF];
        uint64_t *count;
        if (!running->is_approximate || !leaf || leaf != group->key.names[FIGURE_CULPRIT])
            continue;
        TRY_ALLOC(count = map_entry(&work->samples_by_method, (uintptr_t)leaf));
        *count += group->tally.samples;
        TRY_ALLOC(count = map_entry(&work->samples_by_address,
                                    symbolizer_leaf_address(trace->symbolizer, group->site)));
        *count += group->tally.samples;
    }
    return NULL;
}

/*
 * Only .NET 10 gives a poll a frame. Elsewhere it shows as a method whose samples are all at one
 * address, where even the tightest loop spreads a tenth of them over others.
 */
static bool is_at_lone_address(const struct work *work, const struct trace *trace,
                               const struct group *group)
{
    uint64_t all = map_get(&work->samples_by_method, (uintptr_t)group->key.names[FIGURE_LEAF], 0);
    uint64_t address = symbolizer_leaf_address(trace->symbolizer, group->site);

    return all >= ENOUGH_SAMPLES &&
           map_get(&work->samples_by_address, address, 0) >= all - all / 20;
}

static struct error *place_work(struct work *work, const struct frame_table *frames,
                                const struct group *group)
{
    struct frame_stack stack = group->key.stack;
    size_t index = 0;

    while (index < stack.depth && frame_get(frames, stack.frames[index])->kind != FRAME_MANAGED)
        index++;
    work->native += index == stack.depth ? group->tally.weight : 0;
    return breakdown_borrow(&work->placed, group);
}

static struct error *find_work(const struct breakdown *running, const struct sampler *sampler,
                               struct work *work)
{
    const struct frame_table *frames = sampler->trace->frames;

    TRY(count_leaves(running, sampler->trace, work));
    vec_for_each (group, &running->groups) {
        bool is_idle = stack_is_idle_worker(frames, group->key.stack), is_at_poll;
        bool is_tracing = stack_writes_event(frames, group->key.stack);
        work->idle += is_idle ? group->tally.weight : 0;
        work->tracing += is_tracing ? group->tally.weight : 0;
        if (is_idle || is_tracing ||
            (running->is_approximate && stack_wait_kind(frames, group->key.stack) != WAIT_UNKNOWN))
            continue;
        TRY(sample_is_at_poll(sampler, group->site, &is_at_poll));
        if (is_at_poll || is_at_lone_address(work, sampler->trace, group))
            work->unplaced += group->tally.weight;
        else if (!group->key.names[FIGURE_CULPRIT] && stack_may_hide_user(frames, group->key.stack))
            work->hidden += group->tally.weight;
        else
            TRY(place_work(work, frames, group));
    }
    return NULL;
}

static struct error *find_hottest(const struct work *work, const char *culprit,
                                  struct group *hottest)
{
    CLEANUP(vec_deinit) group_list sums = {0};

    *hottest = (struct group){0};
    TRY(breakdown_sum(&work->placed, FIGURE_BIT(FIGURE_CULPRIT) | FIGURE_BIT(FIGURE_LEAF), &sums));
    vec_for_each (sum, &sums) {
        if (sum->key.names[FIGURE_CULPRIT] == culprit && hottest->tally.samples == 0)
            *hottest = *sum;
    }
    return NULL;
}

#define NO_USER_CODE                                                                               \
    "For %s of the working time no code of yours is on the stack, except for any middleware that " \
    "wraps it."

/* A healthy service's busiest action has much of the time too, but spread over many methods. */
static struct error *judge_culprit(struct report *report, const struct work *work,
                                   const struct group *sum)
{
    const char *culprit = sum->key.names[FIGURE_CULPRIT];
    uint64_t total = work_time(work), weight = sum->tally.weight;
    struct group hottest;
    struct place place;

    TRY(place_of_culprit(report, &work->placed, culprit, &place));
    TRY(find_hottest(work, culprit, &hottest));

    /* The GC and the JIT have reports of their own, and are not to hide a method either. */
    uint64_t rivals = culprit ? total - MIN(work->native, total / 3) : total;
    bool is_hot_spot = place.is_managed && weight >= rivals / 2 &&
                       hottest.tally.weight >= rivals / (culprit ? 4 : 2) &&
                       sum->tally.samples >= FEW_SAMPLES;
    struct finding finding = finding_at(FINDING_CPU, warning_if(is_hot_spot), &place);
    finding.weight = (double)weight;
    if (!culprit && hottest.tally.weight < total / 10)
        return findings_add(&report->findings, &finding,
                            NO_USER_CODE " No one method stands out there.",
                            human_share(weight, total).text);
    if (!culprit)
        return findings_add(&report->findings, &finding,
                            NO_USER_CODE " The hottest method there is %s, with %s.",
                            human_share(weight, total).text, place.leaf ?: NO_STACK_LABEL,
                            human_share(hottest.tally.weight, total).text);
    return findings_add(&report->findings, &finding,
                        "%s takes %s of the working time, with the library code that it calls%s%s.",
                        place.method, human_share(weight, total).text,
                        place.line ? ", most of all at " : "", place.line ?: "");
}

/* A recording that asked for the kernel's samples was told why it could not have them. */
static struct finding finding_of_bias(const struct report *report, enum severity severity)
{
    static const struct event_range kernel[] = {{OS_SAMPLES}, {0}};
    struct finding finding = {FINDING_CPU, severity};

    if (marks_cover(report->trace->catalog, kernel) != COVERAGE_ON)
        finding.next = (struct next_step){"record", reword("the kernel's samples"), "TARGET"};
    return finding;
}

static struct error *judge_polls(struct report *report, const struct work *work, bool do_dominate)
{
    uint64_t total = work_time(work);
    struct finding finding = finding_of_bias(
        report, warning_if(do_dominate && report_rate(report, total) >= SECOND / 2));

    return findings_add(&report->findings, &finding,
                        "%s The runtime's sampler stops a thread only at a safe point, and %s of "
                        "the working time was sampled at a few such as PollGC, which says little "
                        "about where the time was spent. The tables count that time for the "
                        "methods at those points. The kernel's samples have no such bias.",
                        do_dominate ? "No culprit can be named." : "Some time has no culprit.",
                        human_share(work->unplaced, total).text);
}

static struct error *judge_hidden(struct report *report, const struct work *work)
{
    uint64_t total = work_time(work);
    struct finding finding = {FINDING_CPU, warning_if(work->hidden >= total / 2 &&
                                                      report_rate(report, total) >= SECOND / 2)};

    return findings_add(&report->findings, &finding,
                        "No culprit can be named for %s of the working time. Its stacks have "
                        "frames without a name or a known owner, or an action that was inlined "
                        "into its stub and could not be looked up.",
                        human_share(work->hidden, total).text);
}

/* It says nothing about the process, which may be idle, so it must not lead true findings. */
struct error *judge_faulty_sampler(struct report *report, const struct sampler *sampler)
{
    struct finding finding = finding_of_bias(report, SEVERITY_NOTE);

    return findings_add(&report->findings, &finding, "%s", sampler->fault);
}

struct error *judge_running_time(struct report *report, const struct breakdown *running,
                                 const struct sampler *sampler)
{
    CLEANUP(work_deinit) struct work work = {0};
    CLEANUP(vec_deinit) group_list sums = {0};

    TRY(find_work(running, sampler, &work));
    uint64_t total = work_time(&work);
    if (work.idle > total / 10)
        add_sentence(&report->summary, "Idle workers of the pool spun for %s of the running time.",
                     human_share(work.idle, running->total.weight).text);
    if (work.tracing > total / 10)
        add_sentence(&report->summary, "Writing the recorded events took %s of the running time.",
                     human_share(work.tracing, running->total.weight).text);
    if (report_rate(report, total) < BUSY_A_SECOND || running->total.samples < FEW_SAMPLES)
        return NULL;
    if (work.unplaced >= total / 2)
        return judge_polls(report, &work, true);
    TRY(breakdown_sum(&work.placed, FIGURE_BIT(FIGURE_CULPRIT), &sums));
    vec_for_each (sum, &sums) {
        if (sum->tally.weight >= total / (sum->key.names[FIGURE_CULPRIT] ? 5 : 2))
            TRY(judge_culprit(report, &work, sum));
    }
    if (work.hidden >= total / 4)
        TRY(judge_hidden(report, &work));
    if (report->findings.all.count == 0)
        add_sentence(&report->summary, "No one method of yours has a fifth of the work.");
    return work.unplaced >= total / 4 ? judge_polls(report, &work, false) : NULL;
}
