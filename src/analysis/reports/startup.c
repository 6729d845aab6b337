/* From a process's start until it is ready to serve: what held it up. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "base/match.h"
#include "clr/providers.h"

#define LONGEST_START (5 * MINUTE)
#define SLOW_START (2 * SECOND)
#define HARMFUL_START (10 * SECOND)
#define MUCH_WAITING SECOND
#define SHORTEST_PAUSE (100 * MILLISECOND)

enum {
    MAX_RUNS = 1 << 20,
    NAMED_CAUSES = 2, /* that run, and as many that wait */
};

static const char running[] = "running", blocked[] = "blocked", awaiting[] = "awaiting";

/* One thread's consecutive samples at one site. */
struct run {
    struct period period;
    uint32_t site;
    bool is_main;
    bool is_waiting; /* or in native code, such as the JIT */
};

struct startup {
    struct report report;
    struct sampler *sampler;
    bool has_begun; /* the next three are of the first process that the trace saw start */
    uint32_t process;
    uint64_t main_thread;
    struct period period; /* its end is 0 unless the process got ready */
    VEC(struct run) runs; /* by their starts */
    struct map latest_runs;
    struct breakdown breakdown;
};

static struct startup *startup_of(const struct report *report)
{
    return CONTAINER_OF(report, struct startup, report);
}

static struct error *on_runtime_start(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct startup *startup = context;

    (void)fields;
    if (TAKE_AND_RESET(startup->has_begun, true))
        return NULL;
    startup->process = event->process;
    startup->main_thread = event->tid;
    startup->period.start = event->time;
    return NULL;
}

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct startup *startup = context;
    uint64_t *latest;

    if (!startup->has_begun || sample->process != startup->process ||
        elapsed(startup->period.start, sample->time) > LONGEST_START ||
        startup->runs.count == MAX_RUNS)
        return NULL;
    TRY_ALLOC(latest = map_entry(&startup->latest_runs, sample->tid));
    if (*latest > 0 && startup->runs.items[*latest - 1].site == sample->site) {
        startup->runs.items[*latest - 1].period.end = sample->time;
        return NULL;
    }
    int64_t age = elapsed(startup->period.start, sample->time);
    *latest = startup->runs.count + 1;
    return vec_push(
        &startup->runs,
        (struct run){{sample->time - (int64_t)MIN(sample->weight, (uint64_t)age), sample->time},
                     sample->site,
                     sample->tid == startup->main_thread,
                     sample->traits & SAMPLE_WAITING});
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "RuntimeInformationStart", on_runtime_start},
    {0},
};

static struct error *subscribe(struct report *report)
{
    struct startup *startup = startup_of(report);

    return sampler_create(&wall_metric, report->trace, on_sample, startup, &startup->sampler);
}

static void deinit(struct report *report)
{
    struct startup *startup = startup_of(report);

    sampler_destroy(startup->sampler);
    vec_deinit(&startup->runs);
    map_deinit(&startup->latest_runs);
    breakdown_deinit(&startup->breakdown);
}

static bool is_empty(const struct report *report)
{
    return startup_of(report)->breakdown.groups.count == 0;
}

/* Kestrel's heartbeat begins when it listens. Only the runtime's sampler is sure to see that. */
static struct error *find_end(struct startup *startup)
{
    static const char *const signs[] = {
        "Microsoft.AspNetCore.Server.Kestrel.*.Heartbeat.TimerLoop",
        "Microsoft.Extensions.Hosting.Internal.ApplicationLifetime.NotifyStarted", NULL};
    struct trace *trace = startup->report.trace;

    vec_for_each (run, &startup->runs) {
        struct frame_stack stack;
        if (!startup->sampler->is_approximate || startup->period.end != 0)
            break;
        TRY(symbolizer_frames(trace->symbolizer, run->site, &stack));
        if (stack_find(trace->frames, stack, signs) < stack.depth)
            startup->period.end = run->period.start;
    }
    return NULL;
}

/* It leaves a stack that has no async method of the user's as it is. */
static void begin_at_async_method(const struct frame_table *frames, struct frame_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = frame_get(frames, stack->frames[i]);
        if (frame->owner == OWNER_USER && ends_with(frame->runtime_name, ".MoveNext")) {
            *stack = (struct frame_stack){stack->frames + i, stack->depth - i};
            return;
        }
    }
}

/* `run` is NULL for time of which no sample tells. */
static struct error *charge(struct startup *startup, const struct run *run, const char *state,
                            int64_t time)
{
    struct group group = {.tally = {.weight = (uint64_t)time}, .site = run ? run->site : 0};

    if (time == 0)
        return NULL;
    if (run)
        TRY(metric_frames(&wall_metric, startup->report.trace, run->site, &group.key.stack));
    if (state == awaiting)
        begin_at_async_method(startup->report.trace->frames, &group.key.stack);
    group.key.names[FIGURE_LABEL] = state;
    return breakdown_add(&startup->breakdown, &startup->report, group);
}

/*
 * A method that begins to await returns to its caller, which then does too. The first of them is
 * the place to name. An async Main leaves its thread in a wait that spins at first.
 */
