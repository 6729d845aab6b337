#include "capture/ipc/exchange.h"

#include <assert.h>
#include <errno.h>

#include "base/clock.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "capture/ipc/connection.h"

#define MAGIC "DOTNET_IPC_V1"
#define RETRY_INTERVAL (20 * MILLISECOND)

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

static struct header header_of(enum ipc_command command, size_t payload_size)
{
    return (struct header){MAGIC, (uint16_t)(sizeof(struct header) + payload_size),
                           (uint8_t)(command >> 8), (uint8_t)command};
}

bool ipc_send_now(int connection, enum ipc_command command, const void *payload, size_t size)
{
    struct header header = header_of(command, size);
    char message[sizeof(header) + sizeof(uint64_t)];

    assert(header.size <= sizeof(message));
    memcpy(message, &header, sizeof(header));
    if (size > 0)
        memcpy(message + sizeof(header), payload, size);
    return connection_send(connection, message, header.size) == header.size;
}

void ipc_exchange_deinit(struct ipc_exchange *exchange)
{
    if (exchange->state != IPC_IDLE)
        close_fd(&exchange->connection);
    watcher_stop(&exchange->watcher);
    buffer_deinit(&exchange->reply);
    buffer_deinit(&exchange->trailer);
    buffer_deinit(&exchange->message);
    error_destroy(exchange->outcome);
    *exchange = (struct ipc_exchange){0};
}

/* Has the present state run again when `fd` is ready, or a little later, until the timeout. */
static struct error *wait_for(struct ipc_exchange *exchange, int fd, short events, int64_t at_most)
{
    bool is_request_in = exchange->state == IPC_RECEIVING;

    TRY(ipc_check_silence(exchange->client,
                          is_request_in ? exchange->request.timeout_kind : IPC_PROMPT,
                          &exchange->heard_at));
    watcher_start(&exchange->watcher, exchange->client->loop, fd, events, deadline_after(at_most));
    return AGAIN;
}

static struct error *connect_and_write(struct ipc_exchange *exchange)
{
    const struct ipc_request *request = &exchange->request;
    struct buffer *message = &exchange->message;
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    struct error *error = ipc_connect(exchange->client, &exchange->connection);

    if (error == AGAIN)
        return wait_for(exchange, ipc_connect_fd(exchange->client), POLLIN, RETRY_INTERVAL);
    TRY(error);
    buffer_clear(&exchange->trailer);
    TRY(request->write ? request->write(exchange, &payload) : NULL);
    TRY(buffer_check(&payload));
    if (sizeof(struct header) + payload.size > UINT16_MAX)
        return error_new("the request takes %zu bytes, and a runtime accepts only %d",
                         sizeof(struct header) + payload.size, UINT16_MAX);

    struct header header = header_of(request->command, payload.size);
    buffer_clear(message);
    buffer_append(message, &header, sizeof(header));
    buffer_append(message, payload.data, payload.size);
    buffer_append(message, exchange->trailer.data, exchange->trailer.size);
    exchange->progress = 0;
    exchange->state = IPC_SENDING;
    return buffer_check(message);
}

static struct error *send_request(struct ipc_exchange *exchange)
{
    struct buffer *message = &exchange->message;

    while (exchange->progress < message->size) {
        ssize_t sent = connection_send(exchange->connection, message->data + exchange->progress,
                                       message->size - exchange->progress);
        if (sent < 0 && errno == EAGAIN)
            return wait_for(exchange, exchange->connection, POLLOUT, IPC_CHECK_INTERVAL);
        if (sent < 0)
            return ipc_hung_up(exchange->client, "before it could be asked");
        exchange->progress += (size_t)sent;
    }
    buffer_clear(message);
    exchange->was_sent = true;
    exchange->state = IPC_RECEIVING;
    return NULL;
}

/* Makes `message` this long. It grows only as bytes arrive. */
static struct error *receive(struct ipc_exchange *exchange, size_t size)
{
    struct buffer *message = &exchange->message;
    bool peeks = exchange->request.only_peeks;

    while (message->size < size) {
        size_t start = peeks ? 0 : message->size, wanted = MIN(size - start, 64 * KB);
        TRY_ALLOC(buffer_reserve(message, wanted));
        ssize_t received =
            (peeks ? connection_peek : read)(exchange->connection, message->data + start, wanted);
        if (received < 0 && errno == EAGAIN)
            return wait_for(exchange, exchange->connection, POLLIN, IPC_CHECK_INTERVAL);
        if (received <= 0)
            return ipc_hung_up(exchange->client, "before it had answered");
        message->size = start + (size_t)received;
        /* What has been peeked at keeps the connection readable. */
        if (peeks && message->size < size)
            return wait_for(exchange, -1, 0, RETRY_INTERVAL);
        exchange->heard_at = clock_monotonic();
    }
    return NULL;
}

