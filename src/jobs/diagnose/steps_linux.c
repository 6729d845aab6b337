#include "jobs/diagnose/steps.h"

#include <ctype.h>
#include <stdio.h>

#include "analysis/footprint/verdicts.h"
#include "analysis/viewer/process_summary.h"
#include "analysis/viewer/section.h"
#include "base/clock.h"
#include "base/wording.h"
#include "capture/process/program.h"
#include "capture/process/resident.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/capture_findings.h"
#include "jobs/footprint.h"
#include "jobs/live_snapshot.h"
#include "jobs/stacks.h"
#include "jobs/view.h"

#define TRACE_BUFFER (64 * MB)

#define STACKS_ADVICE "'clrlens stacks' can stop the process instead, for about a second."
#define HEAP_ADVICE                                                                                \
    "Without a snapshot, 'clrlens heap collect' walks the heap, with a longer pause."

/* For a heap of small objects. */
#define READING_PER_MB (3 * MILLISECOND / 2)

/* How many times the taking of a heap it costs to put it into the page. */
enum {
    COST_OF_VIEWING = 3
};

static struct error *add_gap(struct examination *exam, const char *clause, const char *hint)
{
    size_t length = strlen(clause);

    if (length == 0)
        return NULL;
    return checks_add_gap(&exam->diagnosis->checks, exam->topic, "%c%s%s%s%s",
                          toupper((unsigned char)*clause), clause + 1,
                          clause[length - 1] == '.' ? "" : ".", hint ? " " : "", hint ?: "");
}

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    struct examination *exam = CONTAINER_OF(observer, struct examination, observer);

    notify(exam->outer, kind == NOTICE_PROGRESS ? kind : NOTICE_DETAIL, "%s", text);
    if (kind == NOTICE_WARNING)
        error_destroy(add_gap(exam, text, NULL));
}

void examination_init(struct examination *exam, const struct examination_settings *settings,
                      struct caller *caller, struct diagnosis *diagnosis,
                      struct saved_folder *folder)
{
    *exam = (struct examination){
        settings,
        diagnosis,
        folder,
        caller->observer,
        observer_follow(caller->observer, on_notice),
        *caller,
        {.live.target = settings->target,
         .symbols = settings->reading.symbols,
         .pauses = &exam->pauses},
        .deadline = deadline_after(settings->duration),
        .state.frames.has_source_names = true,
    };
    exam->caller.observer = &exam->observer;
    snprintf(exam->input, sizeof(exam->input), "%s", reword("on the process"));
    if (!caller->command && !settings->target.port)
        exam->capture.live.target.timeout = settings->target.timeout ?: settings->duration / 3;
}

void examination_deinit(struct examination *exam)
{
    footprint_deinit(&exam->footprint);
    process_state_deinit(&exam->state);
}

int64_t examination_time_left(const struct examination *exam)
{
    return exam->deadline - clock_monotonic();
}

bool examination_goes_on(struct examination *exam)
{
    exam->is_interrupted |= observer_cancelled(exam->outer);
    observer_resume(exam->outer);
    return !exam->is_interrupted && (!exam->process.pid || process_refresh(&exam->process));
}

struct error *examination_survive(struct examination *exam, struct error *outcome)
{
    CLEANUP(error_cleanup) struct error *error = outcome;

    return error && error->kind != ERROR_CANCELLED ? add_gap(exam, error->message, NULL) : NULL;
}

static struct error *take_memory(struct examination *exam, struct live *live)
{
    CLEANUP(footprint_deinit) struct footprint earlier = {0};
    CLEANUP(footprint_deinit) struct footprint now = {0};

    TRY(footprint_capture(&exam->capture, live, 0, &now));
    earlier = exam->footprint;
    exam->footprint = TAKE_AND_RESET(now, (struct footprint){0});
    if (!TAKE_AND_RESET(exam->has_footprint, true) ||
        earlier.has_runtime != exam->footprint.has_runtime)
        return NULL;
    return footprint_set_earlier(&exam->footprint, &earlier, exam->supply.time);
}

const struct step memory_step = {TOPIC_MEMORY, .take = take_memory};

/* Refuses to read every object if that may take more than a third of the time that is left. */
static struct error *check_time_for_heap(const struct examination *exam, const char *what)
{
    const struct footprint *footprint = &exam->footprint;
    uint64_t bytes = footprint->has_runtime
                         ? footprint->now.bytes[MEMORY_GC_USED] - footprint->now.young_objects
                         : exam->process.private_bytes;