static struct error *follow_user(struct trace *trace, const struct run *run,
                                 const struct run **last)
{
    struct frame_stack stack;

    TRY(symbolizer_lines(trace->symbolizer, run->site, &stack));
    size_t blamed = stack_blame(trace->frames, stack);
    if (blamed == stack.depth || stack_wait_kind(trace->frames, stack) == WAIT_FOR_TASK)
        return NULL;

    uint32_t frame = stack.frames[blamed];
    if (*last) {
        TRY(symbolizer_lines(trace->symbolizer, (*last)->site, &stack));
        for (size_t i = 0; i < stack.depth; i++) {
            if (stack.frames[i] == frame)
                return NULL;
        }
    }
    *last = run;
    return NULL;
}

/*
 * Each moment goes to the first thread that was at work then. A wait that outlasts the start did
 * not hold it up. While no thread is at work, the user's code that ran last is taken to await.
 */
static struct error *divide_time(struct startup *startup)
{
    struct trace *trace = startup->report.trace;
    int64_t covered = startup->period.start;
    const struct run *last_of_user = NULL;

    vec_for_each (run, &startup->runs) {
        struct frame_stack stack;
        if (run->period.end > startup->period.end)
            continue;
        TRY(metric_frames(&wall_metric, trace, run->site, &stack));
        if (!run->is_main && !stack_is_pool_work(trace->frames, stack))
            continue;
        bool is_blocked = run->is_waiting && stack_wait_kind(trace->frames, stack) != WAIT_UNKNOWN;

        int64_t pause = elapsed(covered, run->period.start);
        bool is_await = last_of_user && pause >= SHORTEST_PAUSE;
        TRY(charge(startup, is_await ? last_of_user : NULL, is_await ? awaiting : running, pause));
        covered = MAX(covered, run->period.start);
        TRY(charge(startup, run, is_blocked ? blocked : running,
                   elapsed(covered, run->period.end)));
        covered = MAX(covered, run->period.end);
        TRY(follow_user(trace, run, &last_of_user));
    }
    return charge(startup, NULL, running, elapsed(covered, startup->period.end));
}

/* Every service spends some seconds on the JIT. It is a fault if it waits, or takes very long. */
static struct error *judge(struct startup *startup)
{
    CLEANUP(vec_deinit) group_list sums = {0};
    CLEANUP(buffer_deinit) struct buffer causes = {0};
    int64_t duration = period_length(startup->period);
    struct finding finding = {FINDING_SLOW_START};
    uint64_t waited = 0;
    size_t named = 0, named_waits = 0;

    TRY(breakdown_sum(&startup->breakdown, FIGURE_BIT(FIGURE_LABEL) | FIGURE_BIT(FIGURE_CULPRIT),
                      &sums));
    vec_for_each (sum, &sums) {
        struct place place;
        bool is_wait = sum->key.names[FIGURE_LABEL] != running;
        waited += is_wait ? sum->tally.weight : 0;
        if (!sum->key.names[FIGURE_CULPRIT] ||
            (is_wait ? named_waits : named - named_waits) == NAMED_CAUSES ||
            sum->tally.weight < (uint64_t)MIN(duration / 10, MUCH_WAITING / 2))
            continue;
        named_waits += is_wait;
        TRY(place_of_sum(&startup->report, &startup->breakdown, sum, &place));
        buffer_printf(&causes, "%s %s %s in %s", named > 0 ? ";" : " Of that it spent",
                      human_duration((int64_t)sum->tally.weight).text, sum->key.names[FIGURE_LABEL],
                      place.text);
        if (named++ == 0)
            finding = finding_at(FINDING_SLOW_START, SEVERITY_NOTE, &place);
    }
    TRY(buffer_check(&causes));
    finding.severity = warning_if(waited >= MUCH_WAITING || duration >= HARMFUL_START);
    return findings_add(&startup->report.findings, &finding, "The start took %s.%s%s",
                        human_duration(duration).text, buffer_string(&causes),
                        named > 0 ? "." : "");
}

static struct error *conclude(struct report *report)
{
    struct startup *startup = startup_of(report);

    report->is_covered = startup->has_begun;
    TRY(find_end(startup));
    if (startup->period.end == 0)
        return NULL;
    TRY(divide_time(startup));
    add_sentence(&report->summary, "The host was ready %s after the runtime started.",
                 human_duration(period_length(startup->period)).text);
    return period_length(startup->period) >= SLOW_START ? judge(startup) : NULL;
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"time_ms", COLUMN_DURATION, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"percent", COLUMN_PERCENT}}, \
    {FIGURE_LABEL, {"state"}}
/* clang-format on */

static struct error *write_table(struct report *report, struct table *table)
{
    static const struct breakdown_table methods = {"methods",
                                                   {AMOUNTS, {FIGURE_CULPRIT, {"method"}}}};

    return breakdown_write(&startup_of(report)->breakdown, report, &methods, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table stacks = {"stacks", {AMOUNTS, STACK_COLUMN}};

    TRY(breakdown_append(&startup_of(report)->breakdown, report, "The heaviest stacks", &stacks, 3,
                         table));
    return table_remark(table, "\nRunning includes the JIT, loading, and other native code. The "
                               "place of an await is that of the last sample before it.");
}

const struct report_kind startup_report = {
    .name = "startup",
    .events = "samples of the start of a host, such as ASP.NET Core's",
    .recorded_with = "a program that it launches",
    .size = sizeof(struct startup),
    .subscribe = subscribe,
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .always_concludes = true,
    .write = write_table,
    .elaborate = elaborate,
};
