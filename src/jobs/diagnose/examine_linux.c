#include "jobs/diagnose/examine.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "capture/process/supply.h"
#include "jobs/capture_findings.h"
#include "jobs/diagnose/ranking.h"
#include "jobs/diagnose/rates.h"
#include "jobs/diagnose/steps.h"

#define REQUEST_KINDS                                                                              \
    (KIND(N_PLUS_ONE) | KIND(SLOW_DEPENDENCY) | KIND(SLOW_ENDPOINT) | KIND(OUTLIERS) |             \
     KIND(STUCK_AWAIT) | KIND(EXCEPTIONS))

#define WATCH_FILE "watch.nettrace"
#define TRACE_FILE "trace.nettrace"
#define SAMPLES_FILE "memory.nettrace"

/* From here on something is worth a closer look. The analyses say whether it is wrong. */
#define BUSY_CORES 0.2
#define MUCH_ALLOCATION (50 * MB)
#define SOME_ALLOCATION (200 * KB)
#define NATIVE_GROWTH (4 * MB)
#define SHORTEST_TRACE SECOND

enum {
    MANY_EXCEPTIONS = 2, /* a second, as is the next */
    MANY_LOCK_WAITS = 30,
    NEW_ASSEMBLIES = 3,
    NEW_THREADS = 20,
};

/* A launched command's heap is taken as it grows, since a dead one has none. */
#define FIRST_GROWN_SIZE (96 * MB)
#define GROWTH_BETWEEN_HEAPS 1.3

enum {
    COST_OF_SNAPSHOT = 6, /* times that of reading the owners of memory */
    COST_OF_JUDGING = 1,  /* a heap: times that of taking it */
};

/* What the watch gives cause to look at. */
struct leads {
    bool requests;
    bool cpu;
    bool runtime_events; /* exceptions, locks, assemblies and threads */
    bool allocations;
    bool native_memory;
};

static void note_process(struct examination *exam, const struct ipc_client *client)
{
    exam->process = client->process;
    if (!exam->process.pid)
        return;
    if (!exam->caller.command)
        snprintf(exam->input, sizeof(exam->input), "%s %d", reword("pid"), exam->process.pid);
    process_read_supply(exam->process.pid, &exam->supply);
}

/* What is wrong with the target itself is an error, and not one gap for each step. */
static struct error *meet_process(struct examination *exam)
{
    CLEANUP(live_cleanup) struct live *live = NULL;
    struct target_settings *target = &exam->capture.live.target;
    struct caller caller = exam->caller;

    caller.observer = exam->outer;
    TRY(heap_connect(&live, &exam->capture, &caller));
    TRY(heap_await_moment(&exam->capture, live));
    note_process(exam, live_target(live));
    /* A name may come to mean another process, such as a snapshot of this one. */
    if (TAKE(target->name))
        target->pids = (struct pid_list){{exam->process.pid}, 1};
    notify(exam->outer, NOTICE_INFO, "Diagnosing %s, for %s at most.", live_label(live),
           human_duration(exam->settings->duration).text);
    return heap_conclude(live, NULL);
}

static struct error *judge_supply(struct examination *exam)
{
    struct diagnosis *diagnosis = exam->diagnosis;
    struct supply now;

    if (!exam->process.pid)
        return checks_add_gap(&diagnosis->checks, TOPIC_LIMITS,
                              "The process cannot be seen from outside its pid namespace.");
    process_read_supply(exam->process.pid, &now);
    exam->supply = supply_between(&exam->supply, &now);
    TRY(checks_add_done(&diagnosis->checks, TOPIC_CPU, "It used %.2f cores.",
                        cores_used(&exam->supply)));
    return judge_throttling(&exam->supply, &diagnosis->findings, &diagnosis->checks);
}

static struct error *note_rates(struct checks *checks, const struct rates *rates)
{
    if (!rates->are_known)
        return NULL;
    TRY(checks_add_done(checks, TOPIC_GC, "It allocates %s a second.",
                        human_bytes((uint64_t)MIN(rates->allocated_bytes, 0x1p60)).text));
    TRY(checks_add_done(checks, TOPIC_EXCEPTIONS, "It throws %s a second.",
                        human_fraction(rates->exceptions).text));
    return checks_add_done(checks, TOPIC_LOCKS, "Threads wait for a lock %s times a second.",
                           human_fraction(rates->lock_waits).text);
}

