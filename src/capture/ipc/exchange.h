/* One command of the diagnostics protocol and its reply, as a state machine on the client's loop.
 */
#pragma once

#include "capture/ipc/client.h"

/* The command set in the high byte, and the command in the low one. */
enum ipc_command {
    IPC_STOP_TRACING = 0x0201,
    IPC_COLLECT_TRACING = 0x0202, /* versions 2 to 6 follow it */
    IPC_ATTACH_PROFILER = 0x0301,
    IPC_STARTUP_PROFILER = 0x0302,
    IPC_PROCESS_INFO = 0x0400,
    IPC_RESUME_RUNTIME = 0x0401,
    IPC_PROCESS_ENVIRONMENT = 0x0402,
    IPC_PROCESS_INFO_2 = 0x0404,
    IPC_PROCESS_INFO_3 = 0x0408,
};

enum {
    IPC_HEADER_SIZE = 20
};

#define HRESULT_FAILED UINT32_C(0x80004005)
#define HRESULT_INVALID_ARGUMENT UINT32_C(0x80070057)
#define HRESULT_NOT_STARTED UINT32_C(0x8013135b)
#define HRESULT_BAD_ENCODING UINT32_C(0x80131384)
#define HRESULT_UNKNOWN_COMMAND UINT32_C(0x80131385)

/* Who is told, from the loop, that something has ended. It takes over the error. May be empty. */
struct continuation {
    void (*call)(void *context, struct error *outcome);
    void *context;
};

#define NO_CONTINUATION ((struct continuation){0})

struct ipc_exchange;

/* What is particular to a command. All but the first may be zero. */
struct ipc_request {
    enum ipc_command command;
    enum ipc_timeout_kind timeout_kind;

    /* Appends the payload. The exchange is connected by then. */
    struct error *(*write)(struct ipc_exchange *exchange, struct buffer *payload);

    /* Reads `reply` and `refusal`. It may end with ipc_repeat() or ipc_receive_more(). */
    struct error *(*read)(struct ipc_exchange *exchange);

    bool only_peeks; /* the reply is left on the connection */
};

/* Zero-initialised, it is idle. It may be used again once it is done. */
struct ipc_exchange {
    struct ipc_client *client;
    struct ipc_request request;
    struct buffer reply;   /* its payload */
    struct buffer trailer; /* `write` may fill it, to follow the request unread by the runtime */
    uint32_t refusal;      /* the HRESULT with which the runtime refused, or 0 */
    int connection;        /* on which more may follow the reply; it may be taken once done */
    bool was_sent;

    enum {
        IPC_IDLE,
        IPC_CONNECTING,
        IPC_SENDING,
        IPC_RECEIVING,
        IPC_RECEIVING_MORE,
        IPC_DONE
    } state;
    struct continuation then;
    struct error *outcome;
    struct watcher watcher;
    struct buffer message;
    size_t progress; /* the bytes that have been sent, or that are to be received */
    int64_t heard_at;
};

/* Without a continuation, ipc_await() gives the outcome. */
void ipc_begin(struct ipc_exchange *exchange, struct ipc_client *client, struct ipc_request request,
               struct continuation then);
MUST_USE struct error *ipc_await(struct ipc_exchange *exchange);

/* Goes as far as it can now, as the loop would at its next turn. */
void ipc_advance(struct ipc_exchange *exchange);

/* Hangs up, in whatever state it is, and leaves it idle. */
void ipc_exchange_deinit(struct ipc_exchange *exchange);

/* These two give AGAIN. The first sends `request` anew; the second replaces `reply`. */
MUST_USE struct error *ipc_repeat(struct ipc_exchange *exchange, int64_t delay);
MUST_USE struct error *ipc_receive_more(struct ipc_exchange *exchange, size_t size);

/* Makes an error of a refusal to do `what`; NULL if there was none. */
MUST_USE struct error *ipc_check(const struct ipc_exchange *exchange, const char *what);

/* Sends a request of up to 8 bytes on a new connection, at once or not at all. */
bool ipc_send_now(int connection, enum ipc_command command, const void *payload, size_t size);

/* Strings are counted UTF-16. NULL is written as the empty one; what is read is appended. */
void ipc_put_string(struct buffer *payload, const char *string);
void ipc_take_string(struct cursor *payload, struct buffer *string);
