#include "jobs/diagnose/ranking.h"

#include "analysis/hangs/verdicts.h"
#include "base/units.h"

/* One capture may only see that there is such a trouble, and another where it comes from. */
#define JOINED_KINDS                                                                               \
    (KIND(OUT_OF_MEMORY) | KIND(CRASH) | KIND(STARVATION) | KIND(ASSEMBLY_LEAK) |                  \
     KIND(NATIVE_LEAK) | KIND(THREAD_LEAK) | KIND(GC_COMMITTED) | KIND(EXCEPTIONS))

/* Without a culprit, a note of these kinds is true of nearly every process. */
#define COMMONPLACE_KINDS                                                                          \
    (KIND(NATIVE_LEAK) | KIND(GC_COMMITTED) | KIND(MANAGED_LEAK) | KIND(CPU) | KIND(ALLOCATION) |  \
     KIND(CONTENTION) | KIND(FAILED_LOAD) | KIND(JIT))

#define SLOWNESS (KIND(SLOW_ENDPOINT) | KIND(OUTLIERS))
#define BACKLOG (SLOWNESS | KIND(STUCK_AWAIT) | KIND(THREAD_LEAK) | KIND(THREAD_CHURN))

#define LEAST_NOTABLE_HOLDER (4 * MB)
#define LEAST_FATAL_LEAK (16 * MB)

enum {
    NURSERY_SECONDS = 300 /* the processor's cache sets its size, which may be hundreds of MB */
};

/* What each kind brings about. No kind leads back to itself. */
static const struct {
    uint64_t anywhere;
    uint64_t at_its_culprit; /* or where no culprit is known */
} symptoms[FINDING_KIND_COUNT] = {
    [FINDING_DEADLOCK] = {BACKLOG | KIND(STARVATION) | KIND(CONTENTION)},
    [FINDING_STARVATION] = {BACKLOG | KIND(SLOW_DEPENDENCY)},
    [FINDING_BLOCKED_FINALIZER] = {KIND(MANAGED_LEAK) | KIND(NATIVE_LEAK)},
    [FINDING_ASSEMBLY_LEAK] = {.at_its_culprit = KIND(NATIVE_LEAK)},
    [FINDING_THREAD_LEAK] = {.at_its_culprit = KIND(NATIVE_LEAK)},
    [FINDING_MANAGED_LEAK] = {KIND(GC_PAUSES)},
    [FINDING_CONTENTION] = {.at_its_culprit = SLOWNESS | KIND(STARVATION)},
    [FINDING_CPU] = {KIND(THROTTLED), SLOWNESS | KIND(STARVATION)},
    [FINDING_THROTTLED] = {SLOWNESS | KIND(CONTENTION)},
    [FINDING_ALLOCATION] = {KIND(GC_PAUSES) | KIND(GC_COMMITTED), SLOWNESS},
    [FINDING_GC_PAUSES] = {.at_its_culprit = SLOWNESS},
    [FINDING_EXCEPTIONS] = {.at_its_culprit = SLOWNESS | KIND(CPU)},
};

static bool is_of(const struct finding *finding, uint64_t kinds)
{
    return kinds & FINDING_BIT(finding->kind);
}

static bool share_culprit(const struct finding *a, const struct finding *b)
{
    return a->culprit && b->culprit && strcmp(a->culprit, b->culprit) == 0;
}

static void remove_finding(struct findings *findings, struct finding *finding)
{
    memmove(finding, finding + 1, (size_t)(vec_last(&findings->all) - finding) * sizeof(*finding));
    findings->all.count--;
}

/* The worst of the others of its kind that says more; or NULL. */
static struct finding *find_fuller(struct findings *findings, const struct finding *finding)
{
    struct finding *earlier = NULL;

    vec_for_each (other, &findings->all) {
        if (other == finding || other->kind != finding->kind)
            continue;
        if (other->culprit &&
            (!finding->culprit || (other < finding && share_culprit(other, finding))))
            return other;
        if (!earlier && other < finding && !finding->culprit)
            earlier = other;
    }
    return earlier;
}

static struct error *absorb(struct findings *findings, struct finding *fuller,
                            const struct finding *finding)
{
    bool adds_size = fuller->culprit && !finding->culprit && finding->severity > fuller->severity;

    fuller->severity = MAX(fuller->severity, finding->severity);
    if (adds_size)
        TRY_ALLOC(fuller->summary =
                      arena_printf(&findings->texts, "%s %s", fuller->summary, finding->summary));
    return NULL;
}

static struct error *join(struct findings *findings)
{
    for (size_t i = findings->all.count; i-- > 0;) {
        struct finding *finding = &findings->all.items[i];
        struct finding *fuller =
            is_of(finding, JOINED_KINDS) ? find_fuller(findings, finding) : NULL;
        if (!fuller)
            continue;
        TRY(absorb(findings, fuller, finding));
        remove_finding(findings, finding);
    }
    return NULL;
}

/* The code that met the limit may only have been the last to ask. A suspect weighs its bytes. */
static struct error *blame_holder_of_memory(struct findings *findings)
{
    struct finding *lack = findings->all.items;
    const struct finding *leak = NULL;

    vec_for_each (finding, &findings->all) {
        if (finding->kind == FINDING_MANAGED_LEAK && (!leak || finding->weight > leak->weight))
            leak = finding;
    }
    if (!leak || lack->kind != FINDING_OUT_OF_MEMORY || !leak->culprit ||
        leak->weight < (double)LEAST_FATAL_LEAK)
        return NULL;
    lack->culprit = leak->culprit;
    TRY_ALLOC(lack->summary = arena_printf(
                  &findings->texts, "%s holds the most of the heap, %s. %s", leak->culprit,
                  human_bytes((uint64_t)leak->weight).text, lack->summary));
    lack->next = (struct next_step){"heap suspects", .input = leak->next.input};
    return NULL;
}

