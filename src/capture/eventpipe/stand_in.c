#include "capture/eventpipe/stand_in.h"

#include <sys/socket.h>

static struct error *read_id(struct ipc_client *client, int connection, uint64_t *id)
{
    CLEANUP(buffer_deinit) struct buffer reply = {0};

    /* If the request was never sent, the runtime must not wait for it. */
    shutdown(connection, SHUT_WR);
    TRY(ipc_receive(client, connection, IPC_HEADER_SIZE + sizeof(*id), &reply));
    *id = load_u64(reply.data + IPC_HEADER_SIZE);
    return NULL;
}

static void stop_and_drain(const struct duty *duty)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange stop = IPC_EXCHANGE;
    struct ipc_client client = {.timeout = DAY, .has_socket = true, .socket_file = duty->kept[1]};
    uint64_t id = *(const uint64_t *)duty->context;
    int connection = duty->kept[0];
    char discarded[64 * KB];

    if (!id)
        error_destroy(read_id(&client, connection, &id));
    buffer_u64(&stop.request, id);
    error_destroy(ipc_send(&client, IPC_STOP_TRACING, &stop));

    struct pollfd watched[] = {{connection, POLLIN}, {stop.connection, POLLIN}};
    while (poll(watched, ARRAY_SIZE(watched), -1) > 0 && !watched[1].revents) {
        if (read(connection, discarded, sizeof(discarded)) <= 0)
            return;
    }
}

struct error *stand_in_appoint(struct eventpipe_session *session)
{
    struct duty duty = {
        .name = "eventpipe-drain",
        .kept = {session->start.connection, session->client->socket_file},
        .perform = stop_and_drain,
        .context = &session->id,
    };
    struct deputy successor;

    TRY(deputy_start(&successor, &duty));
    deputy_dismiss(&session->stand_in);
    session->stand_in = successor;
    return NULL;
}