/* This trace has no stacks, and loads nothing into the process. */
static struct error *watch(struct examination *exam, struct rates *rates, struct findings *glimpsed)
{
    struct recorder_settings recorder = {{.providers = {{RATE_COUNTERS}, 1},
                                          .profiles = {{"requests-light"}, 1},
                                          .duration = exam->settings->duration / 4},
                                         .rundown = RUNDOWN_NEVER};

    notify(exam->outer, NOTICE_INFO, "Watching its counters, requests, memory and limits for %s.",
           human_duration(recorder.live.duration).text);
    if (exam->process.pid)
        process_read_supply(exam->process.pid, &exam->supply);
    exam->topic = TOPIC_REQUESTS;
    TRY(examination_survive(exam, examination_record(exam, WATCH_FILE, &recorder, &exam->trace)));
    if (examination_goes_on(exam) || exam->is_interrupted)
        TRY(judge_supply(exam));
    if (!exam->trace)
        return NULL;
    TRY(examination_survive(exam, rates_read(exam->trace, rates)));
    exam->allocation_rate = rates->allocated_bytes;
    TRY(note_rates(&exam->diagnosis->checks, rates));
    return examination_judge_files(exam, &(struct words){{exam->trace}, 1}, glimpsed);
}

static bool is_working(const struct rates *rates)
{
    return !rates->are_known || rates->allocated_bytes >= SOME_ALLOCATION;
}

static uint64_t native_bytes(const struct footprint_totals *totals)
{
    return totals->bytes[MEMORY_MALLOC] - totals->malloc_free + totals->bytes[MEMORY_OTHER];
}

static struct leads find_leads(const struct examination *exam, const struct rates *rates,
                               const struct findings *glimpsed)
{
    const struct findings *found = &exam->diagnosis->findings;
    const struct footprint_totals *now = &exam->footprint.now;
    const struct footprint_totals *earlier =
        exam->footprint.interval ? &exam->footprint.earlier : now;
    bool has_new_owners = now->dynamic_assemblies >= earlier->dynamic_assemblies + NEW_ASSEMBLIES ||
                          now->threads >= earlier->threads + NEW_THREADS;
    struct leads leads = {
        .requests = findings_find(glimpsed, REQUEST_KINDS, SEVERITY_NOTE),
        .cpu = !exam->process.pid || cores_used(&exam->supply) >= BUSY_CORES ||
               findings_find(found, KIND(THROTTLED), SEVERITY_WARNING) ||
               (findings_find(glimpsed, KIND(SLOW_ENDPOINT), SEVERITY_NOTE) &&
                cores_wanted(&exam->supply) >= BUSY_CORES),
        .runtime_events = !rates->are_known || has_new_owners ||
                          rates->exceptions >= MANY_EXCEPTIONS ||
                          rates->lock_waits >= MANY_LOCK_WAITS ||
                          findings_find(found, KIND(CONTENTION), SEVERITY_NOTE) ||
                          findings_find(glimpsed, KIND(GC_PAUSES), SEVERITY_NOTE),
        .allocations = rates->allocated_bytes >= MUCH_ALLOCATION,
        .native_memory = native_bytes(now) >= native_bytes(earlier) + NATIVE_GROWTH,
    };

    /* The stacks have said it all, and a process in that state is to be spared. */
    if (findings_find(found, KIND(DEADLOCK) | KIND(STARVATION), SEVERITY_CRITICAL))
        return (struct leads){0};
    return leads;
}

static struct error *record_and_judge(struct examination *exam, const char *name, const char *what,
                                      struct recorder_settings *recorder, const char **path)
{
    struct checks *checks = &exam->diagnosis->checks;

    *path = NULL;
    if (!examination_goes_on(exam))
        return NULL;
    if (recorder->live.duration < SHORTEST_TRACE)
        return checks_add_gap(checks, exam->topic,
                              "There was no time to record %s. Allow more with %s.", what,
                              reword("a longer duration"));
    notify(exam->outer, NOTICE_INFO, "Recording %s for %s.", what,
           human_duration(recorder->live.duration).text);
    TRY(examination_survive(exam, examination_record(exam, name, recorder, path)));
    if (!*path)
        return NULL;
    return examination_judge_files(exam, &(struct words){{*path}, 1}, &exam->diagnosis->findings);
}

