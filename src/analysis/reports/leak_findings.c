#include "analysis/reports/leak_findings.h"

#include "analysis/blame.h"
#include "analysis/heap/suspects_findings.h"
#include "analysis/reports/places.h"
#include "base/match.h"
#include "base/units.h"

#define NOTABLE_NATIVE_BYTES (2 * MB)
#define HARMFUL_NATIVE_BYTES (16 * MB)

/* A line of the user's is named if it made this part of a suspect, even where a library made more.
 */
enum {
    LEAST_PART_OF_LINE = 10
};

struct line {
    uint64_t weight;
    struct frame_stack stack; /* of one of its objects, from the blamed frame on if there is one */
    bool is_own;
};

/* A constructor allocates for whoever says `new`, and is inlined there sooner or later. */
static size_t find_allocator(const struct frame_table *frames, struct frame_stack stack)
{
    size_t index = stack_blame(frames, stack);

    while (index < stack.depth &&
           ends_with(frame_get(frames, stack.frames[index])->runtime_name, "..ctor") &&
           stack_blame_beyond(frames, stack, index) < stack.depth)
        index = stack_blame_beyond(frames, stack, index);
    return index;
}

static struct line line_of(const struct frame_table *frames, struct frame_stack stack)
{
    size_t index = find_allocator(frames, stack);

    if (index == stack.depth)
        return (struct line){.stack = stack};
    stack.frames += index;
    stack.depth -= index;
    return (struct line){.stack = stack, .is_own = true};
}

static struct error *find_line(const struct report *report, const struct suspect *suspect,
                               const struct survivor *survivors,
                               const struct weighed_object *samples, size_t count,
                               struct line *best)
{
    CLEANUP(vec_deinit) VEC(struct line) lines = {0};
    CLEANUP(map_deinit) struct map index = {0};

    for (size_t i = 0; i < count; i++) {
        if (samples[i].number != suspect->number)
            continue;
        struct line found = line_of(report->trace->frames, survivors[i].stack), *line;
        TRY(vec_entry(&lines, &index, found.stack.depth > 0 ? found.stack.frames[0] : UINT64_MAX,
                      &line));
        found.weight = line->weight + survivors[i].weight;
        *line = found;
    }
    vec_for_each (line, &lines) {
        line->is_own &= line->weight >= suspect->retained_bytes / LEAST_PART_OF_LINE;
        if ((COMPARE(line->is_own, best->is_own) ?: COMPARE(line->weight, best->weight)) > 0)
            *best = *line;
    }
    return NULL;
}

static struct error *add_finding(struct report *report, const struct suspect *suspect,
                                 const struct line *line)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};
    bool is_most = line->weight > suspect->retained_bytes / 2;
    struct place place;

    TRY(place_of_stack(report, line->stack, &place));
    buffer_printf(
        &summary, "About %s, %s of it allocated in %s. ", human_bytes(suspect->retained_bytes).text,
        is_most ? "most" : human_share(line->weight, suspect->retained_bytes).text, place.text);
    suspect_append_summary(suspect, &summary);
    TRY(buffer_check(&summary));
    return suspect_add_finding(suspect, buffer_string(&summary),
                               (struct finding){.culprit = place.method}, &report->findings);
}

struct error *add_leak_findings(struct report *report, const struct shortest_paths *paths,
                                const struct survivor *survivors, size_t count)
{
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(free_pointer) struct weighed_object *samples = NULL;

    TRY_ALLOC(samples = calloc(count + 1, sizeof(*samples)));
    for (size_t i = 0; i < count; i++)
        samples[i] = (struct weighed_object){survivors[i].object, survivors[i].weight};
    TRY(suspects_init_sampled(&suspects, paths, samples, count));
    vec_for_each (suspect, &suspects.found) {
        struct line line = {0};
        TRY(find_line(report, suspect, survivors, samples, count, &line));
        TRY(add_finding(report, suspect, &line));
    }
    return NULL;
}

/* Without a frame of the user's, that is the managed method which called, or else the leaf. */
static uint64_t key_of_native_line(const struct report *report, const struct line *line)
{
    const struct frame_table *frames = report->trace->frames;

    for (size_t i = 0; i < line->stack.depth; i++) {
        if (frame_get(frames, line->stack.frames[i])->kind == FRAME_MANAGED)
            return line->stack.frames[i];
    }
    return line->stack.depth > 0 ? line->stack.frames[0] : UINT64_MAX;
}

static struct error *add_native_finding(struct report *report, const struct line *line)
{
    struct place place;

    TRY(place_of_stack(report, line->stack, &place));
    struct finding finding =
        finding_at(FINDING_NATIVE_LEAK, warning_if(line->weight >= HARMFUL_NATIVE_BYTES), &place);
    finding.weight = (double)line->weight;
    return findings_add(&report->findings, &finding,
                        "About %s of native memory was allocated in %s, and not freed.",
                        human_bytes(line->weight).text, place.text);
}

struct error *add_native_leak_findings(struct report *report, const struct survivor *survivors,
                                       size_t count)
{
    CLEANUP(vec_deinit) VEC(struct line) lines = {0};
    CLEANUP(map_deinit) struct map index = {0};

    for (size_t i = 0; i < count; i++) {
        struct line found = line_of(report->trace->frames, survivors[i].stack), *line;
        TRY(vec_entry(&lines, &index, key_of_native_line(report, &found), &line));
        found.weight = line->weight + survivors[i].weight;
        *line = found;
    }
    vec_for_each (line, &lines)
        TRY(line->weight >= NOTABLE_NATIVE_BYTES ? add_native_finding(report, line) : NULL);
    return NULL;
}
