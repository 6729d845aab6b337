#include "analysis/reports/request_causes.h"

#include "analysis/requests/placement.h"
#include "base/match.h"
#include "base/unicode.h"

enum {
    MAX_AWAITS_SHOWN = 6,
    MAX_PAUSES_MET = 1000, /* by one request */
    SHOWN_STATEMENT = 200, /* bytes */
    LEAST_SHARE = 5,       /* a cause has this part of the time, or more */
};

/* The time of one state at one line. */
struct line {
    uint64_t key;
    double time;
    double time_at_polls;
    const struct stack_sum *heaviest;
};

typedef VEC(struct line) line_list;

static struct error *count_targets(struct inquiry *inquiry, const struct interner *origins)
{
    CLEANUP(interner_deinit) struct interner seen = {0};
    const struct trace *trace = inquiry->report->trace;

    for (uint32_t number = 0; number < interner_count(origins); number++) {
        struct call_origin origin;
        struct frame_stack stack;
        memcpy(&origin, interner_get(origins, number), sizeof(origin));
        TRY(symbolizer_lines(trace->symbolizer, (uint32_t)origin.site, &stack));
        for (size_t i = stack_blame(trace->frames, stack); i < stack.depth;
             i = stack_blame_beyond(trace->frames, stack, i)) {
            const uint64_t pair[] = {stack.frames[i], (uintptr_t)origin.target};
            uint32_t known = interner_count(&seen), id;
            uint64_t *count;
            TRY(intern(&seen, pair, sizeof(pair), &id));
            TRY_ALLOC(count = map_entry(&inquiry->target_counts, stack.frames[i]));
            *count += id == known;
        }
    }
    return NULL;
}

static int earliest_end_first(const void *left, const void *right)
{
    const struct pause *a = left, *b = right;

    return COMPARE(a->period.end, b->period.end);
}

struct error *inquiry_prepare(struct inquiry *inquiry, const struct interner *origins)
{
    const struct trace *trace = inquiry->report->trace;

    vec_sort(&inquiry->collections.pauses, earliest_end_first);
    TRY(vec_extend_to(&inquiry->usual_sites, inquiry->endpoints->dependencies.count));
    vec_for_each (calls, &inquiry->endpoints->call_sites.all) {
        const struct stack_sum **usual = &inquiry->usual_sites.items[calls->key.groups[0]];
        struct frame_stack stack;
        TRY(symbolizer_lines(trace->symbolizer, calls->key.stack, &stack));
        bool is_placed = stack_blame(trace->frames, stack) < stack.depth;
        if (is_placed && (!*usual || calls->tally.samples > (*usual)->tally.samples))
            *usual = calls;
    }
    return count_targets(inquiry, origins);
}

void inquiry_deinit(struct inquiry *inquiry)
{
    collections_deinit(&inquiry->collections);
    map_deinit(&inquiry->target_counts);
    vec_deinit(&inquiry->usual_sites);
}

struct cause_choice choose_causes(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                  unsigned classes)
{
    struct cause_choice choice = {&inquiry->endpoints->causes, endpoint->id, classes};

    for (size_t i = 0; i < CLASS_COUNT; i++)
        choice.time += classes & 1U << i ? endpoint->classes[i].time : 0;
    return choice;
}

static uint64_t line_key(const struct placement *at)
{
    return map_pair(at->state,
                    at->blamed < at->stack.depth ? at->stack.frames[at->blamed] : UINT32_MAX);
}

static struct error *sum_lines(const struct inquiry *inquiry, struct cause_choice choice,
                               line_list *lines)
{
    CLEANUP(map_deinit) struct map index = {0};

    vec_for_each (cause, &choice.causes->sums.all) {
        struct placement at;
        struct line *line;
        bool is_at_poll;
        if (cause->key.groups[CAUSE_ENDPOINT] != choice.endpoint ||
            !(choice.classes & 1U << cause->key.groups[CAUSE_CLASS]))
            continue;
        TRY(sample_is_at_poll(inquiry->sampler, cause->key.stack, &is_at_poll));
        TRY(place_cause(inquiry->report->trace, choice.causes, cause, &at));
        if (!at.is_cause)
            continue;
        TRY(vec_entry(lines, &index, line_key(&at), &line));
        line->key = line_key(&at);
        line->time += (double)cause->tally.weight;
        line->time_at_polls += is_at_poll ? (double)cause->tally.weight : 0;
        if (!line->heaviest || cause->tally.weight > line->heaviest->tally.weight)
            line->heaviest = cause;
    }
    return NULL;
}

