/*
 * A real-time session of Event Tracing for Windows, which is named "clrlens-PID" after us.
 *
 * Windows keeps a session until somebody stops it. So a second clrlens.exe, the guard, waits for
 * our end and then does. Both may be killed, so starting a session first stops those that are left.
 */
#pragma once

#include "base/observer.h"
#include "base/units.h"
#include "capture/etw/inbox.h"
#include "formats/etl/session.h"

/* ETW hands over what it has this often. */
#define ETW_FLUSH_INTERVAL SECOND

/* Both are limits of ETW's filters. */
enum {
    ETW_MAX_PROCESSES = 8,
    ETW_MAX_ARGUMENTS_SIZE = 1024,
};

struct etw_options {
    uint32_t pids[ETW_MAX_PROCESSES]; /* no provider is enabled in any other process */
    size_t pid_count;
    uint64_t buffer_bytes;
    int64_t timeout;     /* for a process to answer each request */
    bool has_one_stream; /* all processors share a buffer, which is slower but keeps the order */
    bool cpu;            /* these two are the kernel's events, of the whole machine */
    bool os;
    bool has_stacks;
};

/* Enables a provider, or changes what it sends. */
struct etw_request {
    struct guid provider;
    uint64_t keywords;
    uint8_t level;
    bool has_stacks;
    bool needs_answers; /* it is left out if an earlier one has timed out */
    int64_t pause;      /* before the next request */
    size_t arguments_size;
    char arguments[ETW_MAX_ARGUMENTS_SIZE]; /* keys and values in turn, each with a NUL */
};

struct etw_losses {
    uint64_t events;
    uint64_t buffers;
};

/* The implementation embeds it. Only the loop's thread calls it. */
struct etw_session {
    /*
     * Has another thread make the requests in turn, since a runtime does its rundown or its heap
     * walk before it answers. Then the buffers are flushed. Earlier ones must be done.
     */
    struct error *(*request)(struct etw_session *session, const struct etw_request *requests,
                             size_t count);

    /* AGAIN until they are done, and then their outcome, once. A timeout does not end them. */
    struct error *(*outcome)(struct etw_session *session);

    /* So far. */
    struct etw_losses (*count_losses)(struct etw_session *session);

    /* The inbox is closed once the last records have come. A second call does nothing. */
    struct error *(*stop)(struct etw_session *session);

    /* Stops it if need be, and waits for nothing. */
    void (*destroy)(struct etw_session *session);

    struct etw_inbox inbox;
    struct etl_session clock;
    int64_t start; /* the clock's, on the monotonic one */
};

/* A usage error on any system but Windows. */
MUST_USE struct error *etw_check_system(void);

MUST_USE struct error *etw_session_start(const struct etw_options *options,
                                         struct observer *observer, struct etw_session **session);

/* True if these are the words of a guard, and then once it is done. */
bool etw_guard_if_asked(char **words);

/* For any thread of a program that is about to be ended: stops its session, if it has one. */
void etw_stop_own_session(void);
