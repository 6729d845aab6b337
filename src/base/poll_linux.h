/* A bounded wait outside the loop, in a process whose signals may interrupt it at any rate. */
#pragma once

#include <errno.h>
#include <poll.h>

#include "base/clock.h"

/* Whether the descriptor became ready. A signal neither ends the wait nor starts it afresh. */
static inline bool poll_within(int fd, short events, int timeout_ms)
{
    int64_t deadline = deadline_after(timeout_ms * MILLISECOND);
    int ready;

    while ((ready = poll(&(struct pollfd){fd, events}, 1, timeout_ms)) < 0 && errno == EINTR)
        timeout_ms = (int)(MAX(deadline - clock_monotonic(), 0) / MILLISECOND);
    return ready > 0;
}
