/* From a process's start until it is ready to serve: what held it up. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "base/file.h"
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

enum phase {
    PHASE_RUNTIME,
    PHASE_LOADING,
    PHASE_JIT,
    PHASE_USER, /* with the libraries that it calls */
    PHASE_LIBRARIES,
    PHASE_BLOCKED,
    PHASE_AWAITING,
    PHASE_COUNT
};

static const struct {
    const char *name;
    const char *phrase;
    const char *state;
} phases[PHASE_COUNT] = {
    [PHASE_RUNTIME] = {"runtime", "starting the runtime", running},
    [PHASE_LOADING] = {"loading", "loading assemblies", running},
    [PHASE_JIT] = {"jit", "in the JIT", running},
    [PHASE_USER] = {"user", "in your code and what it calls", running},
    [PHASE_LIBRARIES] = {"libraries", "in other code", running},
    [PHASE_BLOCKED] = {"blocked", "blocked", blocked},
    [PHASE_AWAITING] = {"awaiting", "awaiting", awaiting},
};

/* One thread's consecutive samples at one site, within one load or compilation. */
struct run {
    struct period period;
    uint32_t site;
    bool is_main;
    bool is_waiting; /* or in native code, such as the JIT */
    bool is_loading;
    bool is_compiling;
    bool precedes_compilation; /* the end of one, whose start the trace does not tell */
};

struct thread {
    size_t run;     /* its latest plus one, while that may go on */
    unsigned loads; /* under way */
    bool is_compiling;
};

struct startup {
    struct report report;
    struct sampler *sampler;
    bool has_begun; /* the next three are of the first process that the trace saw start */
    uint32_t process;
    uint64_t main_thread;
    struct period period; /* its end is 0 unless the process got ready */
    VEC(struct run) runs; /* by their starts */
    VEC(struct thread) threads;
    struct map thread_index;
    bool has_host;
    bool has_loads;
    bool has_compilations;
    bool has_compilation_starts;
    int64_t times[PHASE_COUNT];
    struct interner lines;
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

/* It gives NULL for what is no part of the start. */
static struct error *find_thread(struct startup *startup, uint32_t process, uint64_t tid,
                                 int64_t time, struct thread **thread)
{
    *thread = NULL;
    if (!startup->has_begun || process != startup->process ||
        elapsed(startup->period.start, time) > LONGEST_START || startup->runs.count == MAX_RUNS)
        return NULL;
    return vec_entry(&startup->threads, &startup->thread_index, tid, thread);
}

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct startup *startup = context;
    bool is_waiting = sample->traits & SAMPLE_WAITING;
    struct thread *thread;

    TRY(find_thread(startup, sample->process, sample->tid, sample->time, &thread));
    if (!thread)
        return NULL;

    if (thread->run > 0) {
        struct run *latest = &startup->runs.items[thread->run - 1];
        if (latest->site == sample->site && latest->is_waiting == is_waiting) {
            latest->period.end = sample->time;
            return NULL;
        }
    }
    int64_t age = elapsed(startup->period.start, sample->time);
    thread->run = startup->runs.count + 1;
    return vec_push(
        &startup->runs,
        (struct run){{sample->time - (int64_t)MIN(sample->weight, (uint64_t)age), sample->time},
                     sample->site,
                     sample->tid == startup->main_thread,
                     is_waiting,
                     thread->loads > 0,
                     thread->is_compiling});
}

static struct error *on_load(void *context, const struct event *event, const struct value *fields)
{
    struct startup *startup = context;
    struct thread *thread;

    (void)fields;
    TRY(find_thread(startup, event->process, event->tid, event->time, &thread));
    if (!thread)
        return NULL;
    startup->has_loads = true;
    thread->loads = ends_with(event->type->name, "Start") ? thread->loads + 1
                                                          : (unsigned)excess(thread->loads, 1);
    thread->run = 0;
    return NULL;
}

static struct error *on_compilation(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct startup *startup = context;
    bool is_start = ends_with(event->type->name, "Started");
    struct thread *thread;

    (void)fields;
    TRY(find_thread(startup, event->process, event->tid, event->time, &thread));
    if (!thread)
        return NULL;
    startup->has_compilations = true;
    startup->has_compilation_starts |= is_start;
    if (!startup->has_compilation_starts && thread->run > 0)
        startup->runs.items[thread->run - 1].precedes_compilation = true;
    thread->is_compiling = is_start;
    thread->run = 0;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "RuntimeInformationStart", on_runtime_start},
    {CLR_RUNTIME, "AssemblyLoadSt*", on_load},
    {CLR_RUNTIME, "MethodJittingStarted", on_compilation},
    {CLR_RUNTIME, "MethodLoad*", on_compilation},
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
    vec_deinit(&startup->threads);
    map_deinit(&startup->thread_index);
    interner_deinit(&startup->lines);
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
    startup->has_host = startup->period.end != 0;
    if (startup->has_host || !startup->report.options.is_asked_for || startup->runs.count == 0)
        return NULL;

    /* Any other program is ready when it has done its work, or when the user says. */
    if (trace->asked.end >= trace_end(trace) && !marks_show_whole_run(trace->catalog))
        return NULL;
    vec_for_each (run, &startup->runs)
        startup->period.end = MAX(startup->period.end, run->period.end);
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

/* A wait has its line. What runs is spread over too many. */
static struct error *name_line(struct startup *startup, const struct group *group,
                               const char **line)
{
    struct trace *trace = startup->report.trace;
    size_t blamed = stack_blame(trace->frames, group->key.stack);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct frame_stack whole;

    if (blamed == group->key.stack.depth)
        return NULL;
    TRY(symbolizer_lines(trace->symbolizer, group->site, &whole));

    const struct frame *frame =
        frame_get(trace->frames, whole.frames[whole.depth - group->key.stack.depth + blamed]);
    buffer_printf(&text, "%s:%u", path_base_name(frame->file), (unsigned)frame->line);
    TRY(buffer_check(&text));
    return frame->line > 0 ? intern_text(&startup->lines, buffer_string(&text), line) : NULL;
}

