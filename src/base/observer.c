#include "base/observer.h"

#include <errno.h>

#include "base/buffer.h"
#include "base/wakeup.h"

struct error *observer_init(struct observer *observer, notice_handler *handler)
{
    *observer = (struct observer){
        .handler = handler,
        .cancel_fd = wakeup_create(),
    };
    return observer->cancel_fd < 0 ? error_os(errno, "cannot create a descriptor") : NULL;
}

void observer_deinit(struct observer *observer)
{
    close_fd(&observer->cancel_fd);
}

struct observer observer_follow(const struct observer *leader, notice_handler *handler)
{
    return (struct observer){
        .handler = handler,
        .cancel_fd = leader ? leader->cancel_fd : -1,
        .shared_cancelled = leader ? &leader->cancelled : NULL,
    };
}

void notify(struct observer *observer, enum notice_kind kind, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    va_list arguments;

    if (!observer || !observer->handler)
        return;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    observer->handler(observer, kind, buffer_string(&text));
}

void notify_error(struct observer *observer, struct error *error)
{
    if (error && error->hint)
        notify(observer, NOTICE_WARNING, "%s. %s", error->message, error->hint);
    else if (error)
        notify(observer, NOTICE_WARNING, "%s", error->message);
    error_destroy(error);
}

void observer_cancel(struct observer *observer)
{
    if (!observer)
        return;
    int saved_errno = errno;
    observer->cancelled = true;
    wakeup_signal(observer->cancel_fd);
    errno = saved_errno;
}

void observer_resume(struct observer *observer)
{
    if (!observer || observer->shared_cancelled)
        return;
    observer->cancelled = false;
    wakeup_clear(observer->cancel_fd);
}