static bool tells_of_growth(const struct finding *finding)
{
    return finding->kind == FINDING_MANAGED_LEAK && !finding->is_guess && finding->weight > 0;
}

static bool is_growth_explained(const struct findings *findings)
{
    vec_for_each (finding, &findings->all) {
        if (tells_of_growth(finding) && finding->severity > SEVERITY_NOTE)
            return true;
    }
    return false;
}

/* A little growth may be all that a few seconds show of a leak. */
static bool is_commonplace(const struct finding *finding, const void *context)
{
    const bool *is_explained = context;

    if (finding->severity > SEVERITY_NOTE || (tells_of_growth(finding) && !*is_explained))
        return false;
    if (finding->kind == FINDING_GC_COMMITTED && finding->is_guess)
        return false;
    if (finding->kind == FINDING_MANAGED_LEAK && finding->weight < (double)LEAST_NOTABLE_HOLDER)
        return true;
    return !finding->culprit && is_of(finding, COMMONPLACE_KINDS);
}

/* A busy machine is only a note, until something is slow that it may account for. */
static bool explains(const struct finding *cause, const struct finding *symptom)
{
    if (symptom->severity == SEVERITY_NOTE)
        return false;
    if (cause->kind == FINDING_THROTTLED)
        return !symptom->is_wait && is_of(symptom, symptoms[cause->kind].anywhere);
    if (cause->severity == SEVERITY_NOTE || cause->is_guess)
        return false;
    if (is_of(symptom, symptoms[cause->kind].at_its_culprit))
        return !symptom->culprit || share_culprit(cause, symptom);
    /* A finding that names no code explains nothing that does. */
    return is_of(symptom, symptoms[cause->kind].anywhere) && (cause->culprit || !symptom->culprit);
}

static void put_causes_first(struct findings *findings)
{
    struct finding *all = findings->all.items;

    for (size_t i = 0; i < findings->all.count; i++) {
        for (size_t later = i + 1; later < findings->all.count; later++) {
            struct finding cause = all[later];
            if (!explains(&cause, &all[i]))
                continue;
            cause.severity = MAX(cause.severity, all[i].severity);
            memmove(&all[i + 1], &all[i], (later - i) * sizeof(*all));
            all[i] = cause;
            later = i;
        }
    }
}

/* Under a busy machine any pause is long, and tells nothing about the heap. */
static void excuse_pauses(struct findings *findings)
{
    const struct finding *throttling = findings_find(findings, KIND(THROTTLED), SEVERITY_NOTE);

    vec_for_each (finding, &findings->all) {
        if (throttling && finding->kind == FINDING_GC_PAUSES && !finding->culprit)
            finding->severity = SEVERITY_NOTE;
    }
}

static bool serves_stream(const struct process_state *state, const char *endpoint)
{
    vec_for_each (request, &state->requests) {
        if (strcmp(request->endpoint, endpoint) == 0 && request_may_last(state, request))
            return true;
    }
    return false;
}

struct error *excuse_streams(struct findings *findings, const struct process_state *state)
{
    vec_for_each (finding, &findings->all) {
        if (finding->kind != FINDING_STUCK_AWAIT || !finding->endpoint ||
            !serves_stream(state, finding->endpoint))
            continue;
        finding->severity = SEVERITY_NOTE;
        TRY_ALLOC(finding->summary = arena_printf(
                      &findings->texts, "%s That endpoint serves streams, which are meant to last.",
                      finding->summary));
    }
    return NULL;
}

struct error *excuse_nursery(struct findings *findings, double rate)
{
    vec_for_each (finding, &findings->all) {
        if (finding->kind != FINDING_GC_COMMITTED || rate * NURSERY_SECONDS < finding->weight)
            continue;
        finding->severity = SEVERITY_NOTE;
        TRY_ALLOC(finding->summary = arena_printf(
                      &findings->texts,
                      "%s The process allocates that much within minutes, so it may only be the "
                      "room for new objects.",
                      finding->summary));
    }
    return NULL;
}

/* A table that was loaded at the start looks just like a leak that has paused. */
static struct error *admit_guesses(struct findings *findings)
{
    if (findings_find(findings, KIND(OUT_OF_MEMORY), SEVERITY_WARNING))
        return NULL;
    vec_for_each (finding, &findings->all) {
        if (finding->is_guess && finding->severity > SEVERITY_NOTE)
            TRY_ALLOC(finding->summary = arena_printf(
                          &findings->texts,
                          "%s This is judged by size alone, and is no fault if that is intended.",
                          finding->summary));
    }
    return NULL;
}

/* What was seen to do harm comes before what may. */
static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order = COMPARE(b->severity, a->severity) ?: COMPARE(a->is_guess, b->is_guess);

    return order ?: finding_compare(a, b) ?: strcmp(a->summary, b->summary);
}

struct error *rank_findings(struct findings *findings)
{
    TRY(join(findings));
    excuse_pauses(findings);
    findings_drop(findings, is_commonplace, &(bool){is_growth_explained(findings)});
    vec_sort(&findings->all, worst_first);
    TRY(blame_holder_of_memory(findings));
    put_causes_first(findings);
    return admit_guesses(findings);
}
