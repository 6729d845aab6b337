/* The values of flags that say how counters are read. */
#include "base/units.h"
#include "cli/options/options.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)

struct error *flag_interval(const struct flag *flag, const char *text, void *setting)
{
    const int64_t *interval = setting;

    TRY(flag_duration(flag, text, setting));
    if (*interval < SHORTEST_INTERVAL || *interval > DAY)
        return error_usage("it must be between 100ms and 24h");
    return NULL;
}

struct error *flag_series_limit(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_number(flag, text, setting));
    return *(uint64_t *)setting <= INT32_MAX ? NULL : error_usage("it is too large");
}
