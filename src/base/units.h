/* Counts, sizes and durations as people read and type them. Sizes go by 1,024. */
#pragma once

#include "base/error.h"

#define KB (UINT64_C(1) << 10)
#define MB (UINT64_C(1) << 20)
#define GB (UINT64_C(1) << 30)

/* Times and durations are signed nanoseconds. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* From one time of a trace to another. Whatever the trace says, it is never negative. */
static inline int64_t elapsed(int64_t start, int64_t end)
{
    int64_t duration;
    return end < start || __builtin_sub_overflow(end, start, &duration) ? 0 : duration;
}

struct period {
    int64_t start;
    int64_t end;
};

static inline int64_t period_length(struct period period)
{
    return elapsed(period.start, period.end);
}

/* Rounded, and 0 where there is no duration. */
static inline uint64_t per_second(uint64_t amount, int64_t duration)
{
    double rate = duration > 0 ? (double)amount * SECOND / (double)duration + 0.5 : 0;
    return rate < 0x1p63 ? (uint64_t)rate : INT64_MAX;
}

/* Returned by value, so that `human_bytes(size).text` can be an argument to printf. */
struct human {
    char text[32];
};

struct human human_count(uint64_t count);      /* 1,234,567 */
struct human human_fraction(double count);     /* 0.025, 12.5, 1,234; it is not negative */
struct human human_bytes(uint64_t bytes);      /* 512 B, 1.2 MB */
struct human human_duration(int64_t duration); /* 850 us, 12.3 ms, 4.50 s, 2m 05s */
struct human human_percent(double fraction);   /* 12.5% */
struct human human_date(int64_t utc); /* 2025-01-31T09:30:00.250Z, from nanoseconds since 1970 */

static inline struct human human_share(uint64_t part, uint64_t whole)
{
    return human_percent(whole > 0 ? (double)part / (double)whole : 0);
}

/* The ending of a regular noun after this count: "" or "s". */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Decimal, or hexadecimal after 0x. These three give usage errors. */
MUST_USE struct error *parse_number(const char *text, uint64_t *number);
MUST_USE struct error *parse_pid(const char *text, pid_t *pid);

/* 4096, 64KB, 1.5GB; a bare number counts in `bare_unit`. */
MUST_USE struct error *parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes);

/* 30 and 30s are seconds; also 500ms, 5m, 2h, hh:mm:ss and dd:hh:mm:ss. */
MUST_USE struct error *parse_duration(const char *text, int64_t *duration);
