#include "capture/ipc/commands.h"

#include <stdio.h>

#include "base/limits.h"

static void take_text(struct cursor *payload, char *text, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer string = {0};

    ipc_take_string(payload, &string);
    snprintf(text, size, "%s", buffer_string(&string));
}

static struct error *parse_info(enum ipc_command command, const struct buffer *reply,
                                struct runtime_info *info)
{
    struct cursor payload = cursor_over(reply->data, reply->size);

    if (command == IPC_PROCESS_INFO_3)
        cursor_u32(&payload); /* the version of the reply, which only ever grows */
    info->inner_pid = cursor_u64(&payload);
    cursor_take(&payload, sizeof(struct guid));
    take_text(&payload, NULL, 0); /* the command line */
    take_text(&payload, NULL, 0); /* the operating system */
    take_text(&payload, info->architecture, sizeof(info->architecture));
    if (command != IPC_PROCESS_INFO) {
        take_text(&payload, info->assembly, sizeof(info->assembly));
        take_text(&payload, info->version, sizeof(info->version));
        info->version[strcspn(info->version, "+")] = '\0';
    }
    if (command == IPC_PROCESS_INFO_3)
        take_text(&payload, info->platform, sizeof(info->platform));
    info->major = command == IPC_PROCESS_INFO ? 5 : (unsigned)strtoul(info->version, NULL, 10);
    return cursor_check(&payload, "the runtime's description of itself");
}

static struct error *read_greeting(struct ipc_exchange *exchange)
{
    enum ipc_command *command = &exchange->request.command;
    struct runtime_info info = {.major = 3};

    if (exchange->refusal && *command != IPC_PROCESS_INFO) {
        *command = *command == IPC_PROCESS_INFO_3 ? IPC_PROCESS_INFO_2 : IPC_PROCESS_INFO;
        return ipc_repeat(exchange, 0);
    }
    TRY(exchange->refusal ? NULL : parse_info(*command, &exchange->reply, &info));
    exchange->client->runtime = info;
    return NULL;
}

void ipc_begin_greeting(struct ipc_exchange *exchange, struct ipc_client *client,
                        struct continuation then)
{
    ipc_begin(exchange, client, (struct ipc_request){IPC_PROCESS_INFO_3, .read = read_greeting},
              then);
}

struct error *ipc_greet(struct ipc_client *client)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};

    if (client->runtime.major)
        return NULL;
    ipc_begin_greeting(&exchange, client, NO_CONTINUATION);
    return ipc_await(&exchange);
}

static struct error *read_environment(struct ipc_exchange *exchange)
{
    CLEANUP(buffer_deinit)
    struct buffer block = TAKE_AND_RESET(exchange->reply, (struct buffer){0});
    struct cursor entries = cursor_over(block.data, block.size);

    for (uint32_t left = cursor_u32(&entries); left > 0 && !entries.overrun; left--) {
        ipc_take_string(&entries, &exchange->reply);
        buffer_putc(&exchange->reply, '\0');
    }
    TRY(cursor_check(&entries, "the runtime's environment"));
    return buffer_check(&exchange->reply);
}

static struct error *read_environment_size(struct ipc_exchange *exchange)
{
    struct cursor reply = cursor_over(exchange->reply.data, exchange->reply.size);
    uint32_t size = cursor_u32(&reply);

    TRY(ipc_check(exchange, "show its environment"));
    TRY(check_limit(MAX_ENVIRONMENT_SIZE, size));
    exchange->request.read = read_environment;
    return ipc_receive_more(exchange, size);
}

void ipc_begin_environment(struct ipc_exchange *exchange, struct ipc_client *client,
                           struct continuation then)
{
    ipc_begin(exchange, client,
              (struct ipc_request){IPC_PROCESS_ENVIRONMENT, .read = read_environment_size}, then);
}

/* A runtime that lacks the command never waits for it. */
static struct error *read_resumed(struct ipc_exchange *exchange)
{
    return exchange->refusal == HRESULT_UNKNOWN_COMMAND ? NULL : ipc_check(exchange, "resume");
}

void ipc_begin_resume(struct ipc_exchange *exchange, struct ipc_client *client,
                      struct continuation then)
{
    ipc_begin(exchange, client, (struct ipc_request){IPC_RESUME_RUNTIME, .read = read_resumed},
              then);
}

struct error *ipc_resume(struct ipc_client *client)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};

    ipc_begin_resume(&exchange, client, NO_CONTINUATION);
    return ipc_await(&exchange);
}
