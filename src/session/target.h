/* A running process as the user names it, and the way to it. */
#pragma once

#include "capture/ipc/listener.h"

enum {
    MAX_TARGETS = 200
};

struct pid_list {
    pid_t items[MAX_TARGETS];
    size_t count;
};

struct target_settings {
    struct pid_list pids; /* each of these is empty or NULL if not given */
    const char *name;
    const char *port;
    int64_t timeout;
};

static inline bool target_is_given(const struct target_settings *settings)
{
    return settings->pids.count > 0 || settings->name || settings->port;
}

/* Zero-initialised, it may be deinitialised. */
struct target {
    struct ipc_client client;
    struct ipc_listener *listener; /* if the runtime came to us; it may then await ipc_resume() */
};

/* Finds the one process, or on a port that we listen on, waits for the first to connect. */
MUST_USE struct error *target_init(struct target *target, const struct target_settings *settings,
                                   struct observer *observer);
void target_deinit(struct target *target);