static struct error *read_reply(struct ipc_exchange *exchange, size_t offset)
{
    buffer_clear(&exchange->reply);
    if (exchange->message.size > offset)
        buffer_append(&exchange->reply, exchange->message.data + offset,
                      exchange->message.size - offset);
    TRY(buffer_check(&exchange->reply));
    TRY(exchange->request.read ? exchange->request.read(exchange) : NULL);
    exchange->state = IPC_DONE;
    return NULL;
}

static struct error *receive_reply(struct ipc_exchange *exchange)
{
    struct header header;

    TRY(receive(exchange, sizeof(header)));
    memcpy(&header, exchange->message.data, sizeof(header));
    if (memcmp(header.magic, MAGIC, sizeof(MAGIC)) != 0 || header.size < sizeof(header) ||
        header.command_set != SERVER_COMMANDS)
        return error_hint(
            error_new("%s does not speak the .NET diagnostics protocol", exchange->client->label),
            reword(
                "A runtime's socket is named dotnet-diagnostic-PID-KEY-socket; its pid finds it."));
    TRY(receive(exchange, header.size));

    struct cursor payload =
        cursor_over(exchange->message.data + sizeof(header), header.size - sizeof(header));
    exchange->refusal = header.command == SERVER_OK ? 0 : cursor_u32(&payload) ?: HRESULT_FAILED;
    return read_reply(exchange, sizeof(header));
}

static struct error *take_step(struct ipc_exchange *exchange)
{
    switch (exchange->state) {
    case IPC_CONNECTING:
        return connect_and_write(exchange);
    case IPC_SENDING:
        return send_request(exchange);
    case IPC_RECEIVING:
        return receive_reply(exchange);
    default:
        assert(exchange->state == IPC_RECEIVING_MORE);
        return receive(exchange, exchange->progress) ?: read_reply(exchange, 0);
    }
}

void ipc_advance(struct ipc_exchange *exchange)
{
    struct error *error = NULL;

    watcher_stop(&exchange->watcher);
    while (!error && exchange->state != IPC_DONE)
        error = take_step(exchange);
    if (error == AGAIN)
        return;
    /* The runtime answers nobody else while it waits for the request on a connection. */
    if (error && !exchange->was_sent)
        close_fd(&exchange->connection);
    exchange->state = IPC_DONE;
    if (exchange->then.call)
        exchange->then.call(exchange->then.context, error);
    else
        exchange->outcome = error;
}

static void advance(struct watcher *watcher)
{
    ipc_advance(CONTAINER_OF(watcher, struct ipc_exchange, watcher));
}

struct error *ipc_repeat(struct ipc_exchange *exchange, int64_t delay)
{
    close_fd(&exchange->connection);
    exchange->state = IPC_CONNECTING;
    exchange->refusal = 0;
    exchange->was_sent = false;
    exchange->heard_at = deadline_after(delay);
    timer_start(&exchange->watcher, exchange->client->loop, exchange->heard_at);
    return AGAIN;
}

struct error *ipc_receive_more(struct ipc_exchange *exchange, size_t size)
{
    buffer_clear(&exchange->message);
    exchange->state = IPC_RECEIVING_MORE;
    exchange->progress = size;
    timer_start(&exchange->watcher, exchange->client->loop, 0);
    return AGAIN;
}

void ipc_begin(struct ipc_exchange *exchange, struct ipc_client *client, struct ipc_request request,
               struct continuation then)
{
    assert(exchange->state == IPC_IDLE || exchange->state == IPC_DONE);
    ipc_exchange_deinit(exchange);
    *exchange = (struct ipc_exchange){client, request, .connection = -1, .then = then,
                                      .watcher.callback = advance};
    error_destroy(ipc_repeat(exchange, 0));
}

struct error *ipc_await(struct ipc_exchange *exchange)
{
    struct loop *loop = exchange->client->loop;

    assert(!exchange->then.call);
    while (exchange->state != IPC_DONE)
        TRY(observer_check(loop->observer) ?: loop_turn(loop, NO_DEADLINE));
    return ipc_await_death(exchange->client, TAKE(exchange->outcome));
}

struct error *ipc_check(const struct ipc_exchange *exchange, const char *what)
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
    return error_refused("%s refused to %s: %s (0x%08x)", exchange->client->label, what, meaning,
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