/* Every method that awaits another has that one's time too. The innermost is the culprit. */
static struct error *place_innermost(struct report *report, const struct causes *causes,
                                     const struct stack_sum *cause, struct line_cause *why)
{
    struct value chain[MAX_AWAIT_DEPTH];
    struct place *place = &why->place;
    uint64_t least = cause->tally.weight / 2;
    size_t count = 0;

    for (size_t depth = 0; cause && cause->tally.weight >= least && depth < MAX_AWAIT_DEPTH;
         depth++) {
        struct placement at;
        TRY(place_cause(report->trace, causes, cause, &at));
        if (at.is_cause) {
            why->awaiter = place->method;
            why->key = line_key(&at);
            TRY(place_of_stack(report, at.stack, place));
            chain[MAX_AWAIT_DEPTH - ++count] = value_text(place->text);
        }
        cause = cause_inner(causes, cause);
    }
    if (count < 2)
        return NULL;
    place->evidence = value_list(chain + MAX_AWAIT_DEPTH - count, MIN(count, MAX_AWAITS_SHOWN));
    TRY_ALLOC(place->evidence.items = arena_copy(&report->texts, place->evidence.items,
                                                 place->evidence.count * sizeof(*chain)));
    return NULL;
}

struct error *find_line_cause(const struct inquiry *inquiry, struct cause_choice choice,
                              struct line_cause *cause)
{
    CLEANUP(vec_deinit) line_list lines = {0};
    struct line best = {0};

    *cause = (struct line_cause){0};
    TRY(sum_lines(inquiry, choice, &lines));
    vec_for_each (line, &lines)
        best = line->time >= best.time ? *line : best;
    if (!best.heaviest || best.time < choice.time / LEAST_SHARE)
        return NULL;
    *cause = (struct line_cause){MIN(best.time, choice.time), best.key >> 32, .key = best.key};
    if (best.time_at_polls >= best.time / 2)
        cause->place.text = "code that the runtime's sampler cannot place, for its safe points";
    else
        TRY(place_innermost(inquiry->report, choice.causes, best.heaviest, cause));

    bool may_be_native = cause->state == REQUEST_BLOCKED && cause->place.wait == WAIT_UNKNOWN &&
                         inquiry->sampler->is_approximate;
    cause->doing =
        may_be_native ? "blocked, in native code or in the GC," : request_state_name(cause->state);
    return NULL;
}

struct error *time_at_line(const struct inquiry *inquiry, struct cause_choice choice, uint64_t key,
                           double *time)
{
    CLEANUP(vec_deinit) line_list lines = {0};

    *time = 0;
    TRY(sum_lines(inquiry, choice, &lines));
    vec_for_each (line, &lines)
        *time += line->key == key ? line->time : 0;
    return NULL;
}

const char *describe_line_cause(struct report *report, const struct line_cause *cause)
{
    return arena_printf(&report->texts, "%s in %s%s%s", cause->doing, cause->place.text,
                        cause->awaiter ? ", for " : "", cause->awaiter ?: "");
}

/*
 * It returns the task of a call without awaiting it. Once the JIT has inlined it into its busier
 * callers, it seems to have fewer targets than it has.
 */
static bool hands_task_on(const struct frame *frame)
{
    return ends_with(frame->runtime_name, "Async");
}

/* A line that calls many targets is a helper's, so one of its callers tells more. */
struct error *place_call(const struct inquiry *inquiry, uint32_t site, struct place *place)
{
    const struct trace *trace = inquiry->report->trace;
    uint64_t fewest = UINT64_MAX;
    struct frame_stack stack;
    size_t best = 0;

