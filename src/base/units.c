#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"

PRINTF_LIKE(1) static struct human human_printf(const char *format, ...)
{
    struct human human;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(human.text, sizeof(human.text), format, arguments);
    va_end(arguments);
    return human;
}

struct human human_count(uint64_t count)
{
    struct human digits = human_printf("%" PRIu64, count);
    struct human grouped = {0};
    char *out = grouped.text;

    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return grouped;
}

struct human human_bytes(uint64_t bytes)
{
    const char *prefix = "KMGTPE";
    double scaled = (double)bytes / 1024;

    if (bytes < KB)
        return human_printf("%" PRIu64 " B", bytes);
    for (; scaled >= 1023.95; prefix++)
        scaled /= 1024;
    return human_printf("%.1f %cB", scaled, *prefix);
}

struct human human_duration(int64_t duration)
{
    const char *sign = duration < 0 ? "-" : "";
    uint64_t size = duration < 0 ? -(uint64_t)duration : (uint64_t)duration;

    if (size == 0)
        return human_printf("0 ms");
    if (size < MICROSECOND)
        return human_printf("%" PRId64 " ns", duration);
    if (size < MILLISECOND)
        return human_printf("%" PRId64 " us", duration / MICROSECOND);
    /* What would be rounded up to the next unit is shown in that. */
    if (size < SECOND - MILLISECOND / 20)
        return human_printf("%.1f ms", (double)duration / MILLISECOND);
    if (size < MINUTE - SECOND / 200)
        return human_printf("%.2f s", (double)duration / SECOND);
    size = MAX(size, (uint64_t)MINUTE);
    if (size < HOUR)
        return human_printf("%s%" PRIu64 "m %02" PRIu64 "s", sign, size / MINUTE,
                            size / SECOND % 60);
    return human_printf("%s%" PRIu64 "h %02" PRIu64 "m", sign, size / HOUR, size / MINUTE % 60);
}

struct human human_date(int64_t utc)
{
    int64_t fraction = (utc % SECOND + SECOND) % SECOND;
    time_t seconds = utc / SECOND - (utc % SECOND < 0);
    struct human human;
    struct tm parts;

    size_t size =
        strftime(human.text, sizeof(human.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(human.text + size, sizeof(human.text) - size, ".%03dZ", (int)(fraction / MILLISECOND));
    return human;
}

struct human human_fraction(double count)
{
    if (count < 99.95)
        return human_printf("%.3g", count);
    return human_count(count < 0x1p63 ? (uint64_t)(count + 0.5) : 0);
}

struct human human_percent(double fraction)
{
    return human_printf("%.1f%%", 100 * fraction);
}

struct error *parse_number(const char *text, uint64_t *number)
{
    bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
    const char *digits = hexadecimal ? text + 2 : text;

    if (!*digits || digits[strspn(digits, hexadecimal ? DIGITS "abcdefABCDEF" : DIGITS)])
        return error_usage("'%s' is not a whole number", text);
    errno = 0;
    *number = strtoull(digits, NULL, hexadecimal ? 16 : 10);
    return errno == ERANGE ? error_usage("'%s' is too large", text) : NULL;
}

struct error *parse_pid(const char *text, pid_t *pid)
{
    uint64_t number = 0;
    CLEANUP(error_cleanup) struct error *error = parse_number(text, &number);

    if (error || number == 0 || number > INT32_MAX)
        return error_usage("'%s' is not a process id", text);
    *pid = (pid_t)number;
    return NULL;
}

struct unit {
    const char *suffix;
    uint64_t scale;
};

/* A decimal number and one of `units`, which end with the entry for no suffix. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    const char *end = text + strspn(text, DIGITS);

    if (*end == '.' && isdigit((unsigned char)end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    if (end == text)
        return false;
    const char *suffix = end + strspn(end, " ");
    for (; strcasecmp(units->suffix, suffix) != 0; units++) {
        if (!*units->suffix)
            return false;
    }
    long double scaled = strtold(text, NULL) * units->scale + 0.5L;
    *result = scaled < INT64_MAX ? (uint64_t)scaled : 0;
    return scaled < INT64_MAX;
}

struct error *parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes)
{
    const struct unit units[] = {
        {"B", 1},        {"K", KB},   {"KB", KB}, {"KiB", KB}, {"M", MB},
        {"MB", MB},      {"MiB", MB}, {"G", GB},  {"GB", GB},  {"GiB", GB},
        {"TB", KB * GB}, {"Ki", KB},  {"Mi", MB}, {"Gi", GB},  {"", bare_unit},
    };

    if (parse_scaled(text, units, bytes))
        return NULL;
    return error_hint(error_usage("'%s' is not a size", text),
                      "Write it like 64KB, 256MB or 1.5GB.");
}

/* hh:mm:ss or dd:hh:mm:ss, read from the right. Only the first part may pass its usual range. */
static bool parse_clock(const char *text, size_t parts, uint64_t *result)
{
    static const int64_t scales[] = {SECOND, MINUTE, HOUR, DAY};

    *result = 0;
    for (size_t part = parts; part-- > 0;) {
        size_t digits = strspn(text, DIGITS);
        if (digits == 0 || digits > 4 || text[digits] != (part > 0 ? ':' : '\0'))
            return false;
        int64_t amount = strtol(text, NULL, 10) * scales[part];
        if (part + 1 < parts && amount >= scales[part + 1])
            return false;
        *result += (uint64_t)amount;
        text += digits + 1;
    }
    return true;
}

struct error *parse_duration(const char *text, int64_t *duration)
{
    static const struct unit units[] = {
        {"ns", 1},       {"us", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE},
        {"min", MINUTE}, {"h", HOUR},         {"d", DAY},          {"", SECOND},
    };
    size_t parts = 1;
    uint64_t parsed;

    for (const char *at = text; *at; at++)
        parts += *at == ':';
    if (parts == 2) {
        return error_hint(error_usage("'%s' is ambiguous: it could be hh:mm or mm:ss", text),
                          "Write it like 30s, 5m or 00:00:30.");
    }
    if (parts == 1 ? parse_scaled(text, units, &parsed)
                   : parts <= 4 && parse_clock(text, parts, &parsed)) {
        *duration = (int64_t)parsed;
        return NULL;
    }
    return error_hint(error_usage("'%s' is not a duration", text),
                      "Write it like 30s, 500ms, 5m, 2h, hh:mm:ss or dd:hh:mm:ss.");
}