    if ((int64_t)(bytes / MB) * READING_PER_MB <= MAX(examination_time_left(exam) / 3, SECOND / 4))
        return NULL;
    return error_refused("there was no time to read %s in a heap of %s. Allow more with %s", what,
                         human_bytes(bytes).text, reword("a longer duration"));
}

/* Makes a gap of a refusal, and says which command does not mind a longer pause. */
static struct error *advise(struct examination *exam, struct error *outcome, const char *advice)
{
    CLEANUP(error_cleanup) struct error *error = outcome;

    if (!error_is(error, ERROR_REFUSED) && !error_is(error, ERROR_TIMEOUT))
        return TAKE(error);
    return add_gap(exam, error->message, advice);
}

static struct error *read_stacks(struct examination *exam, const struct snapshot_input *snapshot)
{
    struct error *lack_of_time = check_time_for_heap(exam, "the async methods");
    enum state_extent extent = lack_of_time ? THREADS_ONLY : WITH_ASYNC;

    TRY(examination_survive(exam, lack_of_time));
    TRY(stacks_read(snapshot, extent, &exam->state));
    exam->has_state = true;
    return judge_state(&exam->state, exam->input, &exam->diagnosis->findings,
                       &exam->diagnosis->checks);
}

static struct error *save_heap(struct examination *exam, const struct heap_graph *graph)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    const char *path, *earlier;

    TRY_ALLOC(path = saved_folder_file(exam->folder, HEAP_FILE));
    TRY_ALLOC(earlier = saved_folder_file(exam->folder, EARLIER_HEAP_FILE));
    TRY(outfile_init_own(&file, path));
    TRY(gcdump_write(graph, &exam->observer, &file));
    TRY(outfile_flush(&file));
    /* A launched command's growth since its start-up is no sign of a leak. */
    bool has_earlier = exam->heaps.count > 0 && !exam->caller.command && rename(path, earlier) == 0;
    exam->heaps = has_earlier ? (struct words){{earlier}, 1} : (struct words){0};
    TRY(outfile_publish(&file));
    exam->heaps.items[exam->heaps.count++] = path;
    return NULL;
}

static struct error *read_heap(struct examination *exam, struct snapshot_input *snapshot)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    int64_t start = clock_monotonic();

    TRY(check_time_for_heap(exam, "the objects"));
    TRY(snapshot_input_graph(snapshot, RELEASE_HEAP, &graph));
    process_divide_resident(exam->process.pid, &graph);
    TRY(save_heap(exam, &graph));
    exam->heap_time = clock_monotonic() - start;
    return NULL;
}

/* One fork serves both, and the heap is then read sooner, since its types are known. */
static struct error *take_snapshot(struct examination *exam, struct live *live, bool wants_stacks,
                                   bool wants_heap)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input snapshot = {0};
    struct error *error = live_snapshot_open(&exam->capture, live_target(live), &snapshot);

    if (error && wants_stacks && wants_heap && error->kind == ERROR_REFUSED)
        error_destroy(checks_add_gap(&exam->diagnosis->checks, TOPIC_HEAP, HEAP_ADVICE));
    if (error)
        return advise(exam, error, wants_stacks ? STACKS_ADVICE : HEAP_ADVICE);
    TRY(wants_stacks ? examination_survive(exam, read_stacks(exam, &snapshot)) : NULL);
    exam->topic = TOPIC_HEAP;
    return wants_heap ? read_heap(exam, &snapshot) : NULL;
}

static struct error *take_stacks(struct examination *exam, struct live *live)
{
    return take_snapshot(exam, live, true, false);
}

static struct error *take_heap(struct examination *exam, struct live *live)
{
    return check_time_for_heap(exam, "the objects") ?: take_snapshot(exam, live, false, true);
}

static struct error *take_both(struct examination *exam, struct live *live)
{
    return take_snapshot(exam, live, true, true);
}

const struct step stacks_step = {TOPIC_THREADS, "Taking the stacks", take_stacks};
const struct step heap_step = {TOPIC_HEAP, "Taking the heap", take_heap};
const struct step stacks_and_heap_step = {TOPIC_THREADS, "Taking the stacks and the heap",
                                          take_both};