    TRY(symbolizer_lines(trace->symbolizer, site, &stack));
    for (size_t i = stack_blame(trace->frames, stack); i < stack.depth;
         i = stack_blame_beyond(trace->frames, stack, i)) {
        uint64_t count = map_get(&inquiry->target_counts, stack.frames[i], 0);
        if (count < fewest ||
            (count == fewest && hands_task_on(frame_get(trace->frames, stack.frames[best]))))
            best = i;
        fewest = MIN(fewest, count);
    }
    *place = (struct place){0};
    if (fewest == UINT64_MAX)
        return NULL;
    return place_of_stack(inquiry->report,
                          (struct frame_stack){stack.frames + best, stack.depth - best}, place);
}

struct error *place_dependency(const struct inquiry *inquiry, const struct dependency *dependency,
                               struct place *place)
{
    size_t index = (size_t)(dependency - inquiry->endpoints->dependencies.items);
    const struct stack_sum *usual = inquiry->usual_sites.items[index];

    *place = (struct place){0};
    return usual ? place_call(inquiry, usual->key.stack, place) : NULL;
}

/* A long statement begins with its columns, and has its tables and conditions at the end. */
const char *describe_target(struct report *report, const struct dependency *dependency)
{
    const char *text = dependency->target;
    size_t size = strlen(text), head = SHOWN_STATEMENT / 4, tail = size - SHOWN_STATEMENT + head;

    if (dependency->kind == CALL_HTTP)
        return arena_printf(&report->texts, "the call %s", text);
    if (size <= SHOWN_STATEMENT)
        return arena_printf(&report->texts, "the statement `%s`", text);
    while (utf8_continues(text[head]))
        head++;
    while (utf8_continues(text[tail]))
        tail++;
    return arena_printf(&report->texts, "the statement `%.*s ... %s`", (int)head, text,
                        text + tail);
}

size_t first_pause_after(const struct collections *collections, int64_t time)
{
    size_t first = 0, end = collections->pauses.count;

    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (collections->pauses.items[middle].period.end <= time)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void find_pauses(const struct collections *collections, const struct kept_request *request,
                        struct request_cause *cause)
{
    size_t first = first_pause_after(collections, request->period.start);
    int64_t longest = 0;

    for (size_t i = first; i < MIN(collections->pauses.count, first + MAX_PAUSES_MET); i++) {
        const struct pause *pause = &collections->pauses.items[i];
        if (collections->all.items[pause->collection].process != request->process)
            continue;
        if (pause->period.start >= request->period.end)
            break;
        int64_t shared = elapsed(MAX(pause->period.start, request->period.start),
                                 MIN(pause->period.end, request->period.end));
        cause->gc_time += shared;
        cause->longest_pause = shared > longest ? pause : cause->longest_pause;
        longest = MAX(longest, shared);
    }
}

/* Whatever a request does during a pause seems slow, and so does the line that awaits a call. */
struct error *find_request_cause(const struct inquiry *inquiry, const struct kept_request *request,
                                 struct request_cause *cause)
{
    CLEANUP(causes_deinit) struct causes causes = {0};
    double duration = (double)period_length(request->period);

    *cause = (struct request_cause){0};
    find_pauses(&inquiry->collections, request, cause);
    if (cause->longest_pause && (double)cause->gc_time >= duration / 2) {
        cause->reason = REASON_GC;
        cause->time = (double)cause->gc_time;
        return NULL;
    }
    TRY(causes_add(&causes, 0, CLASS_USUAL, &request->charges));
    TRY(find_line_cause(inquiry, (struct cause_choice){&causes, 0, 1U << CLASS_USUAL, duration},
                        &cause->line));
    vec_for_each (calls, &request->calls) {
        if (!cause->calls || calls->busy_time > cause->calls->busy_time)
            cause->calls = calls;
    }

    double call_time = cause->calls ? (double)cause->calls->busy_time : 0;
    if (cause->calls && call_time > duration / LEAST_SHARE && call_time >= cause->line.time / 2) {
        cause->reason = REASON_CALL;
        cause->time = call_time;
        TRY(place_call(inquiry, cause->calls->site, &cause->place));
    } else if (cause->line.time > 0) {
        cause->reason = REASON_LINE;
        cause->time = cause->line.time;
    }
    if (cause->reason == REASON_LINE ||
        (!cause->place.method && cause->line.place.method && cause->line.time >= cause->time / 2))
        cause->place = cause->line.place;
    return NULL;
}
