#include "capture/snapshot/copy_watch.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/agent_protocol.h"
#include "base/snapshot_protocol.h"
#include "base/thread.h"

/* The agent watches what the target takes. This is for what others take, clrlens included. */
#define FASTEST_GROWTH_PER_MS (8 * MB)

enum {
    SHORTEST_INTERVAL_MS = 5,
    LONGEST_INTERVAL_MS = 100
};

/* Gives the bytes to spare. The faults are read first, so that any delay errs on the safe side. */
static uint64_t send_limit(struct copy_watch *watch)
{
    struct snapshot_limit limit = {UINT64_MAX};
    uint64_t spare = UINT64_MAX;

    if (watch->process.pid && process_refresh(&watch->process)) {
        spare = excess(memory_gauge_read(&watch->gauge).bytes, watch->reserve);
        limit.page_faults =
            spare ? watch->process.minor_faults + spare / (uint64_t)getpagesize() : 0;
    }
    send(watch->socket, &limit, sizeof(limit), MSG_NOSIGNAL | MSG_DONTWAIT);
    return spare;
}

static void *keep_watch(void *argument)
{
    struct copy_watch *watch = argument;
    struct pollfd end = {.fd = watch->socket, .events = POLLRDHUP};

    for (uint64_t interval = 0; poll(&end, 1, (int)MAX(interval, SHORTEST_INTERVAL_MS)) <= 0;) {
        send(watch->channel, &(char){AGENT_HEARTBEAT}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        interval = send_limit(watch) / FASTEST_GROWTH_PER_MS;
        interval = MIN(interval, LONGEST_INTERVAL_MS);
    }
    return NULL;
}

struct error *copy_watch_start(struct copy_watch *watch)
{
    pin_set(&watch->pin);
    send_limit(watch);
    int errnum = thread_start(&watch->thread, keep_watch, watch);
    watch->is_running = errnum == 0;
    return errnum ? error_os(errnum, "cannot start a thread") : NULL;
}

void copy_watch_deinit(struct copy_watch *watch)
{
    pin_check(&watch->pin);
    if (TAKE_AND_RESET(watch->is_running, false)) {
        shutdown(watch->socket, SHUT_RDWR);
        pthread_join(watch->thread, NULL);
    }
    memory_gauge_deinit(&watch->gauge);
}
