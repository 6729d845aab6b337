#include "capture/eventpipe/first_collection.h"

#include "base/clock.h"
#include "clr/providers.h"

#define INTERVAL_KEY "RefreshInterval="

/* A stop may wait for those of other sessions, and the collection's code has yet to be compiled. */
#define MARGIN_BEFORE (300 * MILLISECOND)
#define MARGIN_AFTER (400 * MILLISECOND)

struct first_collection first_collection_of(const struct eventpipe_request *request)
{
    for (size_t i = 0; i < request->provider_count; i++) {
        const struct eventpipe_provider *provider = &request->providers[i];
        if (strcmp(provider->name, METERS_PROVIDER) != 0)
            continue;
        const char *setting = strstr(provider->arguments ?: "", INTERVAL_KEY);
        double seconds = setting ? strtod(setting + strlen(INTERVAL_KEY), NULL) : 1;
        int64_t due = deadline_after(seconds > 0 ? (int64_t)MIN(seconds * SECOND, DAY) : SECOND);
        return (struct first_collection){due - MARGIN_BEFORE, due + MARGIN_AFTER};
    }
    return (struct first_collection){0};
}

int64_t first_collection_delay(struct first_collection collection)
{
    int64_t now = clock_monotonic();

    return now >= collection.from ? MAX(collection.until - now, 0) : 0;
}