/* A runtime that waits for one of its threads spins, so its use of CPU is no sign of progress. */
static struct error *take_in_time(struct examination *exam, const struct step *step,
                                  struct live *live)
{
    struct ipc_client *client = live_target(live);

    client->is_timeout_strict = true;
    struct error *error = step->take(exam, live);
    client->is_timeout_strict = false;
    return error;
}

static struct error *connect_and_take(struct examination *exam, const struct step *step)
{
    CLEANUP(live_cleanup) struct live *live = NULL;

    TRY(heap_connect(&live, &exam->capture, &exam->caller));
    TRY(heap_await_moment(&exam->capture, live));
    return heap_conclude(live, take_in_time(exam, step, live));
}

struct error *examination_take(struct examination *exam, const struct step *step, struct live *live)
{
    enum topic interrupted_topic = TAKE_AND_RESET(exam->topic, step->topic);

    if (step->doing)
        notify(exam->outer, live ? NOTICE_DETAIL : NOTICE_INFO, "%s.", step->doing);
    exam->pauses.left = exam->settings->longest_pause;
    TRY(examination_survive(exam,
                            live ? take_in_time(exam, step, live) : connect_and_take(exam, step)));
    exam->topic = interrupted_topic;
    return NULL;
}

struct error *examination_record(struct examination *exam, const char *name,
                                 struct recorder_settings *recorder, const char **path)
{
    CLEANUP(recording_outcome_deinit) struct recording_outcome outcome = {0};

    TRY_ALLOC(recorder->output = saved_folder_file(exam->folder, name));
    recorder->live.target = exam->capture.live.target;
    recorder->live.buffer_bytes = TRACE_BUFFER;
    recorder->sampling.dac = exam->capture.symbols.dac;
    recorder->needs_stdout = recorder->allows_silence = true;
    struct error *error = record_target(recorder, &exam->caller, &outcome);
    *path = outcome.path ? recorder->output : NULL;
    return error;
}

struct error *examination_judge_files(struct examination *exam, const struct words *paths,
                                      struct findings *findings)
{
    examination_goes_on(exam);
    return examination_survive(exam,
                               judge_captures(paths, &exam->settings->reading, &exam->observer,
                                              findings, &exam->diagnosis->checks));
}

struct error *examination_judge_memory(struct examination *exam)
{
    struct diagnosis *diagnosis = exam->diagnosis;

    if (!exam->has_footprint)
        return NULL;
    return judge_memory(&exam->footprint, exam->input, &diagnosis->findings, &diagnosis->checks);
}

static struct error *write_tables(void *context, struct table *page)
{
    struct examination *exam = context;
    CLEANUP(section_deinit) struct section section;
    CLEANUP(arena_deinit) struct arena texts = {0};
    struct program program = {0};

    section_init(&section, "diagnosis", page);
    TRY(diagnosis_write(exam->diagnosis, &section.rows));
    TRY(checks_write(&exam->diagnosis->checks, &exam->diagnosis->findings, &section.rows));
    if (exam->has_state)
        TRY(state_summary_write(&exam->state, exam->input, false, page));
    if (exam->has_footprint)
        TRY(footprint_summary_write(&exam->footprint, exam->input, page));
    if (exam->process.pid)
        error_destroy(program_describe(&exam->process, &texts, &program));
    return process_origin_write(&(struct process_origin){exam->input, program.name,
                                                         (uint32_t)exam->process.pid, clock_utc()},
                                page);
}

struct error *examination_write_page(struct examination *exam)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    struct observer silent = observer_follow(exam->outer, NULL);
    int64_t left = examination_time_left(exam);
    bool has_heaps = COST_OF_VIEWING * exam->heap_time * (int64_t)exam->heaps.count <= left;
    struct words paths = has_heaps ? exam->heaps : (struct words){0};
    const char *path;

    if (!has_heaps || left <= 0)
        notify(exam->outer, NOTICE_INFO,
               "There was no time to put every capture into the page. 'clrlens view' does that.");
    if (exam->trace && left > 0)
        paths.items[paths.count++] = exam->trace;
    TRY_ALLOC(path = saved_folder_file(exam->folder, PAGE_FILE));
    TRY(outfile_init_own(&file, path));
    return view_write(&(struct view_request){&paths, &exam->settings->reading,
                                             .write_more = write_tables, .context = exam},
                      &file, &silent);
}
