#include "capture/ipc/commands.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/limits.h"
#include "capture/ipc/message.h"

#define LONGEST_WAY_TO_PAUSE (3 * SECOND)
#define PAUSE_CHECK_INTERVAL (5 * MILLISECOND)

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

struct error *ipc_runtime_info(struct ipc_client *client, struct runtime_info *info)
{
    static const enum ipc_command commands[] = {IPC_PROCESS_INFO_3, IPC_PROCESS_INFO_2,
                                                IPC_PROCESS_INFO};
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;

    *info = (struct runtime_info){.major = 3};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        TRY(ipc_call(client, commands[i], IPC_PROMPT, &exchange));
        if (!exchange.refusal)
            return parse_info(commands[i], &exchange.reply, info);
    }
    return NULL;
}

struct error *ipc_environment(struct ipc_client *client, struct buffer *environment)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;
    CLEANUP(buffer_deinit) struct buffer block = {0};

    TRY(ipc_call(client, IPC_PROCESS_ENVIRONMENT, IPC_PROMPT, &exchange));
    TRY(ipc_check(client, &exchange, "show its environment"));
    struct cursor reply = cursor_over(exchange.reply.data, exchange.reply.size);
    uint32_t size = cursor_u32(&reply);
    TRY(check_limit(MAX_ENVIRONMENT_SIZE, size));
    TRY(ipc_receive(client, exchange.connection, size, &block));

    struct cursor entries = cursor_over(block.data, block.size);
    for (uint32_t left = cursor_u32(&entries); left > 0 && !entries.overrun; left--) {
        ipc_take_string(&entries, environment);
        buffer_putc(environment, '\0');
    }
    TRY(cursor_check(&entries, "the runtime's environment"));
    return buffer_check(environment);
}

struct error *ipc_resume(struct ipc_client *client)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;

    TRY(ipc_call(client, IPC_RESUME_RUNTIME, IPC_PROMPT, &exchange));
    /* A runtime that lacks the command never waits for it. */
    if (exchange.refusal == HRESULT_UNKNOWN_COMMAND)
        return NULL;
    return ipc_check(client, &exchange, "resume");
}

struct error *ipc_attach_profiler(struct ipc_client *client, const struct profiler_request *request,
                                  struct ipc_exchange *exchange)
{
    buffer_u32(&exchange->request, (uint32_t)MIN(client->timeout / MILLISECOND, INT32_MAX));
    buffer_append(&exchange->request, &request->class_id, sizeof(request->class_id));
    ipc_put_string(&exchange->request, request->path);
    buffer_u32(&exchange->request, (uint32_t)request->data_size);
    buffer_append(&exchange->request, request->data, request->data_size);
    TRY(ipc_call(client, IPC_ATTACH_PROFILER, IPC_PROMPT, exchange));

    struct cursor reply = cursor_over(exchange->reply.data, exchange->reply.size);
    exchange->refusal = exchange->refusal ?: cursor_u32(&reply);
    return ipc_check(client, exchange, "load the profiler");
}

/* A runtime connects just before it begins to wait, and until then calls the request invalid. */
struct error *ipc_startup_profiler(struct ipc_client *client,
                                   const struct profiler_request *request)
{
    int64_t deadline = deadline_after(LONGEST_WAY_TO_PAUSE);

    for (;;) {
        CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;

        buffer_append(&exchange.request, &request->class_id, sizeof(request->class_id));
        ipc_put_string(&exchange.request, request->path);
        TRY(ipc_call(client, IPC_STARTUP_PROFILER, IPC_PROMPT, &exchange));
        if (exchange.refusal != HRESULT_INVALID_ARGUMENT || clock_monotonic() >= deadline)
            return ipc_check(client, &exchange, "load the profiler at its start");
        TRY(observer_sleep(client->observer, PAUSE_CHECK_INTERVAL));
    }
}
