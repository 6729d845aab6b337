#include "jobs/capture_findings.h"

#include "analysis/footprint/verdicts.h"
#include "analysis/hangs/verdicts.h"
#include "analysis/heap/growth.h"
#include "analysis/heap/http_clients.h"
#include "analysis/heap/resident.h"
#include "analysis/heap/suspects_findings.h"
#include "analysis/reports/highlights.h"
#include "jobs/heap_input.h"
#include "jobs/stacks.h"
#include "snapshot/footprint/measure.h"

#define NOTABLE_GROWTH MB

/* A heap, which is read as soon as it is met, since a pipe cannot be opened again. */
struct named_heap {
    const char *path; /* NULL if there is none */
    struct rooted_heap *heap;
};

struct judgement {
    const struct trace_settings *settings;
    struct observer *observer;
    struct findings *findings;
    struct checks *checks;
    struct named_heap last;
    struct named_heap earlier;
};

static void named_heap_deinit(struct named_heap *named)
{
    if (named->heap)
        rooted_heap_deinit(named->heap);
    free(TAKE(named->heap));
    named->path = NULL;
}

static void judgement_deinit(struct judgement *judgement)
{
    named_heap_deinit(&judgement->last);
    named_heap_deinit(&judgement->earlier);
}

/* One file may blame a method for several things of one kind, so only earlier ones are compared. */
static bool is_said(const struct findings *findings, const struct finding *finding,
                    const char *path)
{
    vec_for_each (other, &findings->all) {
        if (other->kind != finding->kind || other->severity < finding->severity)
            continue;
        bool is_of_file = other->next.input && strcmp(other->next.input, path) == 0;
        if (strcmp(other->summary, finding->summary) == 0 ||
            (!is_of_file && other->culprit && finding->culprit &&
             strcmp(other->culprit, finding->culprit) == 0))
            return true;
    }
    return false;
}

static struct error *adopt(struct findings *findings, const struct findings *found,
                           const char *path)
{
    vec_for_each (finding, &found->all) {
        struct finding copy = *finding;
        copy.next.input = copy.next.input ?: path;
        if (!is_said(findings, finding, path))
            TRY(findings_add(findings, &copy, "%s", copy.summary));
    }
    return NULL;
}

static struct error *note_report(const struct report *report, enum topic topic,
                                 struct checks *checks)
{
    if (!report_is_empty(report))
        return checks_add_done(checks, topic, "%s", buffer_string(&report->summary));
    if (report_coverage(report) != COVERAGE_ON || checks_mention(checks, topic))
        return NULL;
    if (topic == TOPIC_REQUESTS)
        return checks_add_gap(checks, topic, "No request to ASP.NET Core began meanwhile.");
    return checks_add_done(checks, topic, "There were no %s.", report->kind->events);
}

static struct error *note_reports(const struct highlights *highlights, struct checks *checks)
{
    static const struct report_kind *const kinds[TOPIC_COUNT] = {
        [TOPIC_REQUESTS] = &requests_report,
        [TOPIC_CPU] = &cpu_report,
        [TOPIC_GC] = &gc_report,
        [TOPIC_LOCKS] = &contention_report,
        [TOPIC_EXCEPTIONS] = &exceptions_report,
        [TOPIC_STARTUP] = &startup_report,
    };

    vec_for_each (report, &highlights->reports) {
        for (enum topic topic = 0; checks && topic < TOPIC_COUNT; topic++) {
            if (kinds[topic] && kinds[topic] == (*report)->kind)
                TRY(note_report(*report, topic, checks));
        }
    }
    return NULL;
}

/* Traces are judged one by one, or the rates of a short one would be spread over a long one. */
static struct error *judge_trace(struct judgement *judgement, struct trace_input *input,
                                 const char *path)
{
    CLEANUP(highlights_deinit) struct highlights highlights = {0};

    TRY(trace_input_begin(input));
    TRY(highlights_init(&highlights, &input->trace));
    TRY(trace_input_read(input));
    TRY(highlights_conclude(&highlights));
    TRY(note_reports(&highlights, judgement->checks));
    return adopt(judgement->findings, &highlights.findings, path);
}

struct error *judge_state(const struct process_state *state, const char *input,
                          struct findings *findings, struct checks *checks)
{
    CLEANUP(findings_deinit) struct findings found = {0};
    struct pool_workers workers = count_pool_workers(state);

