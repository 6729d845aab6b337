#include <ctype.h>
#include <pthread.h>

#include "base/windows/win32.h"

enum {
    SECONDS_PER_DAY = 86400,
    DAYS_PER_400_YEARS = 146097,
    DAYS_BEFORE_1970 = 719468, /* from March of the year 0 */
};

static char **variables; /* "NAME=value", ending with NULL */

static void read_variables(void)
{
    wchar_t *block = GetEnvironmentStringsW();
    size_t count = 0;

    for (const wchar_t *at = block; at && *at; at += wcslen(at) + 1)
        count++;
    variables = calloc(count + 1, sizeof(*variables));
    const wchar_t *at = block;
    for (size_t i = 0; variables && i < count; i++, at += wcslen(at) + 1)
        variables[i] = utf8_from_wide(at);
    FreeEnvironmentStringsW(block);
}

char *getenv(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    size_t length = strlen(name);

    pthread_once(&once, read_variables);
    for (char **variable = variables; variable && *variable; variable++) {
        if (strncasecmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return *variable + length + 1;
    }
    return NULL;
}

long sysconf(__attribute__((unused)) int name)
{
    return (long)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    for (const char *at = bytes; size >= wanted_size; at++, size--) {
        if (wanted_size == 0 || (*at == *(const char *)wanted && !memcmp(at, wanted, wanted_size)))
            return (void *)at;
    }
    return NULL;
}

void *memrchr(const void *bytes, int wanted, size_t size)
{
    while (size-- > 0) {
        if (((const uint8_t *)bytes)[size] == (uint8_t)wanted)
            return (uint8_t *)bytes + size;
    }
    return NULL;
}

char *stpncpy(char *into, const char *text, size_t size)
{
    return strncpy(into, text, size) + strnlen(text, size);
}

char *strcasestr(const char *text, const char *wanted)
{
    size_t length = strlen(wanted);

    while (strncasecmp(text, wanted, length) != 0) {
        if (!*text++)
            return NULL;
    }
    return (char *)text;
}

char *strchrnul(const char *text, int wanted)
{
    return strchr(text, wanted) ?: (char *)text + strlen(text);
}

char *strndup(const char *text, size_t size)
{
    size_t length = strnlen(text, size);
    char *copy = calloc(length + 1, 1);

    return copy ? memcpy(copy, text, length) : NULL;
}

char *strsep(char **rest, const char *separators)
{
    char *word = *rest;

    if (word && (*rest = strpbrk(word, separators)))
        *(*rest)++ = '\0';
    return word;
}

const char *strsignal(int number)
{
    static char text[32];

    snprintf(text, sizeof(text), "signal %d", number);
    return text;
}

/* Where the two part within whole numbers, the longer number is the greater. */
int strverscmp(const char *left, const char *right)
{
    size_t start = 0, same = 0;

    for (; left[same] && left[same] == right[same]; same++)
        start = isdigit((uint8_t)left[same]) ? start : same + 1;
    size_t left_digits = strspn(left + start, "0123456789");
    size_t right_digits = strspn(right + start, "0123456789");
    bool are_whole = left_digits && right_digits && left[start] != '0' && right[start] != '0';
    return are_whole && left_digits != right_digits ? COMPARE(left_digits, right_digits)
                                                    : (uint8_t)left[same] - (uint8_t)right[same];
}

static int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Years that begin in March have their leap day last. The month counts from 0, and may overflow. */
static int64_t days_since_1970(int64_t year, int64_t month)
{
    year += floor_divide(month - 2, 12);
    month -= 2 + 12 * floor_divide(month - 2, 12);
    return 365 * year + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) +
           (153 * month + 2) / 5 - DAYS_BEFORE_1970;
}

time_t timegm(struct tm *parts)
{
    int64_t days = days_since_1970(parts->tm_year + INT64_C(1900), parts->tm_mon);

    return (days + parts->tm_mday - 1) * SECONDS_PER_DAY + parts->tm_hour * INT64_C(3600) +
           parts->tm_min * INT64_C(60) + parts->tm_sec;
}

/* The C runtime knows no date before 1970, or after 3000. */
struct tm *gmtime_r(const time_t *seconds, struct tm *parts)
{
    int64_t days = floor_divide(*seconds, SECONDS_PER_DAY);
    int second = (int)(*seconds - days * SECONDS_PER_DAY), month = 11;
    int64_t year = 1971 + floor_divide(days * 400, DAYS_PER_400_YEARS);

    while (days_since_1970(year, 0) > days)
        year--;
    while (days_since_1970(year, month) > days)
        month--;
    *parts = (struct tm){second % 60,   second / 60 % 60,
                         second / 3600, (int)(days - days_since_1970(year, month)) + 1,
                         month,         (int)(year - 1900)};
    return parts;
}

struct tm *localtime_r(const time_t *seconds, struct tm *parts)
{
    return localtime_s(parts, seconds) == 0 ? parts : NULL;
}

struct order {
    size_t size;
    int (*compare)(const void *, const void *, void *);
    void *context;
};

static void merge_sort(const struct order *order, char *items, size_t count, char *spare)
{
    if (count < 2)
        return;
    size_t size = order->size, half = count / 2;
    char *right = items + half * size, *end = items + count * size;

    merge_sort(order, items, half, spare);
    merge_sort(order, right, count - half, spare);
    memcpy(spare, items, half * size);
    for (char *left = spare; items < right; items += size) {
        bool is_right_next = right < end && order->compare(left, right, order->context) > 0;
        char **from = is_right_next ? &right : &left;
        memcpy(items, *from, size);
        *from += size;
    }
}

static int compare_in_order(void *context, const void *left, const void *right)
{
    const struct order *order = context;

    return order->compare(left, right, order->context);
}

void qsort_r(void *items, size_t count, size_t size,
             int (*compare)(const void *, const void *, void *), void *context)
{
    struct order order = {size, compare, context};
    CLEANUP(free_pointer) char *spare = malloc(count / 2 * size + 1);

    if (spare)
        merge_sort(&order, items, count, spare);
    else
        qsort_s(items, count, size, compare_in_order, &order);
}

static int compare_plainly(const void *left, const void *right, void *compare)
{
    return ((int (*)(const void *, const void *))compare)(left, right);
}

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    qsort_r(items, count, size, compare_plainly, compare);
}
