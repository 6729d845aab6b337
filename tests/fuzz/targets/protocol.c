/*
 * What a process sends us. The first byte picks the conversation. The rest is what comes on each of
 * its connections in turn, with "NEXT" between.
 */
#include <fcntl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "capture/agent/session.h"
#include "capture/eventpipe/session.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/listener.h"
#include "capture/ipc/unix_socket.h"
#include "formats/nettrace/reader.h"
#include "support/fuzz.h"

static struct cursor replies;
static VEC(int) peers;

static void reply_on(int peer)
{
    struct cursor reply = take_until(&replies, "NEXT");

    require(write_all(peer, reply.at, cursor_left(&reply)) == 0 && shutdown(peer, SHUT_WR) == 0);
    must(vec_push(&peers, peer));
}

struct error *connect_to_input(struct ipc_client *client, int *connection) REPLACES(ipc_connect);
struct error *connect_to_input(struct ipc_client *client, int *connection)
{
    int pair[2];

    (void)client;
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) == 0);
    reply_on(pair[0]);
    *connection = pair[1];
    return NULL;
}

struct error *leave_nothing(struct eventpipe_session *session) REPLACES(session_cleanup_update);
struct error *leave_nothing(struct eventpipe_session *session)
{
    (void)session;
    return NULL;
}

static struct error *read_events(struct stream *stream)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {stream};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct event *event;

    TRY(nettrace_open(&input, &(struct source_options){&catalog}, &source));
    do
        TRY(source_next(source, &event));
    while (event);
    return NULL;
}

static struct error *ask_about_runtime(struct ipc_client *client)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};

    TRY(ipc_greet(client));
    ipc_begin_environment(&exchange, client, NO_CONTINUATION);
    return ipc_await(&exchange);
}

static struct error *record(struct ipc_client *client)
{
    static const struct eventpipe_provider provider = {"Shop"};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};

    TRY(eventpipe_start(&session, client, &(struct eventpipe_request){&provider, 1}));
    TRY(ipc_resume(client));
    TRY(read_events(&session.stream));
    return eventpipe_finish(&session);
}

static struct error *attach_agent(struct ipc_client *client)
{
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};
    CLEANUP(agent_session_deinit) struct agent_session session = {0};

    ipc_begin(&exchange, client, (struct ipc_request){IPC_ATTACH_PROFILER}, NO_CONTINUATION);
    TRY(ipc_await(&exchange));
    TRY(agent_session_adopt(&session, client, TAKE_FD(exchange.connection)));
    TRY(agent_session_command(&session, AGENT_START));
    return read_events(&session.stream);
}

static void call(const char *path)
{
    CLEANUP(close_fd) int file = open(path, O_PATH | O_CLOEXEC);
    int peer;

    require(unix_connect(file, &peer) == 0);
    reply_on(peer);
}

static struct error *hear_advertisements(struct ipc_client *client)
{
    CLEANUP(scratch_directory_deinit) struct buffer path = scratch_directory();
    CLEANUP(buffer_deinit) struct buffer socket = {0};
    CLEANUP(ipc_listener_cleanup) struct ipc_listener *listener = NULL;

    buffer_printf(&socket, "%s/port", buffer_string(&path));
    must(ipc_listener_create(buffer_string(&socket), &(struct ipc_listener_options){*client},
                             &listener));
    for (int i = 0; i < 4 && cursor_left(&replies) > 0; i++) {
        call(buffer_string(&socket));
        TRY(loop_turn(client->loop, 0));
    }
    ipc_listener_restrict(listener, getpid()); /* or it would wait to resume those that have left */
    return NULL;
}

void fuzz(struct cursor input)
{
    static struct error *(*const conversations[])(struct ipc_client *) = {
        ask_about_runtime, record, attach_agent, hear_advertisements};
    CLEANUP(loop_deinit) struct loop loop = {0};
    struct ipc_client client = {&loop, .timeout = MINUTE, .label = "the process"};
    size_t picked = cursor_u8(&input) % ARRAY_SIZE(conversations);

    replies = cursor_slice(&input, MIN(cursor_left(&input), 64 * KB)); /* what a socket holds */
    succeeds(conversations[picked](&client));
    vec_for_each (peer, &peers)
        close(*peer);
    peers.count = 0;
}