    TRY(judge_process_state(state, &found));
    vec_for_each (finding, &found.all) {
        if (!finding->next.command)
            finding->next = (struct next_step){"stacks", finding->kind == FINDING_STUCK_AWAIT
                                                             ? reword("with async methods")
                                                             : NULL};
    }
    if (state->why_incomplete)
        TRY(checks_add_gap(checks, TOPIC_THREADS, "Some may be missing: %s.",
                           state->why_incomplete));
    TRY(checks_add_done(checks, TOPIC_THREADS,
                        "None of its %s threads is in a deadlock. %s of the pool's %s workers were "
                        "busy, and %s work item%s queued.",
                        human_count(state->threads.count).text, human_count(workers.busy).text,
                        human_count(workers.all).text, human_count(state->queued_work).text,
                        state->queued_work == 1 ? " was" : "s were"));
    return adopt(findings, &found, input);
}

/* A few seconds without growth do not show that a large owner is harmless, so its size counts. */
struct error *judge_memory(const struct footprint *footprint, const char *input,
                           struct findings *findings, struct checks *checks)
{
    CLEANUP(findings_deinit) struct findings found = {0};
    CLEANUP(findings_deinit) struct findings by_size = {0};
    struct footprint at_once = *footprint;
    const struct footprint_totals *now = &footprint->now;

    at_once.interval = 0;
    TRY(judge_footprint(footprint, &found) ?: judge_footprint(&at_once, &by_size));
    vec_for_each (finding, &found.all) {
        if (findings_find(&by_size, FINDING_BIT(finding->kind), SEVERITY_WARNING))
            finding->severity = MAX(finding->severity, SEVERITY_WARNING);
        if (!finding->next.command)
            finding->next.command = "memory";
    }
    TRY(checks_add_done(checks, TOPIC_MEMORY,
                        "%s is resident, of which the GC has %s and malloc %s.",
                        human_bytes(footprint_resident(now)).text,
                        human_bytes(now->bytes[MEMORY_GC_USED] + now->bytes[MEMORY_GC_FREE]).text,
                        human_bytes(now->bytes[MEMORY_MALLOC]).text));
    return adopt(findings, &found, input);
}

/* A small core has the threads and little else. */
static struct error *judge_core(struct judgement *judgement, struct data_file *file,
                                struct heap_graph *graph)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input core = {0};
    CLEANUP(process_state_deinit) struct process_state state = {.frames.has_source_names = true};
    CLEANUP(footprint_deinit) struct footprint footprint = {0};
    struct observer *observer = judgement->observer;

    TRY(snapshot_input_open_core(&core, file, &judgement->settings->symbols, observer));
    TRY(stacks_read(&core, WITH_ASYNC, &state));
    TRY(judge_state(&state, file->path, judgement->findings, judgement->checks));

    CLEANUP(error_cleanup) struct error *error = footprint_measure_core(core.snapshot, &footprint);
    TRY(error ? checks_add_gap(judgement->checks, TOPIC_MEMORY, "The core does not tell: %s.",
                               error->message)
              : judge_memory(&footprint, file->path, judgement->findings, judgement->checks));
    error_destroy(error);
    error = heap_read_contents(&core, graph);
    if (!error || error->kind == ERROR_CANCELLED)
        return TAKE(error);
    heap_graph_deinit(graph);
    return checks_add_gap(judgement->checks, TOPIC_HEAP, "The core does not tell: %s.",
                          error->message);
}

static struct error *read_dump(struct judgement *judgement, struct data_file *file)
{
    CLEANUP(named_heap_deinit) struct named_heap named = {file->path};

    named_heap_deinit(&judgement->earlier);
    TRY_ALLOC(named.heap = calloc(1, sizeof(*named.heap)));
    struct heap_graph *graph = &named.heap->graph;
    TRY(file->format == FILE_CORE
            ? judge_core(judgement, file, graph)
            : heap_read(file, ANY_PID, &judgement->settings->symbols, judgement->observer, graph));
    if (graph->bytes == 0)
        return NULL;
    TRY(rooted_heap_find_roots(named.heap, judgement->observer));
    judgement->earlier = judgement->last;
    judgement->last = TAKE_AND_RESET(named, (struct named_heap){0});
    return NULL;
}

static struct error *judge_file(struct judgement *judgement, const char *path)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    const struct words paths = {{path}, 1};

    TRY(trace_input_init(&input, judgement->settings, TRACE_STACKS, judgement->observer));
    trace_input_address_people(&input);
    TRY(trace_input_identify(&input, &paths, READ_ONCE));
    TRY(trace_files_set_dumps_aside(&input.files));
    return input.files.dump_count > 0 ? read_dump(judgement, input.files.dumps)
                                      : judge_trace(judgement, &input, path);
}

