#include "watch/incidents/actions.h"

#include "analysis/footprint/tables.h"
#include "analysis/footprint/verdicts.h"
#include "analysis/hangs/tables.h"
#include "analysis/hangs/verdicts.h"
#include "analysis/reports/crashes.h"
#include "analysis/stack_cell.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/footprint.h"
#include "jobs/live_snapshot.h"
#include "jobs/recorder.h"
#include "jobs/stacks.h"
#include "output/render.h"

/* Other processes' incidents wait meanwhile. */
#define ANSWER_TIMEOUT (10 * SECOND)

#define TRACE_BUFFER (64 * MB)

struct capture {
    const struct incident *incident;
    uint64_t quota;
    struct outcome *outcome;
    struct caller caller;
    struct heap_capture_settings settings;
};

/* The pid may have passed to another process while the incident waited. */
static struct error *check_process(const struct capture *capture)
{
    struct process process = capture->incident->identity.process;

    return process_refresh(&process) ? NULL : error_of_kind(ERROR_GONE, "the process has ended");
}

static struct error *take_heap(struct capture *capture, struct live *live)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(outfile_deinit) struct outfile file = {0};

    TRY(outfile_init_own(&file, HEAP_FILE));
    TRY(heap_capture(&capture->settings, live, &graph));
    TRY(gcdump_write(&graph, capture->caller.observer, &file));
    return outfile_publish(&file);
}

/* Nobody has asked for the long pause of a walk. */
static struct error *take_heap_by_snapshot(struct capture *capture, struct live *live)
{
    capture->settings.route = ROUTE_SNAPSHOT;
    return take_heap(capture, live);
}

static struct error *take_core(struct capture *capture, struct live *live)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    struct ipc_client *client = live_target(live);
    int64_t pause;

    if (client->process.private_bytes > capture->quota)
        return error_refused("it would take at least %s, and the quota is %s",
                             human_bytes(client->process.private_bytes).text,
                             human_bytes(capture->quota).text);
    TRY(outfile_init_own(&file, CORE_FILE));
    TRY(live_snapshot_core(&capture->settings, client, &file, &pause));
    return outfile_publish(&file);
}

/* A file of what a command would have printed. Zero-initialised, it may be deinitialised. */
struct printout {
    struct outfile file;
    struct table *table;
    struct findings findings;
};

static struct error *printout_init(struct printout *printout, const char *path)
{
    TRY(outfile_init_own(&printout->file, path));
    return text_table_create(&printout->file, (struct text_style){.top = SIZE_MAX},
                             &printout->table);
}

static void printout_deinit(struct printout *printout)
{
    table_cleanup(&printout->table);
    outfile_deinit(&printout->file);
    findings_deinit(&printout->findings);
}

static struct error *printout_finish(struct printout *printout, struct outcome *outcome)
{
    vec_for_each (finding, &printout->findings.all)
        TRY(findings_add(&outcome->findings, finding, "%s", finding->summary));
    outcome->is_judged = true;
    return outfile_publish(&printout->file);
}

static struct error *take_footprint(struct capture *capture, struct live *live)
{
    CLEANUP(footprint_deinit) struct footprint footprint = {0};
    CLEANUP(printout_deinit) struct printout printout = {0};

    TRY(printout_init(&printout, MEMORY_FILE));
    TRY(footprint_capture(&capture->settings, live, 0, &footprint));
    TRY(describe_footprint(&footprint, printout.table));
    TRY(judge_footprint(&footprint, &printout.findings));
    return printout_finish(&printout, capture->outcome);
}

/* A process that cannot be forked is stopped for its threads, but not for a large heap. */
static struct error *read_state(struct capture *capture, struct ipc_client *client,
                                struct process_state *state)
{
    struct error *error =
        stacks_capture(&capture->settings, client, STACKS_AUTO, WITH_ASYNC, state);

    if (!error_is(error, ERROR_REFUSED))
        return error;
    CLEANUP(error_cleanup) struct error *refusal = error;
    process_state_deinit(state);
    *state = (struct process_state){.frames.has_source_names = true};
    TRY(stacks_capture(&capture->settings, client, STACKS_BY_STOP, THREADS_ONLY, state));
    notify(client->observer, NOTICE_WARNING, "the stacks lack the async methods: %s",
           refusal->message);
    return NULL;
}

