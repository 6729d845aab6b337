#include "capture/ipc/message.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/unicode.h"

#define MAGIC "DOTNET_IPC_V1"

enum {
    SERVER_COMMANDS = 0xff,
    SERVER_OK = 0x00,
};

struct header {
    char magic[sizeof(MAGIC)];
    uint16_t size; /* with the payload */
    uint8_t command_set;
    uint8_t command;
    uint16_t reserved;
};
_Static_assert(sizeof(struct header) == IPC_HEADER_SIZE, "it is sent as it lies");

void ipc_exchange_deinit(struct ipc_exchange *exchange)
{
    buffer_deinit(&exchange->request);
    buffer_deinit(&exchange->reply);
    buffer_deinit(&exchange->trailer);
    close_fd(&exchange->connection);
}

static struct error *send_all(struct ipc_client *client, int connection, const struct buffer *bytes)
{
    for (size_t done = 0; done < bytes->size;) {
        ssize_t sent = send(connection, bytes->data + done, bytes->size - done, MSG_NOSIGNAL);
        bool ready = true;
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN)
            return ipc_hung_up(client, "before it could be asked");
        else
            TRY(observer_wait(client->observer, connection, POLLOUT,
                              deadline_after(client->timeout), &ready));
        if (!ready)
            return ipc_timed_out(client);
    }
    return NULL;
}

struct error *ipc_send(struct ipc_client *client, enum ipc_command command,
                       struct ipc_exchange *exchange)
{
    CLEANUP(buffer_deinit) struct buffer message = {0};
    size_t size = sizeof(struct header) + exchange->request.size;
    struct header header = {MAGIC, (uint16_t)size, (uint8_t)(command >> 8), (uint8_t)command};

    TRY(buffer_check(&exchange->request));
    if (size > UINT16_MAX)
        return error_new("the request takes %zu bytes, and a runtime accepts only %d", size,
                         UINT16_MAX);
    buffer_append(&message, &header, sizeof(header));
    buffer_append(&message, exchange->request.data, exchange->request.size);
    buffer_append(&message, exchange->trailer.data, exchange->trailer.size);
    TRY(buffer_check(&message));

    if (!TAKE_AND_RESET(exchange->is_connected, false)) {
        close_fd(&exchange->connection);
        TRY(ipc_connect(client, &exchange->connection));
    }
    return send_all(client, exchange->connection, &message);
}

struct error *ipc_receive(struct ipc_client *client, int connection, size_t size,
                          struct buffer *into)
{
    while (size > 0) {
        size_t wanted = MIN(size, 64 * KB);
        TRY_ALLOC(buffer_reserve(into, wanted));
        TRY(ipc_wait(client, connection, IPC_PROMPT));
        ssize_t received = read(connection, into->data + into->size, wanted);
        if (received <= 0)
            return ipc_hung_up(client, "before it had answered");
        into->size += (size_t)received;
        size -= (size_t)received;
    }
    return NULL;
}

struct error *ipc_call(struct ipc_client *client, enum ipc_command command,
                       enum ipc_timeout_kind timeout, struct ipc_exchange *exchange)
{
    struct buffer *reply = &exchange->reply;
    struct header header;

    TRY(ipc_send(client, command, exchange));
    TRY(ipc_wait(client, exchange->connection, timeout));
    buffer_clear(reply);
    TRY(ipc_receive(client, exchange->connection, sizeof(header), reply));
    memcpy(&header, reply->data, sizeof(header));
    if (memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0 || header.size < sizeof(header) ||
        header.command_set != SERVER_COMMANDS)
        return error_hint(
            error_new("%s does not speak the .NET diagnostics protocol", client->label),
            "A runtime's socket is named dotnet-diagnostic-PID-KEY-socket; -p PID finds it.");

    buffer_clear(reply);
    TRY(ipc_receive(client, exchange->connection, header.size - sizeof(header), reply));
    struct cursor payload = cursor_over(reply->data, reply->size);
    exchange->refusal = header.command == SERVER_OK ? 0 : cursor_u32(&payload) ?: HRESULT_FAILED;
    return NULL;
}

struct error *ipc_check(const struct ipc_client *client, const struct ipc_exchange *exchange,
                        const char *what)
{
    static const struct {
        uint32_t hresult;
        const char *meaning;
    } refusals[] = {
        {HRESULT_UNKNOWN_COMMAND, "its runtime is too old"},
        {HRESULT_BAD_ENCODING, "it did not accept the request as written"},
        {HRESULT_INVALID_ARGUMENT, "an argument is not valid"},
        {0x8007000e, "it is out of memory"},
        {0x80131515, "its runtime does not support that"},
        {HRESULT_NOT_STARTED, "its runtime has not started yet"},
        {0x80131371, "its runtime has not started yet"},
    };
    const char *meaning = "it failed";

    if (!exchange->refusal)
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
        if (refusals[i].hresult == exchange->refusal)
            meaning = refusals[i].meaning;
    }
    return error_new("%s refused to %s: %s (0x%08x)", client->label, what, meaning,
                     exchange->refusal);
}

void ipc_put_string(struct buffer *payload, const char *string)
{
    CLEANUP(buffer_deinit) struct buffer utf16 = {0};

    if (string && *string)
        utf16_from_utf8(&utf16, string);
    buffer_u32(payload, (uint32_t)(utf16.size / 2));
    buffer_append(payload, utf16.data, utf16.size);
    payload->failed |= utf16.failed;
}

void ipc_take_string(struct cursor *payload, struct buffer *string)
{
    size_t units = cursor_u32(payload);
    const uint8_t *utf16 = cursor_take(payload, 2 * (uint64_t)units);

    if (utf16 && units > 0)
        utf8_from_utf16(string, utf16, units - (load_u16(utf16 + 2 * (units - 1)) == 0));
}