static struct error *judge_growth(struct judgement *judgement)
{
    CLEANUP(heap_growth_deinit) struct heap_growth growth = {0};
    const struct rooted_heap *heap = judgement->last.heap, *earlier = judgement->earlier.heap;

    if (excess(heap->graph.bytes, earlier->graph.bytes) < NOTABLE_GROWTH)
        return NULL;
    TRY(heap_growth_init(&growth, &earlier->roots, &heap->roots));
    const struct type_growth *most = growth.types.items;
    if (growth.types.count == 0)
        return NULL;
    return findings_add(
        judgement->findings,
        &(struct finding){FINDING_MANAGED_LEAK, SEVERITY_NOTE, .evidence = most->owner_path.steps,
                          .next = {"heap diff", judgement->last.path, judgement->earlier.path},
                          .weight = (double)most->bytes_delta},
        "The live heap has grown from %s to %s since %s. %s grew most, by %s.",
        human_bytes(earlier->graph.bytes).text, human_bytes(heap->graph.bytes).text,
        judgement->earlier.path, most->type, human_bytes((uint64_t)most->bytes_delta).text);
}

/* Such as that the heap has grown, and may hold garbage or a leak. The heap itself answers that. */
static bool only_wonders_about_heap(const struct finding *finding, const void *context)
{
    (void)context;
    return finding->kind == FINDING_MANAGED_LEAK && !finding->culprit && finding->weight == 0;
}

/* A heap only knows how much is outside it, where the owners of memory say what that is. */
static bool is_known_better(const struct finding *finding, const void *context)
{
    const struct judgement *judgement = context;

    if (finding->kind == FINDING_GC_COMMITTED)
        return findings_find(judgement->findings, KIND(GC_COMMITTED), finding->severity);
    return finding->kind == FINDING_NATIVE_LEAK && judgement->checks &&
           checks_have_done(judgement->checks, TOPIC_MEMORY);
}

static struct error *note_heap(const struct judgement *judgement)
{
    const struct heap_graph *graph = &judgement->last.heap->graph;
    const struct rooted_heap *earlier = judgement->earlier.heap;

    return checks_add_done(
        judgement->checks, TOPIC_HEAP, "%s objects are alive, and take %s.%s%s%s",
        human_count(heap_object_count(graph)).text, human_bytes(graph->bytes).text,
        earlier ? " In the earlier heap they took " : "",
        earlier ? human_bytes(earlier->graph.bytes).text : "", earlier ? "." : "");
}

static struct error *judge_heap(struct judgement *judgement)
{
    const struct rooted_heap *heap = judgement->last.heap, *earlier = judgement->earlier.heap;
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(suspects_deinit) struct suspects earlier_suspects = {0};
    CLEANUP(findings_deinit) struct findings found = {0};

    TRY(suspects_init(&suspects, &heap->roots, PATH_SHORT));
    if (earlier && suspects.found.count > 0) {
        TRY(suspects_init(&earlier_suspects, &earlier->roots, PATH_SHORT));
        suspects_compare(&suspects, &earlier_suspects);
    }
    TRY(suspects_add_findings(&suspects, &found));
    TRY(judge_http_clients(&heap->graph, earlier ? &earlier->graph : NULL, &found));
    findings_drop(&found, is_known_better, judgement);
    if (findings_find(judgement->findings, KIND(NATIVE_LEAK), SEVERITY_WARNING) ||
        findings_find(&found, KIND(NATIVE_LEAK), SEVERITY_WARNING))
        TRY(resident_add_holder(&heap->roots, &found));
    findings_drop(judgement->findings, only_wonders_about_heap, NULL);
    TRY(adopt(judgement->findings, &found, judgement->last.path));
    TRY(note_heap(judgement));
    return earlier ? judge_growth(judgement) : NULL;
}

struct error *judge_captures(const struct words *paths, const struct trace_settings *settings,
                             struct observer *observer, struct findings *findings,
                             struct checks *checks)
{
    CLEANUP(judgement_deinit) struct judgement judgement = {settings, observer, findings, checks};
    size_t failures = 0;

    for (size_t i = 0; i < paths->count + (judgement.last.path != NULL); i++) {
        struct error *error =
            i < paths->count ? judge_file(&judgement, paths->items[i]) : judge_heap(&judgement);
        if (error && (error->kind == ERROR_CANCELLED || ++failures == paths->count))
            return error;
        notify_error(observer, error);
    }
    return NULL;
}
