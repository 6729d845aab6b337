#include "analysis/throttling.h"

/* Shares of the periods of a quota, and of the time. */
#define SOME_THROTTLING 0.05
#define MUCH_THROTTLING 0.25
#define MUCH_MEMORY_STALL 0.1
#define MUCH_IO_STALL 0.25
#define MUCH_QUEUEING 0.05
#define SATURATION 0.7

enum {
    FEW_PERIODS = 5
};

struct supply supply_between(const struct supply *earlier, const struct supply *later)
{
    struct supply interval = *later;

    interval.time = MAX(elapsed(earlier->time, later->time), 1);
    interval.used = excess(later->used, earlier->used);
    interval.queued = excess(later->queued, earlier->queued);
    interval.periods = excess(later->periods, earlier->periods);
    interval.throttled_periods = excess(later->throttled_periods, earlier->throttled_periods);
    interval.memory_stall = excess(later->memory_stall, earlier->memory_stall);
    interval.io_stall = excess(later->io_stall, earlier->io_stall);
    return interval;
}

static double share_of_time(const struct supply *interval, uint64_t time)
{
    return (double)time / (double)MAX(interval->time, 1);
}

double cores_used(const struct supply *interval)
{
    return share_of_time(interval, interval->used);
}

double cores_wanted(const struct supply *interval)
{
    return share_of_time(interval, interval->used + interval->queued);
}

static struct error *judge_quota(const struct supply *interval, struct findings *findings)
{
    double share = (double)interval->throttled_periods / (double)interval->periods;

    return findings_add(
        findings,
        &(struct finding){FINDING_THROTTLED,
                          share >= MUCH_THROTTLING ? SEVERITY_WARNING : SEVERITY_NOTE,
                          .weight = 1 + share},
        "The container ran into its CPU limit of %.2f cores in %s of the periods, and each time "
        "all "
        "its threads stood still until the next. This process used %.2f cores.%s Raise the limit, "
        "or use less CPU.",
        interval->quota, human_percent(share).text, cores_used(interval),
        cores_used(interval) < interval->quota * share / 2 ? " Others in the container used more."
                                                           : "");
}

/* A process that fills the cores by itself has only itself to wait for. */
static struct error *judge_queueing(const struct supply *interval, struct findings *findings)
{
    if (interval->queued < interval->used ||
        share_of_time(interval, interval->queued) < MUCH_QUEUEING ||
        cores_used(interval) >= SATURATION * interval->cores)
        return NULL;
    return findings_add(findings, &(struct finding){FINDING_THROTTLED, SEVERITY_NOTE},
                        "Other processes keep the machine's cores busy. In %s this one ran for %s, "
                        "and its threads waited %s for a core. Whatever it does takes longer for "
                        "that, through no fault of its code.",
                        human_duration(interval->time).text,
                        human_duration((int64_t)interval->used).text,
                        human_duration((int64_t)interval->queued).text);
}

static struct error *judge_pressure(const struct supply *interval, struct findings *findings)
{
    const char *who = interval->is_pressure_of_machine ? "The machine" : "The container";
    double memory = share_of_time(interval, interval->memory_stall);
    double io = share_of_time(interval, interval->io_stall);

    if (memory >= MUCH_MEMORY_STALL)
        return findings_add(findings,
                            &(struct finding){FINDING_THROTTLED, SEVERITY_WARNING,
                                              .next = {"memory"}, .weight = 1 + memory},
                            "%s stood still for %s of the time, while the kernel reclaimed memory "
                            "or read it back. It needs more memory than it has.",
                            who, human_percent(memory).text);
    if (io < MUCH_IO_STALL)
        return NULL;
    return findings_add(findings, &(struct finding){FINDING_THROTTLED, SEVERITY_NOTE},
                        "%s did nothing but wait for disks for %s of the time.", who,
                        human_percent(io).text);
}

struct error *judge_throttling(const struct supply *interval, struct findings *findings,
                               struct checks *checks)
{
    bool is_throttled =
        interval->throttled_periods >= FEW_PERIODS &&
        (double)interval->throttled_periods >= SOME_THROTTLING * (double)interval->periods;
    CLEANUP(buffer_deinit) struct buffer seen = {0};

    TRY(is_throttled ? judge_quota(interval, findings) : judge_queueing(interval, findings));
    TRY(judge_pressure(interval, findings));
    if (interval->quota > 0)
        buffer_printf(&seen, "Its CPU limit of %.2f cores was reached in %s of the periods.",
                      interval->quota,
                      human_share(interval->throttled_periods, interval->periods).text);
    else
        buffer_puts(&seen, "No CPU limit was found.");
    if (interval->has_pressure)
        buffer_printf(&seen, " Stalls for memory took %s of the time.",
                      human_share(interval->memory_stall, (uint64_t)interval->time).text);
    else
        TRY(checks_add_gap(checks, TOPIC_LIMITS, "This kernel does not measure pressure."));
    return buffer_check(&seen) ?: checks_add_done(checks, TOPIC_LIMITS, "%s", buffer_string(&seen));
}