/* `run` is NULL for time of which no sample tells. */
static struct error *charge(struct startup *startup, const struct run *run, enum phase phase,
                            int64_t time)
{
    struct trace *trace = startup->report.trace;
    struct group group = {.tally = {.weight = (uint64_t)time}, .site = run ? run->site : 0};
    uint32_t id;

    if (time == 0)
        return NULL;
    if (run)
        TRY(metric_frames(&wall_metric, trace, run->site, &group.key.stack));
    if (phase == PHASE_AWAITING)
        begin_at_async_method(trace->frames, &group.key.stack);
    if (phases[phase].state != running) {
        /* The stack has to outlast the symbolizer's next call. */
        TRY(frame_table_add_stack(trace->frames, &group.key.stack, &id));
        TRY(name_line(startup, &group, &group.key.names[FIGURE_CATCHER]));
    }
    group.key.names[FIGURE_LABEL] = phases[phase].state;
    group.key.names[FIGURE_MESSAGE] = phases[phase].name;
    startup->times[phase] += time;
    return breakdown_add(&startup->breakdown, &startup->report, group);
}

/*
 * Below the verbose level only the end of a compilation is told. A thread that was last seen in
 * the runtime's native code before it, and not in a call of its own to a library, was compiling.
 */
static enum phase phase_of(const struct frame_table *frames, const struct run *run,
                           struct frame_stack stack)
{
    static const char *const native_calls[] = {"Interop.*", "*.IL_STUB_PInvoke", "*NativeMethods.*",
                                               "*.NativeLibrary.*", NULL};
    struct frame_stack leaf = {stack.frames, MIN(stack.depth, 1)};

    if (run->is_loading)
        return PHASE_LOADING;
    if (run->is_compiling)
        return PHASE_JIT;
    if (run->is_waiting && stack_wait_kind(frames, stack) != WAIT_UNKNOWN)
        return PHASE_BLOCKED;
    if (run->is_waiting && run->precedes_compilation &&
        stack_find(frames, leaf, native_calls) == leaf.depth)
        return PHASE_JIT;
    return stack_blame(frames, stack) < stack.depth ? PHASE_USER : PHASE_LIBRARIES;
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

        enum phase phase = phase_of(trace->frames, run, stack);
        int64_t pause = elapsed(covered, run->period.start);
        if (last_of_user && pause >= SHORTEST_PAUSE)
            TRY(charge(startup, last_of_user, PHASE_AWAITING, pause));
        else
            TRY(charge(startup, NULL,
                       covered == startup->period.start ? PHASE_RUNTIME : PHASE_LIBRARIES, pause));
        covered = MAX(covered, run->period.start);
        TRY(charge(startup, run, phase, elapsed(covered, run->period.end)));
        covered = MAX(covered, run->period.end);
        TRY(follow_user(trace, run, &last_of_user));
    }
    return charge(startup, NULL, PHASE_LIBRARIES, elapsed(covered, startup->period.end));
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

static void sum_up(const struct startup *startup, struct buffer *summary)
{
    const char *separator = " Of that it spent ";

    add_sentence(summary, "%s %s after the runtime started.",
                 startup->has_host ? "The host was ready"
                                   : "No host was seen to start. The time that is divided ends",
                 human_duration(period_length(startup->period)).text);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (startup->times[phase] == 0)
            continue;
        buffer_printf(summary, "%s%s%s %s", TAKE_AND_RESET(separator, ", "),
                      phase == PHASE_JIT && !startup->has_compilation_starts ? "about " : "",
                      human_duration(startup->times[phase]).text, phases[phase].phrase);
    }
    buffer_puts(summary, *separator == ',' ? "." : "");
}

static struct error *conclude(struct report *report)
{
    struct startup *startup = startup_of(report);

    report->is_covered = startup->has_begun;
    TRY(find_end(startup));
    if (startup->period.end == 0)
        return NULL;
    TRY(divide_time(startup));
    sum_up(startup, &report->summary);
    return startup->has_host && period_length(startup->period) >= SLOW_START ? judge(startup)
                                                                             : NULL;
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"time_ms", COLUMN_DURATION, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"percent", COLUMN_PERCENT}}, \
    {FIGURE_LABEL, {"state", COLUMN_TEXT, COLUMN_HIDDEN}}, \
    {FIGURE_MESSAGE, {"phase"}}
/* clang-format on */

static struct error *write_table(struct report *report, struct table *table)
{
    static const struct breakdown_table methods = {
        "methods", {AMOUNTS, {FIGURE_CULPRIT, {"method"}}, {FIGURE_CATCHER, {"line"}}}};

    return breakdown_write(&startup_of(report)->breakdown, report, &methods, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table stacks = {"stacks", {AMOUNTS, STACK_COLUMN}};

    TRY(breakdown_append(&startup_of(report)->breakdown, report, "The heaviest stacks", &stacks, 3,
                         table));
    TRY(table_remark(table, "\nAn await is shown at the line of the last sample before it."));
    if (!startup_of(report)->has_loads || !startup_of(report)->has_compilations)
        TRY(table_remark(table,
                         "The trace lacks the events of %s, so that time is with the code "
                         "that caused it.",
                         startup_of(report)->has_loads          ? "the JIT"
                         : startup_of(report)->has_compilations ? "the loader"
                                                                : "the loader and the JIT"));
    return NULL;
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
