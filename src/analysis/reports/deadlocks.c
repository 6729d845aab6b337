#include "analysis/reports/deadlocks.h"

#include <inttypes.h>

#include "analysis/reports/places.h"

enum {
    MAX_DEADLOCKS = 3,
    MAX_LISTED = 6, /* threads of one finding */
};

/* Some of the stuck threads. */
struct party {
    size_t count;
    const struct stuck_thread *first;
    struct place places[MAX_LISTED]; /* distinct ones, in the order of their texts */
    size_t place_count;
    struct value lines[MAX_LISTED];
    struct buffer list; /* of the places */
};

static void party_deinit(struct party *party)
{
    buffer_deinit(&party->list);
}

static int by_text(const void *left, const void *right)
{
    const struct place *a = left, *b = right;

    return COMPARE(!a->method, !b->method) ?: strcmp(a->text, b->text);
}

static struct error *join_party(struct report *report, struct party *party,
                                const struct stuck_thread *thread)
{
    struct place place;
    const char *line;

    party->first = party->first ?: thread;
    if (party->place_count == MAX_LISTED) {
        party->count++;
        return NULL;
    }
    TRY(place_of_site(report, thread->site, &place));
    if (party->count < MAX_LISTED) {
        TRY_ALLOC(line = thread->owner
                             ? arena_printf(&report->texts,
                                            "thread %" PRIu64 " waits for %" PRIu64 " in %s",
                                            thread->tid, thread->owner, place.text)
                             : arena_printf(&report->texts, "thread %" PRIu64 " waits in %s",
                                            thread->tid, place.text));
        party->lines[party->count] = value_text(line);
    }
    party->count++;
    if (!bsearch(&place, party->places, party->place_count, sizeof(place), by_text)) {
        party->places[party->place_count++] = place;
        qsort(party->places, party->place_count, sizeof(place), by_text);
    }
    return NULL;
}

static struct error *gather_party(struct report *report, const struct stuck_threads *stuck,
                                  uint32_t cycle, enum stuck_kind kind, struct party *party)
{
    vec_for_each (thread, &stuck->all) {
        if (thread->cycle == cycle && thread->kind == kind)
            TRY(join_party(report, party, thread));
    }
    for (size_t i = 0; i < party->place_count; i++)
        buffer_printf(&party->list, "%sin %s", i == 0 ? "" : " and ", party->places[i].text);
    return buffer_check(&party->list);
}

static struct finding finding_of(const struct party *party, enum finding_kind kind,
                                 enum severity severity)
{
    return (struct finding){kind, severity, party->places[0].method,
                            value_list(party->lines, MIN(party->count, MAX_LISTED))};
}

static struct error *judge_cycle(struct report *report, const struct stuck_threads *stuck,
                                 uint32_t cycle)
{
    CLEANUP(party_deinit) struct party party = {0};

    TRY(gather_party(report, stuck, cycle, STUCK_AT_LOCK, &party));
    struct finding finding = finding_of(&party, FINDING_DEADLOCK, SEVERITY_CRITICAL);
    return findings_add(&report->findings, &finding,
                        "%zu threads are in a deadlock: each waits for a lock that the next holds, "
                        "%s. Take the locks in one order everywhere.",
                        party.count, buffer_string(&party.list));
}

/* Without owners, waits at several places that never end are the best sign of a cycle. */
static struct error *judge_waiters(struct report *report, const struct stuck_threads *stuck)
{
    CLEANUP(party_deinit) struct party party = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct place holder;
    uint32_t site;

    TRY(gather_party(report, stuck, 0, STUCK_AT_LOCK, &party));
    if (party.count == 0)
        return NULL;
    struct finding finding = finding_of(&party, FINDING_CONTENTION, SEVERITY_WARNING);
    add_sentence(&text,
                 "%zu thread%s had waited for over a second for a lock when the trace ended, %s.",
                 party.count, plural(party.count), buffer_string(&party.list));
    if (stuck_threads_owner_site(stuck, party.first, &site)) {
        TRY(place_of_site(report, site, &holder));
        finding.culprit = holder.method ?: finding.culprit;
        add_sentence(&text, "Thread %" PRIu64 " had the lock, and was last seen in %s.",
                     party.first->owner, holder.text);
    } else if (party.place_count > 1 && party.first->owner == 0) {
        finding = finding_of(&party, FINDING_DEADLOCK, SEVERITY_CRITICAL);
        add_sentence(&text, "That looks like a deadlock, though the owners are not known.");
    }
    TRY(buffer_check(&text));
    return findings_add(&report->findings, &finding, "%s", buffer_string(&text));
}

/* A thread of its own may be meant to sit in a native call, but hardly a worker of the pool. */
static struct error *judge_doubtful(struct report *report, const struct stuck_threads *stuck)
{
    CLEANUP(party_deinit) struct party party = {0};
    struct frame_stack stack;

    TRY(gather_party(report, stuck, 0, STUCK_IN_USER_FRAME, &party));
    if (party.count == 0)
        return NULL;
    TRY(symbolizer_frames(report->trace->symbolizer, party.first->site, &stack));

    struct finding finding =
        finding_of(&party, party.place_count > 1 ? FINDING_DEADLOCK : FINDING_CONTENTION,
                   warning_if(stack_is_pool_work(report->trace->frames, stack)));
    return findings_add(&report->findings, &finding,
                        "%zu thread%s did not move for the last %s, %s. Samples do not tell a wait "
                        "for a lock, as in a deadlock, from a call of native code.",
                        party.count, plural(party.count),
                        human_duration(period_length(party.first->period)).text,
                        buffer_string(&party.list));
}

static struct error *judge_requests(struct report *report, const struct stuck_threads *stuck)
{
    CLEANUP(party_deinit) struct party party = {0};

    TRY(gather_party(report, stuck, 0, STUCK_IN_REQUEST, &party));
    if (party.count == 0)
        return NULL;

    struct finding finding = finding_of(&party, FINDING_SLOW_ENDPOINT, SEVERITY_WARNING);
    return findings_add(&report->findings, &finding,
                        "%zu thread%s had been blocked in the midst of a request for up to %s when "
                        "the trace ended, %s.",
                        party.count, plural(party.count),
                        human_duration(period_length(party.first->period)).text,
                        buffer_string(&party.list));
}

struct error *judge_stuck_threads(struct report *report, const struct stuck_threads *stuck)
{
    for (uint32_t cycle = 1; cycle <= MIN(stuck->cycles, MAX_DEADLOCKS); cycle++)
        TRY(judge_cycle(report, stuck, cycle));
    TRY(judge_waiters(report, stuck));
    TRY(judge_requests(report, stuck));
    return judge_doubtful(report, stuck);
}
