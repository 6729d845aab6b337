/*
 * What clrlens and its agent say to each other. Both come from one build, so it has no versions.
 *
 * The channel is the very connection on which clrlens asked the runtime to load the agent. The
 * request is followed by a token, which the runtime leaves unread and by which the agent knows the
 * connection. After the runtime's reply clrlens sends single-byte commands, and the agent frames.
 *
 * An agent that is loaded at the runtime's start has no such connection. It connects to an abstract
 * socket that is named after its process, and reads the request from there.
 *
 * The guard needs less. It is at work once it has loaded, hears one heartbeat and at last
 * AGENT_STOP, and says nothing but AGENT_FRAME_DYING and AGENT_FRAME_END. At the runtime's start it
 * knows its job by its CLSID, and waits for no request.
 */
#pragma once

#include "base/units.h"

/* With its NUL, these are the 16 bytes of the agent's CLSID. */
#define AGENT_CLASS_ID "clrlens.agent.1"
#define GUARD_CLASS_ID "clrlens.guard.1"

/* The names of those sockets, for printf() with the pid. */
#define AGENT_LAUNCH_SOCKET "clrlens-launch %d"
#define GUARD_LAUNCH_SOCKET "clrlens-guard %d"

/* An agent that hears nothing for this long takes clrlens for stopped or stuck, and leaves. */
#define AGENT_TIMEOUT (4 * SECOND)
#define AGENT_HEARTBEAT_INTERVAL (250 * MILLISECOND)

enum {
    AGENT_TOKEN_SIZE = 32
};

enum agent_job {
    AGENT_JOB_HEAP_WALK,
    AGENT_JOB_SAMPLING,
    AGENT_JOB_GUARD,
    AGENT_JOB_SNAPSHOT, /* see snapshot_protocol.h */
    AGENT_JOB_NATIVE_SAMPLING,
    AGENT_JOB_EXIT_HOLD, /* it does nothing but AGENT_HOLDS_EXIT */
};

/* For AGENT_JOB_SAMPLING, but the last is for any job. */
enum agent_option {
    AGENT_SAMPLES_RANDOMLY = 1 << 0, /* the runtime can; otherwise it gives ticks */
    AGENT_NATIVE_FRAMES = 1 << 1,
    AGENT_COUNTS_ALL = 1 << 2, /* only for an agent that is loaded at the runtime's start */
    AGENT_WALKS_HEAP = 1 << 3, /* when it is told to stop */
    AGENT_MAY_FORK = 1 << 4, /* instead, if it is then passed the sockets of snapshot_protocol.h */

    /* It tells of survivors and their deaths as it goes, never walks, and keeps no agent out. */
    AGENT_IN_BACKGROUND = 1 << 5,

    AGENT_HOLDS_EXIT = 1 << 6, /* of the process, until the job has ended */
};

/* The client data of the attach request. */
struct agent_request {
    uint8_t token[AGENT_TOKEN_SIZE];
    uint32_t job; /* enum agent_job */
    uint32_t options;
};

/* Why the agent declines to load. The runtime passes these on as the HRESULT of its reply. */
#define AGENT_BAD_REQUEST UINT32_C(0xa0c10001)
#define AGENT_OLD_RUNTIME UINT32_C(0xa0c10002)
#define AGENT_NO_CHANNEL UINT32_C(0xa0c10003)
#define AGENT_BUSY UINT32_C(0xa0c10004)
#define AGENT_NO_RESOURCES UINT32_C(0xa0c10005)
#define AGENT_OVERLOOKED UINT32_C(0xa0c10006)
#define AGENT_UNLOADING UINT32_C(0xa0c10007)
#define AGENT_NO_HOOKS UINT32_C(0xa0c10008)
#define AGENT_NO_SESSION UINT32_C(0xa0c10040) /* it only ends a job */

enum agent_command {
    AGENT_HEARTBEAT = '.', /* the first one is answered with AGENT_FRAME_HELLO */
    AGENT_START = 'S',
    AGENT_STOP = 'Q', /* for a job that runs until it is told */
};

enum agent_frame_kind {
    AGENT_FRAME_HELLO = 1, /* `value` is the process's resident memory, not counting files */
    AGENT_FRAME_TRACE,     /* `value` bytes of nettrace follow */
    AGENT_FRAME_END,       /* `value` is the job's HRESULT */
    AGENT_FRAME_DYING,     /* of an unhandled exception, as soon as the guard is told to stop */
    AGENT_FRAME_EXITING,   /* and AGENT_HOLDS_EXIT has taken effect */
};

struct agent_frame {
    uint64_t kind;
    uint64_t value;
};
