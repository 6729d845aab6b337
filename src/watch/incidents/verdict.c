#include "watch/incidents/verdict.h"

#include <signal.h>

#include "base/units.h"

enum {
    WEIGHT_OF_FACT = 2,       /* above that of any finding on a death in a trace */
    LEAST_PART_OF_MEMORY = 5, /* a message names it */
};

static bool names_exception(const struct finding *finding)
{
    return finding->kind <= FINDING_CRASH && finding->weight > 0;
}

/* What is known of a death, beyond its trace. */
struct facts {
    const struct process_end *end;
    bool has_leak;
};

/* A trace sees only that the events end, and blames the last exception or the last allocation. */
static bool is_outdated_guess(const struct finding *finding, const void *context)
{
    const struct facts *facts = context;
    const struct process_end *end = facts->end;

    if (finding->kind == FINDING_CRASH)
        return end->is_oom_kill || !names_exception(finding);
    if (finding->kind != FINDING_OUT_OF_MEMORY || names_exception(finding))
        return false;
    /* The runtime aborts when it runs out of memory. */
    return end->is_oom_kill ? facts->has_leak : end->signal && end->signal != SIGABRT;
}

/* A suspect's weight is its bytes. One that is a small part of the process did not kill it. */
static const struct finding *find_leak(const struct death *death, const struct findings *findings)
{
    double least = death->resident_bytes / LEAST_PART_OF_MEMORY;

    vec_for_each (finding, &findings->all) {
        if (finding->kind == FINDING_MANAGED_LEAK && finding->culprit && finding->weight >= least)
            return finding;
    }
    return NULL;
}

static struct error *judge_lack_of_memory(const struct death *death, struct findings *findings)
{
    struct finding finding = {FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, .weight = WEIGHT_OF_FACT};
    const struct finding *leak = find_leak(death, findings);
    struct human age = human_duration(death->heap_age);

    if (!death->heap)
        return findings_add(findings, &finding,
                            "The process %s. No heap was taken before, so what held the memory is "
                            "not known. A rule on memory_limit_percent can take one in time.",
                            death->how);
    if (!leak)
        return findings_add(findings, &finding,
                            "The process %s. In the heap from %s before, no one place held a fifth "
                            "of its memory.",
                            death->how, age.text);
    finding.culprit = leak->culprit;
    finding.evidence = leak->evidence;
    finding.next = (struct next_step){"heap suspects", .input = death->heap};
    return findings_add(findings, &finding, "The process %s. %s before, %s held %s.", death->how,
                        age.text, leak->culprit, human_bytes((uint64_t)leak->weight).text);
}

static const struct finding *find_exception(const struct findings *findings)
{
    vec_for_each (finding, &findings->all) {
        if (names_exception(finding))
            return finding;
    }
    return NULL;
}

struct error *judge_death(const struct death *death, struct findings *findings)
{
    const struct facts facts = {&death->end, find_leak(death, findings)};

    findings_drop(findings, is_outdated_guess, &facts);
    const struct finding *exception = find_exception(findings);
    bool lacked_memory = exception && exception->kind == FINDING_OUT_OF_MEMORY;
    if (death->end.is_oom_kill || (lacked_memory && facts.has_leak))
        return judge_lack_of_memory(death, findings);
    if (exception)
        return NULL;
    return findings_add(
        findings, &(struct finding){FINDING_CRASH, SEVERITY_CRITICAL}, "The process %s. %s",
        death->how,
        death->end.signal == SIGKILL
            ? "That came from outside, as when a liveness probe fails or a stop takes too long."
            : "The cause is not in its events. Its standard error and the kernel's log may have "
              "it.");
}
