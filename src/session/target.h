/* A running process as the user names it, and the way to it. */
#pragma once

#include "capture/ipc/client.h"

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

/*
 * Opens the client on the process with this index among the pids, or else on the one that is named.
 * If that is to connect to us, it only sets `port` to the path to listen on, for the caller to
 * free.
 */
MUST_USE struct error *target_find(const struct target_settings *settings, size_t index,
                                   struct ipc_client *client, char **port);