/* A fifth of the whole is kept for the ends of the recordings, their analysis and the page. */
static int64_t time_for_trace(const struct examination *exam, int traces)
{
    int64_t whole = exam->settings->duration;
    int64_t spare = examination_time_left(exam) - whole / 5 - COST_OF_JUDGING * exam->heap_time;
    int64_t time = MAX((spare - exam->reserve) / traces, MIN(spare, whole / 6));

    time = MIN(time, whole * 2 / 5);
    return time - time % (SECOND / 10);
}

static struct error *follow_time(struct examination *exam, const struct leads *leads, int traces,
                                 bool *has_requests)
{
    struct recorder_settings recorder = {
        {.profiles = {{leads->requests ? "requests" : "dotnet-common"}, 1},
         .duration = time_for_trace(exam, traces)},
        .kernel.cpu = leads->cpu,
        .events = {{"Contention*"}, !leads->requests},
    };
    const char *what = leads->requests ? "the requests in detail"
                       : leads->cpu    ? "samples of the CPU"
                                       : "exceptions, locks and loading";
    const char *path;

    exam->topic = leads->requests ? TOPIC_REQUESTS : leads->cpu ? TOPIC_CPU : TOPIC_EXCEPTIONS;
    TRY(record_and_judge(exam, TRACE_FILE, what, &recorder, &path));
    *has_requests = path && leads->requests;
    exam->trace = path ?: exam->trace;
    return NULL;
}

/* It has a recording to itself, since writing other events takes memory of both kinds. */
static struct error *follow_memory(struct examination *exam, const struct leads *leads)
{
    bool is_native = leads->native_memory &&
                     (!leads->allocations || findings_find(&exam->diagnosis->findings,
                                                           KIND(NATIVE_LEAK), SEVERITY_WARNING));
    struct recorder_settings recorder = {
        {.duration = time_for_trace(exam, 1)},
        .sampling = {.is_asked_for = true, .samples_malloc = is_native}};
    const char *path;

    exam->topic = is_native ? TOPIC_MEMORY : TOPIC_GC;
    return record_and_judge(exam, SAMPLES_FILE, is_native ? "samples of malloc" : "allocations",
                            &recorder, &path);
}

/* One outlier in each recording, for a call that other requests do not make, is no chance. */
static void confirm_outliers(struct findings *findings, const struct findings *glimpsed)
{
    const struct finding *glimpse = findings_find(glimpsed, KIND(OUTLIERS), SEVERITY_NOTE);

    vec_for_each (finding, &findings->all) {
        if (glimpse && glimpse->is_wait && finding->kind == FINDING_OUTLIERS && finding->is_wait)
            finding->severity = SEVERITY_WARNING;
    }
}

static bool is_no_chance(const struct finding *finding)
{
    return finding->is_wait || (FINDING_BIT(finding->kind) &
                                (KIND(N_PLUS_ONE) | KIND(SLOW_DEPENDENCY) | KIND(EXCEPTIONS)));
}

/* The watch could name no code. A slowness that a closer look has not found again was passing. */
static struct error *keep_glimpses(struct findings *findings, const struct findings *glimpsed,
                                   bool has_requests)
{
    CLEANUP(findings_deinit) struct findings kept = {0};

    confirm_outliers(findings, glimpsed);
    vec_for_each (glimpse, &glimpsed->all) {
        struct finding copy = *glimpse;
        uint64_t kind = FINDING_BIT(copy.kind);
        if (has_requests && (kind & REQUEST_KINDS) && !is_no_chance(&copy))
            copy.severity = SEVERITY_NOTE;
        if (!findings_find(findings, kind, copy.severity))
            TRY(findings_append(&kept, &copy));
    }
    vec_for_each (finding, &kept.all)
        TRY(findings_add(findings, finding, "%s", finding->summary));
    return NULL;
}

