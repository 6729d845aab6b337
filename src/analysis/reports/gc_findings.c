#include "analysis/reports/gc_findings.h"

#include "analysis/reports/places.h"
#include "base/match.h"

#define LONG_PAUSE (100 * MILLISECOND)
#define HARMFUL_PAUSE (250 * MILLISECOND)
#define NOTICEABLE_PAUSING_A_SECOND (20 * MILLISECOND)
#define MUCH_PAUSING_A_SECOND (50 * MILLISECOND)
#define HARMFUL_PAUSING_A_SECOND (100 * MILLISECOND)
#define MUCH_GROWTH (64 * MB)

enum {
    MANY_COLLECTIONS = 5
};

/* The runtime's last attempt before it throws is a full collection with such a reason. */
static bool is_last_resort(const struct collection *collection)
{
    return collection->generation == OLDEST_GENERATION && collection->has_history &&
           starts_with(collection->reason, "OutOfSpace") &&
           collection->size_after >= collection->size_before / 10 * 9;
}

/* The heap of the process that collected first. */
struct heap_trend {
    const struct collection *first, *last;
    bool is_exhausted; /* and then `last` is the collection that shows it */
};

static struct heap_trend find_growth(const struct gc_facts *gc)
{
    struct heap_trend growth = {0};

    vec_for_each (collection, gc->picked) {
        if (!collection->has_stats ||
            (growth.first && collection->process != growth.first->process))
            continue;
        growth.first = growth.first ?: collection;
        if (!growth.is_exhausted || is_last_resort(collection))
            growth.last = collection;
        growth.is_exhausted |= is_last_resort(collection);
    }
    return growth;
}

static struct error *judge_growth(const struct gc_facts *gc)
{
    struct heap_trend growth = find_growth(gc);
    struct finding finding = {FINDING_MANAGED_LEAK, SEVERITY_NOTE};
    const char *outcome = "That may be garbage, a cache that fills, or a leak.";
    struct place place = {.text = ""};

    if (!growth.last)
        return NULL;
    uint64_t before = growth.first->size_after, after = growth.last->size_after;
    if (!growth.is_exhausted && excess(after, before) < MAX(before, MUCH_GROWTH))
        return NULL;
    if (growth.is_exhausted || marks_show_death(gc->report->trace->catalog)) {
        TRY(place_of_site(gc->report, growth.last->site, &place));
        finding = finding_at(FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, &place);
        outcome =
            growth.is_exhausted
                ? "That is its limit: a full collection freed next to nothing. It was triggered in "
                : "Then the process died, probably of that. The last collection was triggered in ";
    }
    bool is_full_now = growth.is_exhausted && !marks_show_death(gc->report->trace->catalog);
    finding.next = (struct next_step){is_full_now ? "heap suspects" : "leaks", .input = "TARGET"};
    return findings_add(&gc->report->findings, &finding, "The heap went from %s to %s. %s%s%s",
                        human_bytes(before).text, human_bytes(after).text, outcome, place.text,
                        *place.text ? "." : "");
}

static bool is_longest_induced(const struct gc_facts *gc)
{
    vec_for_each (collection, gc->picked) {
        if (collection->pause == gc->longest_pause)
            return starts_with(collection->reason, "Induced");
    }
    return false;
}

/* Whoever allocates most triggers most collections. */
static struct error *judge_pauses(const struct gc_facts *gc)
{
    struct report *report = gc->report;
    int64_t paused = (int64_t)report_rate(report, gc->triggers->total.weight);
    int64_t longest = gc->longest_pause;
    struct tally share;
    struct place place;

    if (paused >= MUCH_PAUSING_A_SECOND) {
        TRY(place_of_heaviest(report, gc->triggers, &place, &share));
        bool is_harmful =
            paused >= HARMFUL_PAUSING_A_SECOND && gc->picked->count >= MANY_COLLECTIONS;
        struct finding finding = finding_at(FINDING_GC_PAUSES, warning_if(is_harmful), &place);
        TRY(findings_add(&report->findings, &finding,
                         "Collections stop the process for %s of every second. %s of the %s were "
                         "triggered in %s.",
                         human_duration(paused).text, human_count(share.samples).text,
                         human_count(gc->picked->count).text, place.text));
    }
    if (longest < LONG_PAUSE)
        return NULL;
    return findings_add(&report->findings,
                        &(struct finding){FINDING_GC_PAUSES, warning_if(longest >= HARMFUL_PAUSE)},
                        "One collection paused the process for %s.%s", human_duration(longest).text,
                        is_longest_induced(gc)
                            ? " It was induced, by GC.Collect or by a tool that took the heap."
                            : "");
}

static struct error *blame_reason(const struct gc_facts *gc, const char *reason,
                                  uint32_t least_generation, struct place *place, struct tally *all)
{
    CLEANUP(breakdown_deinit) struct breakdown chosen = {0};
    struct tally share;

    for (size_t i = 0; i < gc->picked->count; i++) {
        const struct collection *collection = &gc->picked->items[i];
        if (glob_match(reason, collection->reason) && collection->generation >= least_generation)
            TRY(breakdown_borrow(&chosen, &gc->triggers->groups.items[i]));
    }
    *all = chosen.total;
    return place_of_heaviest(gc->report, &chosen, place, &share);
}

/* A background collection hardly pauses, so its cost shows only in how often it comes. */
static bool are_costly(const struct report *report, const struct tally *collections)
{
    return collections->samples >= MANY_COLLECTIONS &&
           (report_rate(report, collections->weight) >= NOTICEABLE_PAUSING_A_SECOND ||
            (int64_t)collections->samples >= trace_duration(report->trace) / SECOND);
}

static struct error *judge_reasons(const struct gc_facts *gc)
{
    struct findings *findings = &gc->report->findings;
    struct finding finding;
    struct place place;
    struct tally all;

    TRY(blame_reason(gc, "Induced*", 0, &place, &all));
    finding = finding_at(FINDING_GC_PAUSES, warning_if(place.method), &place);
    if (all.samples > 1)
        TRY(findings_add(findings, &finding,
                         "%s collections were induced, by GC.Collect or a tool, mostly in %s.",
                         human_count(all.samples).text, place.text));
    TRY(blame_reason(gc, "AllocLarge", OLDEST_GENERATION, &place, &all));
    finding = finding_at(FINDING_GC_PAUSES, warning_if(are_costly(gc->report, &all)), &place);
    if (all.samples <= 1)
        return NULL;
    return findings_add(findings, &finding,
                        "Large objects triggered %s full collections, mostly in %s.",
                        human_count(all.samples).text, place.text);
}

struct error *judge_collections(const struct gc_facts *gc)
{
    TRY(judge_growth(gc));
    TRY(judge_pauses(gc));
    return judge_reasons(gc);
}
