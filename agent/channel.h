/*
 * The agent's end of the connection to clrlens, and the watchdog on it. A function that returns
 * false has found clrlens gone, or silent for AGENT_TIMEOUT; all later calls then fail too.
 */
#pragma once

#include "base/agent_protocol.h"
#include "base/snapshot_protocol.h"

struct channel {
    int fd;
    int *passed_fds;     /* if set, it takes SNAPSHOT_SOCKETS descriptors from clrlens, once */
    bool allows_silence; /* only a closed connection then counts as lost */
    int64_t last_heard;
    bool has_heard;
    bool is_lost;
    bool start_pending;
    bool stop_pending;
};

/*
 * A new descriptor for the connection on which the token waits, or -1. Call it while the runtime
 * is serving the attach request. It consumes the token.
 */
int channel_find(const uint8_t token[AGENT_TOKEN_SIZE]);

/* At the runtime's start: a connection to the clrlens that launched it, or -1. */
int channel_connect(bool is_guard);

/* What clrlens says first on such a connection, unless it is the guard's. */
bool channel_read_request(int fd, struct agent_request *request);

/* Borrows the descriptor. */
struct channel channel_over(int fd);

/* Waits for the first word from clrlens. */
bool channel_await_peer(struct channel *channel);

/* Waits until clrlens says something, be it a heartbeat, or `other_fd` is readable. */
bool channel_wait(struct channel *channel, int other_fd);

/* Whether a command had arrived. */
bool channel_next_command(struct channel *channel, enum agent_command *command);

/* Sends a frame, followed by `value` bytes unless `bytes` is NULL. It never raises SIGPIPE. */
bool channel_send(struct channel *channel, enum agent_frame_kind kind, uint64_t value,
                  const void *bytes);