static struct error *take_if_possible(struct examination *exam, const struct step *step)
{
    if (!examination_goes_on(exam))
        return NULL;
    if (examination_time_left(exam) > 0)
        return examination_take(exam, step, NULL);
    return checks_add_gap(&exam->diagnosis->checks, step->topic,
                          "There was no time left for a reading. Allow more with %s.",
                          reword("a longer duration"));
}

static struct error *follow_leads(struct examination *exam, const struct rates *rates,
                                  const struct findings *glimpsed)
{
    struct leads leads = find_leads(exam, rates, glimpsed);
    bool follows_memory = leads.allocations || leads.native_memory, has_requests = false;

    if (leads.requests || leads.cpu || leads.runtime_events)
        TRY(follow_time(exam, &leads, 1 + follows_memory, &has_requests));
    TRY(follows_memory ? follow_memory(exam, &leads) : NULL);
    return keep_glimpses(&exam->diagnosis->findings, glimpsed, has_requests);
}

/* That a heap does not grow says something only if the process has worked meanwhile. */
static bool wants_second_heap(const struct examination *exam, const struct rates *rates)
{
    return exam->heaps.count > 0 && is_working(rates) &&
           examination_time_left(exam) >
               exam->reserve + (1 + 2 * COST_OF_JUDGING) * exam->heap_time;
}

/* With nothing found so far, the time is best spent on letting a slow leak show. */
static void let_heap_grow(struct examination *exam)
{
    int64_t kept = exam->settings->duration / 3 + (1 + 2 * COST_OF_JUDGING) * exam->heap_time;

    if (findings_find(&exam->diagnosis->findings, ALL_FINDINGS, SEVERITY_WARNING) ||
        !examination_goes_on(exam) || examination_time_left(exam) < kept + SECOND)
        return;
    notify(exam->outer, NOTICE_INFO, "Waiting %s to see whether the heap grows.",
           human_duration(examination_time_left(exam) - kept).text);
    while (examination_goes_on(exam) && examination_time_left(exam) > kept)
        sleep_for(SECOND / 10);
}

/*
 * The reading of memory shows how fast a process can be read here. On a machine that is short of
 * CPU there may be time for only one snapshot, which must not keep the recordings waiting.
 */
static struct error *examine_process(struct examination *exam)
{
    CLEANUP(findings_deinit) struct findings glimpsed = {0};
    struct rates rates = {0};
    int64_t start = clock_monotonic();

    TRY(take_if_possible(exam, &memory_step));
    int64_t snapshot_time = COST_OF_SNAPSHOT * (clock_monotonic() - start);
    bool is_slow = snapshot_time > exam->settings->duration / 12;
    exam->reserve = is_slow ? snapshot_time : 0;

    TRY(is_slow ? NULL : take_if_possible(exam, &heap_step));
    TRY(examination_goes_on(exam) ? watch(exam, &rates, &glimpsed) : NULL);
    TRY(take_if_possible(exam, &memory_step));
    TRY(examination_judge_memory(exam));
    TRY(is_slow ? NULL : take_if_possible(exam, &stacks_step));
    TRY(follow_leads(exam, &rates, &glimpsed));
    /* Without its stacks a hang has no culprit, so these are taken even after the deadline. */
    if (is_slow && examination_goes_on(exam))
        TRY(examination_take(exam, &stacks_and_heap_step, NULL));
    if (wants_second_heap(exam, &rates)) {
        let_heap_grow(exam);
        TRY(take_if_possible(exam, &heap_step));
    }
    return checks_add_gap(&exam->diagnosis->checks, TOPIC_STARTUP,
                          "It had started already. For that: clrlens diagnose %s",
                          reword("a program that it launches"));
}

struct launch_watch {
    struct examination *exam;
    bool has_begun;
    uint64_t next_heap_size;
};

static struct error *look_at_command(void *context, struct live *live)
{
    struct launch_watch *watch = context;
    struct examination *exam = watch->exam;

    if (!TAKE_AND_RESET(watch->has_begun, true))
        note_process(exam, live_target(live));
    if (!process_refresh(&exam->process))
        return NULL;
    if (examination_time_left(exam) <= exam->settings->duration / 3) {
        TRY(judge_supply(exam));
        TRY(examination_take(exam, &memory_step, live));
        TRY(examination_take(exam, &stacks_and_heap_step, live));
        live_stop(live);
    } else if (exam->process.private_bytes >= watch->next_heap_size) {
        watch->next_heap_size =
            (uint64_t)((double)exam->process.private_bytes * GROWTH_BETWEEN_HEAPS);
        TRY(examination_take(exam, &heap_step, live));
    }
    return NULL;
}