static struct error *take_stacks(struct capture *capture, struct live *live)
{
    CLEANUP(process_state_deinit) struct process_state state = {.frames.has_source_names = true};
    CLEANUP(printout_deinit) struct printout printout = {0};

    TRY(printout_init(&printout, STACKS_FILE));
    TRY(read_state(capture, live_target(live), &state));
    if (state.why_incomplete)
        notify(capture->caller.observer, NOTICE_WARNING, "some stacks may be missing: %s",
               state.why_incomplete);
    TRY(tabulate_threads(&state, FOLDED_FRAMES, printout.table));
    TRY(tabulate_waiting(&state, FOLDED_FRAMES, printout.table));
    TRY(judge_process_state(&state, &printout.findings));
    return printout_finish(&printout, capture->outcome);
}

static bool is_about_memory(const struct condition *condition)
{
    enum target_signal signal = condition->signal;

    if (condition->kind != CONDITION_THRESHOLD)
        return condition_matches_exception(condition, OUT_OF_MEMORY);
    return signal == SIGNAL_RSS || signal == SIGNAL_GC_HEAP || signal == SIGNAL_GC_PAUSE ||
           signal == SIGNAL_MEMORY_LIMIT_PERCENT;
}

/* It is brief, so it can afford the samples that the flight recorder cannot. */
static struct error *take_trace(struct capture *capture)
{
    const struct rule *rule = &capture->incident->rule;
    CLEANUP(recording_outcome_deinit) struct recording_outcome outcome = {0};
    struct recorder_settings settings = {capture->settings.live, .output = AFTER_FILE};

    settings.live.duration = rule->after;
    settings.live.buffer_bytes = TRACE_BUFFER;
    if (is_about_memory(&rule->condition))
        settings.live.profiles = (struct words){{"dotnet-common", "alloc"}, 2};
    return record_target(&settings, &capture->caller, &outcome);
}

/*
 * The heap comes first, since a process near its limit may not last. A core brings the findings of
 * the others with it, since the daemon may lack the runtime that it takes to read one.
 */
static const struct step {
    unsigned actions; /* any of which asks for it */
    const char *file;
    struct error *(*take)(struct capture *capture, struct live *live); /* NULL for the trace */
    bool needs_no_answer;                                              /* from the runtime */
} steps[] = {
    {ACTION_HEAP, HEAP_FILE, take_heap},
    {ACTION_DUMP, CORE_FILE, take_core},
    {ACTION_DUMP, HEAP_FILE, take_heap_by_snapshot},
    {ACTION_HEAP | ACTION_DUMP, MEMORY_FILE, take_footprint, .needs_no_answer = true},
    {ACTION_STACKS | ACTION_DUMP, STACKS_FILE, take_stacks, .needs_no_answer = true},
    {ACTION_TRACE, AFTER_FILE},
};

static struct error *take_step(struct capture *capture, const struct step *step)
{
    CLEANUP(live_cleanup) struct live *live = NULL;

    TRY(observer_check(capture->caller.observer) ?: check_process(capture));
    if (!step->take)
        return take_trace(capture);
    TRY(heap_connect(&live, &capture->settings, &capture->caller));
    return heap_conclude(live, step->take(capture, live));
}

void take_actions(const struct incident *incident, uint64_t quota, struct pause_budget *pauses,
                  struct observer *observer, struct outcome *outcome)
{
    struct capture capture = {
        incident,
        quota,
        outcome,
        {observer},
        {.live.target = {{{incident->identity.process.pid}, 1}, .timeout = ANSWER_TIMEOUT},
         .output_directory = ".",
         .pauses = pauses},
    };
    unsigned actions = incident->rule.actions & ~(incident->rule.after ? 0U : ACTION_TRACE);
    bool is_silent = false;

    for (const struct step *step = steps; step < steps + ARRAY_SIZE(steps); step++) {
        if (!(actions & step->actions) || access(step->file, F_OK) == 0)
            continue;
        CLEANUP(error_cleanup)
        struct error *error = is_silent && !step->needs_no_answer
                                  ? error_new("the process does not answer")
                                  : take_step(&capture, step);
        /* Its hint would be for a command line. */
        if (error)
            notify(observer, NOTICE_WARNING, "there is no %s: %s", step->file, error->message);
        outcome->lacks_capture |= error != NULL;
        is_silent |= error_is(error, ERROR_TIMEOUT);
    }
}
