/* An agent in a process, and the nettrace bytes that its job sends. */
#pragma once

#include "base/agent_protocol.h"
#include "base/input.h"
#include "capture/ipc/client.h"

/*
 * Zero-initialised, it may be deinitialised. Reading it is what tells the agent that clrlens is
 * alive, so it must be read more often than AGENT_TIMEOUT. It ends when the job has succeeded and
 * the agent has asked to be detached; any other end is an error.
 */
struct agent_session {
    struct stream stream;    /* which waits; lend it, for destroying it does nothing */
    uint64_t resident_bytes; /* the process's, not counting files; 0 if unknown */

    struct ipc_client *client; /* NULL until it is open */
    int channel;
    int64_t last_heartbeat;
    int64_t heard_at;
    struct agent_frame frame;
    size_t frame_received;
    uint64_t trace_left; /* of the current frame */
    bool has_greeted;
    bool is_exit_held; /* until the job has ended */
    bool has_ended;
};

/* Loads the agent, which does nothing yet. It fails as agent_begin_attach() does. */
MUST_USE struct error *agent_session_open(struct agent_session *session, struct ipc_client *client,
                                          struct agent_request request);

/* The same for an agent that has been loaded in another way. It takes over the channel. */
MUST_USE struct error *agent_session_adopt(struct agent_session *session, struct ipc_client *client,
                                           int channel);

/* As the stream's read, but it gives AGAIN instead of waiting. */
MUST_USE struct error *agent_session_receive(struct agent_session *session, void *into,
                                             size_t capacity, size_t *size);

/* For a reader that has no room: sends a heartbeat if one is due. */
void agent_session_keep_alive(struct agent_session *session);

/* AGENT_START, and later AGENT_STOP for a job that needs it. */
MUST_USE struct error *agent_session_command(struct agent_session *session,
                                             enum agent_command command);

/* Hangs up, at which an agent that is still there ends its job and detaches. */
void agent_session_deinit(struct agent_session *session);