static struct error *examine_command(struct examination *exam)
{
    struct launch_watch watch = {exam, .next_heap_size = FIRST_GROWN_SIZE};
    struct recorder_settings recorder = {
        {.profiles = {{"requests"}, 1}, .duration = exam->settings->duration},
        .meanwhile = look_at_command,
        .context = &watch};

    notify(exam->outer, NOTICE_INFO, "Running %s, and recording it for %s at most.",
           exam->caller.command[0], human_duration(exam->settings->duration * 2 / 3).text);
    exam->topic = TOPIC_STARTUP;
    struct error *error = examination_record(exam, TRACE_FILE, &recorder, &exam->trace);
    if (!exam->trace)
        return error;
    TRY(examination_survive(exam, error));
    TRY(examination_judge_memory(exam));
    TRY(examination_judge_files(exam, &(struct words){{exam->trace}, 1},
                                &exam->diagnosis->findings));
    if (checks_mention(&exam->diagnosis->checks, TOPIC_STARTUP))
        return NULL;
    return checks_add_gap(&exam->diagnosis->checks, TOPIC_STARTUP,
                          "No host, such as ASP.NET Core's, was seen to get ready.");
}

static struct error *judge_heaps(struct examination *exam)
{
    exam->topic = TOPIC_HEAP;
    if (exam->heaps.count == 0)
        return NULL;
    return examination_judge_files(exam, &exam->heaps, &exam->diagnosis->findings);
}

static struct error *explain_the_rest(struct examination *exam)
{
    struct checks *checks = &exam->diagnosis->checks;
    bool has_ended = !examination_goes_on(exam);

    /* Each step has told of the death in its own words. */
    if (has_ended && findings_find(&exam->diagnosis->findings, KIND(CRASH) | KIND(OUT_OF_MEMORY),
                                   SEVERITY_CRITICAL))
        checks_drop_gaps(checks);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!checks_mention(checks, topic))
            TRY(checks_add_gap(checks, topic, "%s",
                               exam->is_interrupted ? "The diagnosis was interrupted before that."
                               : has_ended          ? "The process had ended before that."
                                                    : "No capture has told of that."));
    }
    return NULL;
}

static void name_process(struct examination *exam)
{
    vec_for_each (finding, &exam->diagnosis->findings.all) {
        const char *input = finding->next.input ?: "TARGET";
        if (strcmp(input, "TARGET") == 0 || strcmp(input, reword("on the process")) == 0)
            finding->next.input = arena_string(&exam->diagnosis->findings.texts, exam->input);
    }
}

static struct error *conclude(struct examination *exam)
{
    notify(exam->outer, NOTICE_PROGRESS, "Analysing");
    TRY(judge_heaps(exam));
    TRY(excuse_streams(&exam->diagnosis->findings, &exam->state));
    TRY(excuse_nursery(&exam->diagnosis->findings, exam->allocation_rate));
    TRY(rank_findings(&exam->diagnosis->findings));
    name_process(exam);
    TRY(explain_the_rest(exam));
    notify_error(exam->outer, saved_folder_write(exam->folder, exam->diagnosis));

    notify(exam->outer, NOTICE_PROGRESS, "Writing the page");
    notify_error(exam->outer, error_context(examination_write_page(exam), "there is no page"));
    notify(exam->outer, NOTICE_PROGRESS, "%s", "");
    return NULL;
}

struct error *diagnose_target(const struct examination_settings *settings, struct caller *caller,
                              struct diagnosis *diagnosis, struct saved_folder *folder)
{
    CLEANUP(examination_deinit) struct examination exam;

    examination_init(&exam, settings, caller, diagnosis, folder);
    TRY(caller->command ? NULL : meet_process(&exam));
    TRY(saved_folder_create(folder, settings->output));

    struct error *error = caller->command ? examine_command(&exam) : examine_process(&exam);
    caller->command_exit_code = exam.caller.command_exit_code;
    if (error)
        rmdir(folder->path);
    return error ?: conclude(&exam);
}
