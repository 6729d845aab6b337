#include "analysis/merge/placement.h"

#include "base/units.h"
#include "base/wording.h"

/* The runtime's date is cut to the millisecond, and may lag by a tick of the kernel. */
#define ANCHOR_TOLERANCE (20 * MILLISECOND)

static bool has_date(const struct survey *trace)
{
    return trace->info.start_utc > 0;
}

static int64_t within_time(__int128 time)
{
    return (int64_t)MIN(MAX(time, 0), LATEST_TIME);
}

/* The date at which the monotonic clock read 0. Only a step of the system's time changes it. */
static __int128 boot_time(const struct survey *trace)
{
    return (__int128)trace->info.start_utc - trace->info.start_clock;
}

static bool share_clock(const struct survey *a, const struct survey *b)
{
    __int128 difference = boot_time(a) - boot_time(b);

    return has_date(a) && has_date(b) && MAX(difference, -difference) <= ANCHOR_TOLERANCE;
}

/* A clock is numbered like its first trace, whose anchor serves for all that share it. */
static void start_by_date(struct survey *traces, uint32_t index)
{
    struct survey *trace = &traces[index];

    for (trace->clock = 0; trace->clock < index; trace->clock++) {
        const struct survey *first = &traces[trace->clock];
        if (first->clock == trace->clock && share_clock(first, trace))
            break;
    }
    trace->start =
        within_time(boot_time(&traces[trace->clock]) + trace->info.start_clock + trace->offset);
}

static const struct survey *find_earliest(const struct survey *traces, size_t count,
                                          bool needs_date)
{
    const struct survey *earliest = NULL;

    for (const struct survey *trace = traces; trace < traces + count; trace++) {
        if ((has_date(trace) || !needs_date) && (!earliest || trace->start < earliest->start))
            earliest = trace;
    }
    return earliest;
}

/* The trace that ended last before this one began, unless one was still running then. */
static const struct survey *find_gap(const struct survey *traces, size_t count,
                                     const struct survey *trace)
{
    const struct survey *last = NULL;

    for (const struct survey *other = traces; other < traces + count; other++) {
        bool is_earlier =
            other->start != trace->start ? other->start < trace->start : other < trace;
        if (is_earlier && (!last || other->start + other->duration > last->start + last->duration))
            last = other;
    }
    return last && last->start + last->duration < trace->start ? last : NULL;
}

static void warn_of_gaps(const struct survey *traces, size_t count, struct observer *observer)
{
    size_t gaps = 0;

    for (const struct survey *trace = traces; trace < traces + count; trace++) {
        const struct survey *before = find_gap(traces, count, trace);
        if (before && gaps++ == 0)
            notify(observer, NOTICE_WARNING,
                   "the traces do not overlap in time: %s begins %s after %s ends%s", trace->name,
                   human_duration(trace->start - before->start - before->duration).text,
                   before->name,
                   trace->clock == before->clock
                       ? ""
                       : reword("\nIf a machine's clock was wrong, correct it with an offset."));
    }
    if (gaps > 1)
        notify(observer, NOTICE_WARNING, "there are %zu such gaps between the traces", gaps);
}

void place_traces(struct survey *traces, size_t count, struct observer *observer,
                  struct merger_options *timeline)
{
    for (uint32_t i = 0; i < count; i++)
        start_by_date(traces, i);

    const struct survey *dated = find_earliest(traces, count, true);
    for (struct survey *trace = traces; trace < traces + count; trace++) {
        if (has_date(trace))
            continue;
        trace->start = within_time((__int128)(dated ? dated->start : DAY) + trace->offset);
        notify(observer, NOTICE_WARNING, "%s has no date, and is taken to start with the earliest",
               trace->name);
    }

    const struct survey earliest = *find_earliest(traces, count, false);
    timeline->start_utc = dated ? earliest.start : 0;
    timeline->start_clock = earliest.info.start_clock;
    for (struct survey *trace = traces; trace < traces + count; trace++) {
        trace->start -= earliest.start;
        trace->clock ^= earliest.clock;
    }
    warn_of_gaps(traces, count, observer);
}
