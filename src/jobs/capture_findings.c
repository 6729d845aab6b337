#include "jobs/capture_findings.h"

#include "analysis/heap/growth.h"
#include "analysis/heap/suspects_findings.h"
#include "analysis/reports/highlights.h"
#include "jobs/heap_input.h"

#define NOTABLE_GROWTH MB

struct judgement {
    const struct trace_settings *settings;
    struct observer *observer;
    struct findings *findings;
    const char *heap; /* the paths of the last two; each may be NULL */
    const char *earlier_heap;
};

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

static struct error *adopt(struct judgement *judgement, const struct findings *found,
                           const char *path)
{
    vec_for_each (finding, &found->all) {
        struct finding copy = *finding;
        copy.next.input = copy.next.input ?: path;
        if (!is_said(judgement->findings, finding, path))
            TRY(findings_add(judgement->findings, &copy, "%s", copy.summary));
    }
    return NULL;
}

/* Traces are judged one by one. Merged, the rates of a short one would be spread over a long one.
 */
static struct error *judge_trace(struct judgement *judgement, const char *path)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(highlights_deinit) struct highlights highlights = {0};
    const struct words paths = {{path}, 1};

    TRY(trace_input_init(&input, judgement->settings, TRACE_STACKS, judgement->observer));
    trace_input_address_people(&input);
    TRY(trace_input_open(&input, &paths));
    TRY(highlights_init(&highlights, &input.trace));
    TRY(trace_input_read(&input));
    TRY(highlights_conclude(&highlights));
    return adopt(judgement, &highlights.findings, path);
}

static struct error *judge_file(struct judgement *judgement, const char *path)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};

    TRY(data_file_open(&file, path, READ_ONCE));
    if (data_file_has_events(&file))
        return judge_trace(judgement, path);
    judgement->earlier_heap = TAKE_AND_RESET(judgement->heap, path);
    return NULL;
}

static struct error *load_heap(const struct judgement *judgement, const char *path,
                               struct rooted_heap *heap)
{
    TRY(heap_load_file(path, ANY_PID, &judgement->settings->symbols, judgement->observer,
                       &heap->graph));
    return rooted_heap_find_roots(heap, judgement->observer);
}

static struct error *judge_growth(struct judgement *judgement, const struct rooted_heap *heap)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap earlier = {0};
    CLEANUP(heap_growth_deinit) struct heap_growth growth = {0};

    TRY(load_heap(judgement, judgement->earlier_heap, &earlier));
    TRY(heap_growth_init(&growth, &earlier.roots, &heap->roots));
    const struct type_growth *most = growth.types.items;
    if (excess(heap->graph.bytes, earlier.graph.bytes) < NOTABLE_GROWTH || growth.types.count == 0)
        return NULL;
    return findings_add(
        judgement->findings,
        &(struct finding){FINDING_MANAGED_LEAK, SEVERITY_NOTE, .evidence = most->owner_path.steps,
                          .next = {"heap diff", judgement->heap, judgement->earlier_heap},
                          .weight = (double)most->bytes_delta},
        "The live heap has grown from %s to %s since %s. %s grew most, by %s.",
        human_bytes(earlier.graph.bytes).text, human_bytes(heap->graph.bytes).text,
        judgement->earlier_heap, most->type, human_bytes((uint64_t)most->bytes_delta).text);
}

/* Such as that the heap has grown, and may hold garbage or a leak. The heap itself answers that. */
static bool only_wonders_about_heap(const struct finding *finding, const void *context)
{
    (void)context;
    return finding->kind == FINDING_MANAGED_LEAK && finding->severity == SEVERITY_NOTE &&
           !finding->culprit;
}

static struct error *judge_heap(struct judgement *judgement)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(findings_deinit) struct findings found = {0};

    TRY(load_heap(judgement, judgement->heap, &heap));
    TRY(suspects_init(&suspects, &heap.roots, PATH_SHORT));
    TRY(suspects_add_findings(&suspects, &found));
    findings_drop(judgement->findings, only_wonders_about_heap, NULL);
    TRY(adopt(judgement, &found, judgement->heap));
    return judgement->earlier_heap ? judge_growth(judgement, &heap) : NULL;
}

struct error *judge_captures(const struct words *paths, const struct trace_settings *settings,
                             struct observer *observer, struct findings *findings)
{
    struct judgement judgement = {settings, observer, findings};
    size_t failures = 0;

    for (size_t i = 0; i < paths->count + (judgement.heap != NULL); i++) {
        struct error *error =
            i < paths->count ? judge_file(&judgement, paths->items[i]) : judge_heap(&judgement);
        if (error && (error->kind == ERROR_CANCELLED || ++failures == paths->count))
            return error;
        notify_error(observer, error);
    }
    return NULL;
}
