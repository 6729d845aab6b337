/* The framing of the diagnostics protocol: a request, and the reply that answers it. */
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

/* One command on its connection. Start it as IPC_EXCHANGE. */
struct ipc_exchange {
    struct buffer request; /* the payloads of each */
    struct buffer reply;
    uint32_t refusal; /* the HRESULT with which the runtime refused, or 0 */
    int connection;   /* on which more may follow the reply */

    bool is_connected;     /* the next request goes on `connection`, not on a new one */
    struct buffer trailer; /* sent after the request, and left unread by the runtime */
};

#define IPC_EXCHANGE ((struct ipc_exchange){.connection = -1})

void ipc_exchange_deinit(struct ipc_exchange *exchange);

MUST_USE struct error *ipc_send(struct ipc_client *client, enum ipc_command command,
                                struct ipc_exchange *exchange);

/* Sends the request and reads the reply. A refusal is not an error yet. */
MUST_USE struct error *ipc_call(struct ipc_client *client, enum ipc_command command,
                                enum ipc_timeout_kind timeout, struct ipc_exchange *exchange);

/* Makes an error of a refusal to do `what`; NULL if there was none. */
MUST_USE struct error *ipc_check(const struct ipc_client *client,
                                 const struct ipc_exchange *exchange, const char *what);

/* Appends exactly `size` bytes from the connection. */
MUST_USE struct error *ipc_receive(struct ipc_client *client, int connection, size_t size,
                                   struct buffer *into);

/* Strings are counted UTF-16. NULL is written as the empty one; what is read is appended. */
void ipc_put_string(struct buffer *payload, const char *string);
void ipc_take_string(struct cursor *payload, struct buffer *string);
