#include "analysis/heap/suspects_findings.h"

#include <inttypes.h>

#include "analysis/heap/resident.h"
#include "base/units.h"
#include "base/wording.h"

struct evidence {
    VEC(struct value) lines;
    struct arena texts;
};

static void evidence_deinit(struct evidence *evidence)
{
    vec_deinit(&evidence->lines);
    arena_deinit(&evidence->texts);
}

static struct error *add_path(struct evidence *evidence, const struct value *steps, size_t first)
{
    if (first > 0)
        TRY(vec_push(&evidence->lines, value_text("…")));
    for (size_t i = first; i < steps->count; i++) {
        const char *line;
        TRY_ALLOC(
            line = arena_printf(&evidence->texts, "%s%s", i > 0 ? "→ " : "", steps->items[i].text));
        TRY(vec_push(&evidence->lines, value_text(line)));
    }
    return NULL;
}

/* The step at which two paths part, if they share enough for that to be worth leaving out. */
static size_t find_fork(const struct value *a, const struct value *b)
{
    size_t shared = 0;

    while (shared < MIN(a->count, b->count) &&
           strcmp(a->items[shared].text, b->items[shared].text) == 0)
        shared++;
    return shared > 2 ? shared - 1 : 0;
}

static struct error *gather_evidence(struct evidence *evidence, const struct suspect *suspect)
{
    const struct value *path = &suspect->owner_path.steps;
    const struct value *other = &suspect->other_owner_path.steps;

    TRY(add_path(evidence, path, 0));
    for (size_t i = 0; i < suspect->samples.count; i++) {
        const char *line;
        if (i == 0)
            TRY(vec_push(&evidence->lines, value_text(suspect->has_keys ? "Some of its keys:"
                                                                        : "Some of its items:")));
        TRY_ALLOC(line = arena_printf(&evidence->texts, "  %s", suspect->samples.items[i].text));
        TRY(vec_push(&evidence->lines, value_text(line)));
    }
    if (other->count == 0)
        return NULL;
    TRY(vec_push(&evidence->lines, value_text("This refers to them too, and must also let go:")));
    return add_path(evidence, other, find_fork(path, other));
}

struct error *suspect_add_finding(const struct suspect *suspect, const char *summary,
                                  struct finding given, struct findings *findings)
{
    CLEANUP(evidence_deinit) struct evidence evidence = {0};
    CLEANUP(buffer_deinit) struct buffer culprit = {0};

    TRY(gather_evidence(&evidence, suspect));
    suspect_append_culprit(suspect, &culprit);
    TRY(buffer_check(&culprit));
    struct finding finding = {
        FINDING_MANAGED_LEAK,
        suspect_severity(suspect),
        .culprit = given.culprit
                       ?: culprit.size > 0 ? buffer_string(&culprit)
                                           : NULL,
        .evidence = value_list(evidence.lines.items, evidence.lines.count),
        .next = given.next,
        .weight = (double)suspect->retained_bytes,
        .is_guess = !suspect->has_grown && !suspect_is_growing(suspect),
    };
    return findings_add(findings, &finding, "%s %s", summary, suspect_advice(suspect));
}

static void append_trend(struct buffer *out, const struct suspect *suspect)
{
    if (suspect_is_growing(suspect))
        buffer_printf(out, "It has grown by %s since the earlier heap. ",
                      human_bytes(suspect->retained_bytes - suspect->earlier_bytes).text);
    else if (suspect->is_compared)
        buffer_puts(out, "It has not grown since the earlier heap. ");
}

static struct error *add_finding(const struct heap_graph *graph, const struct suspect *suspect,
                                 struct findings *findings)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};
    CLEANUP(buffer_deinit) struct buffer options = {0};
    struct next_step next = {0};

    buffer_printf(&summary, "%s, %s of the heap. ", human_bytes(suspect->retained_bytes).text,
                  human_share(suspect->retained_bytes, graph->bytes).text);
    append_trend(&summary, suspect);
    suspect_append_summary(suspect, &summary);
    suspect_append_contents(suspect, &summary);
    if (suspect->object != NO_OBJECT) {
        buffer_printf(&options, "%s 0x%" PRIx64, reword("for the object at"),
                      heap_object_address(graph, suspect->object));
        next = (struct next_step){"heap dominators", buffer_string(&options)};
    }
    TRY(buffer_check(&summary) ?: buffer_check(&options));
    return suspect_add_finding(suspect, buffer_string(&summary), (struct finding){.next = next},
                               findings);
}

struct error *suspects_add_findings(const struct suspects *suspects, struct findings *findings)
{
    vec_for_each (suspect, &suspects->found)
        TRY(add_finding(suspects->graph, suspect, findings));
    return resident_add_finding(suspects->graph, findings);
}
