#include "api/relay.h"

#include "api/errors.h"

struct clrlens_observer {
    struct observer leader; /* it only carries the cancellation */
    clrlens_notice_handler *handler;
    void *context;
};

static struct error *create(clrlens_notice_handler *handler, void *context,
                            struct clrlens_observer **created)
{
    CLEANUP(free_pointer) struct clrlens_observer *observer = NULL;

    TRY_ALLOC(observer = malloc(sizeof(*observer)));
    *observer = (struct clrlens_observer){.handler = handler, .context = context};
    TRY(observer_init(&observer->leader, NULL));
    *created = TAKE(observer);
    return NULL;
}

struct clrlens_error *clrlens_observer_new(clrlens_notice_handler *handler, void *context,
                                           struct clrlens_observer **observer)
{
    IN_C_LOCALE;
    *observer = NULL;
    return publish(create(handler, context, observer));
}

void clrlens_observer_cancel(struct clrlens_observer *observer)
{
    if (observer)
        observer_cancel(&observer->leader);
}

void clrlens_observer_free(struct clrlens_observer *observer)
{
    if (observer)
        observer_deinit(&observer->leader);
    free(observer);
}

static void pass_on(struct observer *observer, enum notice_kind kind, const char *text)
{
    static const enum clrlens_notice_kind kinds[] = {
        [NOTICE_WARNING] = CLRLENS_NOTICE_WARNING,
        [NOTICE_INFO] = CLRLENS_NOTICE_INFO,
        [NOTICE_DETAIL] = CLRLENS_NOTICE_DETAIL,
        [NOTICE_PROGRESS] = CLRLENS_NOTICE_PROGRESS,
    };
    const struct relay *relay = CONTAINER_OF(observer, struct relay, observer);
    struct clrlens_notice notice = {kinds[kind], text, relay->progress.objects,
                                    relay->progress.bytes};

    /* That only erases a terminal's line. */
    if (!*text)
        return;
    locale_t ours = uselocale(relay->host_locale);
    relay->host->handler(&notice, relay->host->context);
    uselocale(ours);
}

struct relay relay_to(const struct clrlens_observer *host, locale_t host_locale)
{
    return (struct relay){
        .observer =
            observer_follow(host ? &host->leader : NULL, host && host->handler ? pass_on : NULL),
        .host = host,
        .host_locale = host_locale,
    };
}

struct observer cancellation_of(const struct clrlens_observer *host)
{
    return observer_follow(host ? &host->leader : NULL, NULL);
}
