/* The test plays the runtimes, on the reverse protocol. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/agent/load.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/listener.h"
#include "capture/ipc/unix_socket.h"
#include "support/test.h"

#define RESUME "DOTNET_IPC_V1\0\x14\0\4\1\0\0"
#define OK(size) "DOTNET_IPC_V1\0" size "\0\xff\0\0\0"
#define NO_ENVIRONMENT OK("\x1a") "\4\0\0\0\0\0\0\0\0\0"

struct stage {
    char path[64];
    struct loop loop;
    struct cleanup cleanup;
    struct ipc_listener *listener;
    struct ipc_client clients[2];
    size_t client_count;
};

static bool take_runtime(void *context, const struct ipc_client *client)
{
    struct stage *stage = context;

    if (stage->client_count == ARRAY_SIZE(stage->clients))
        return false;
    stage->clients[stage->client_count++] = *client;
    return true;
}

static void stage_init(struct stage *stage)
{
    const struct ipc_listener_options options = {
        {&stage->loop, &stage->cleanup, .timeout = MINUTE}, take_runtime, stage};

    *stage = (struct stage){0};
    snprintf(stage->path, sizeof(stage->path), "/tmp/clrlens-test-%d.sock", getpid());
    assert_ok(cleanup_init(&stage->cleanup));
    assert_ok(ipc_listener_create(stage->path, &options, &stage->listener));
}

static void stage_deinit(struct stage *stage)
{
    ipc_listener_cleanup(&stage->listener);
    cleanup_deinit(&stage->cleanup);
    loop_deinit(&stage->loop);
    assert_int_equal(access(stage->path, F_OK), -1);
}

static int call_in(const struct stage *stage, const char *magic, char cookie)
{
    CLEANUP(close_fd) int file = open(stage->path, O_PATH | O_CLOEXEC);
    char advertisement[34];
    int connection;

    snprintf(memset(advertisement, cookie, sizeof(advertisement)), 8, "%s", magic);
    assert_int_equal(unix_connect(file, &connection), 0);
    assert_int_equal(write_all(connection, advertisement, sizeof(advertisement)), 0);
    return connection;
}

/* Gives how many bytes the listener sends on the connection: 0 if it hangs up. */
static ssize_t await_request(struct stage *stage, int connection, char request[256])
{
    assert_ok(loop_wait(&stage->loop, connection, POLLIN, deadline_after(MINUTE), &(bool){false}));
    ssize_t size = read(connection, request, 256);
    return MAX(size, 0);
}

static void assert_resumed(struct stage *stage, int connection)
{
    char request[256];

    assert_int_equal(await_request(stage, connection, request), IPC_HEADER_SIZE);
    assert_memory_equal(request, RESUME, IPC_HEADER_SIZE);
}

TEST(a_listener_tells_runtimes_apart)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};
    char request[256];

    stage_init(&stage);
    CLEANUP(close_fd) int browser = call_in(&stage, "GET / H", 'x');
    CLEANUP(close_fd) int first = call_in(&stage, "ADVR_V1", 'a');
    CLEANUP(close_fd) int second = call_in(&stage, "ADVR_V1", 'b');
    CLEANUP(close_fd) int unwanted = call_in(&stage, "ADVR_V1", 'c');
    assert_resumed(&stage, unwanted);
    assert_int_equal(stage.clients[1].cookie.bytes[0], 'b');
    assert_int_equal(stage.clients[1].process.pid, getpid());

    ipc_begin_resume(&exchange, &stage.clients[1], NO_CONTINUATION);
    assert_resumed(&stage, second);
    ipc_exchange_deinit(&exchange);
    ipc_begin_resume(&exchange, &stage.clients[1], NO_CONTINUATION);
    assert_ok(loop_turn(&stage.loop, 0));
    CLEANUP(close_fd) int again = call_in(&stage, "ADVR_V1", 'b');
    assert_resumed(&stage, again);
    assert_int_equal(read(first, request, sizeof(request)), -1);
    assert_int_equal(read(browser, request, sizeof(request)), 0);
    assert_fails(ipc_listener_create(stage.path, &(struct ipc_listener_options){0},
                                     &(struct ipc_listener *){NULL}),
                 "there already");
}

TEST(strangers_are_only_resumed_and_hold_few_connections)
{
    CLEANUP(stage_deinit) struct stage stage;
    char request[256];
    int strangers[17];

    stage_init(&stage);
    ipc_listener_restrict(stage.listener, stage.cleanup.pid);
    for (size_t i = 0; i < ARRAY_SIZE(strangers); i++) {
        strangers[i] = call_in(&stage, "ADVR_V1", (char)('a' + i));
        assert_resumed(&stage, strangers[i]);
    }
    assert_int_equal(await_request(&stage, strangers[0], request), 0);
    assert_int_equal(read(strangers[1], request, sizeof(request)), -1);
    assert_int_equal(stage.client_count, 0);
    for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
        close(strangers[i]);
}

TEST(a_listener_without_descriptors_accepts_later)
{
    CLEANUP(stage_deinit) struct stage stage;
    struct rlimit limit;

    stage_init(&stage);
    stage.client_count = ARRAY_SIZE(stage.clients);
    CLEANUP(close_fd) int runtime = call_in(&stage, "ADVR_V1", 'a');
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, limit.rlim_max}), 0);
    struct error *error = loop_sleep(&stage.loop, 20 * MILLISECOND);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_ok(error);
    assert_true(stage.loop.turns < 5);
    assert_resumed(&stage, runtime);
}

struct reply {
    const char *bytes;
    size_t size;
};

#define REPLY(text) ((struct reply){text, sizeof(text) - 1})

/* A child answers a request with each of these in turn. */
static struct ipc_client *answer_with(struct stage *stage, const struct reply *replies)
{
    if (fork() == 0) {
        for (char request[1024]; replies->bytes; replies++) {
            CLEANUP(close_fd) int connection = call_in(stage, "ADVR_V1", 'a');
            poll(&(struct pollfd){connection, POLLIN}, 1, -1);
            if (read(connection, request, sizeof(request)) <= 0 ||
                write_all(connection, replies->bytes, replies->size) != 0)
                _exit(EXIT_FAILURE);
        }
        _exit(EXIT_SUCCESS);
    }
    while (stage->client_count == 0)
        assert_ok(loop_turn(&stage->loop, NO_DEADLINE));
    stage->clients->process.pid = stage->clients->process.inner_pid = 0;
    return stage->clients;
}

#define ANSWER(stage, ...) answer_with(stage, (struct reply[]){__VA_ARGS__, {0}})

static struct error *ask_for_environment(struct ipc_exchange *exchange, struct ipc_client *client)
{
    ipc_begin_environment(exchange, client, NO_CONTINUATION);
    return ipc_await(exchange);
}

TEST(the_environment_follows_its_reply)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};

    stage_init(&stage);
    assert_ok(ask_for_environment(
        &exchange,
        ANSWER(&stage, REPLY(OK("\x1a") "\x10\0\0\0\0\0\1\0\0\0\4\0\0\0K\0=\0\xe9\0\0\0"))));
    assert_string_equal(environment_find(&exchange.reply, "K"), "é");
    assert_null(environment_find(&exchange.reply, "L"));
}

TEST(a_runtime_that_has_yet_to_pause_is_asked_again)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(agent_loader_deinit) struct agent_loader loader = {0};

    stage_init(&stage);
    struct ipc_client *client = ANSWER(&stage, REPLY(NO_ENVIRONMENT),
                                       REPLY("DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x57\0\7\x80"),
                                       REPLY(OK("\x18") "\0\0\0\0"));
    client->runtime.major = 10;
    assert_ok(process_read(getpid(), &client->process));
    agent_begin_offer(&loader, client, (struct agent_request){0}, NO_CONTINUATION);
    assert_ok(agent_loader_await(&loader));
}

TEST(bad_replies_are_errors)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = {0};
    CLEANUP(agent_loader_deinit) struct agent_loader loader = {0};

    stage_init(&stage);
    assert_fails(ipc_resume(ANSWER(&stage, REPLY("HTTP/1.1 400 Bad Request\r\n"))),
                 "does not speak");
    assert_fails(ipc_greet(ANSWER(&stage, REPLY(OK("\x18") "\1\0\0\0"))), "description of itself");
    assert_fails(ask_for_environment(&exchange, ANSWER(&stage, REPLY(OK("\x1a") "\0\0\0\4\0\0"))),
                 "closed the connection");
    assert_fails(ask_for_environment(&exchange, ANSWER(&stage, REPLY(OK("\x1a") "\1\0\0\4\0\0"))),
                 "past the limit of 64.0 MB");
    stage.clients->runtime.major = 10;
    agent_begin_attach(&loader,
                       ANSWER(&stage, REPLY(NO_ENVIRONMENT), REPLY(OK("\x18") "\x6a\x13\x13\x80")),
                       (struct agent_request){0}, NO_CONTINUATION);
    struct error *refusal = agent_loader_await(&loader);
    assert_true(error_is(refusal, ERROR_REFUSED));
    assert_fails(refusal, "0x8013136a");
}

/* Judges a long silence of a child that works or idles. */
static struct error *check_silent_child(bool works)
{
    struct ipc_client client = {.timeout = SECOND};
    int64_t heard_at = 0;
    pid_t child = fork();

    if (child == 0) {
        for (;;) {
            if (!works)
                pause();
        }
    }
    assert_ok(process_read(child, &client.process));
    while (works && client.process.cpu_ticks == 0)
        assert_true(process_refresh(&client.process));
    while (!works && client.process.state != 'S')
        assert_true(process_refresh(&client.process));
    client.seen_ticks = works ? 0 : client.process.cpu_ticks;
    struct error *error = ipc_check_silence(&client, IPC_WHILE_WORKING, &heard_at);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return error;
}

TEST(only_idle_silence_times_out)
{
    assert_ok(check_silent_child(true));
    assert_fails(check_silent_child(false), "did not answer");
}

RUN_TESTS(cmocka_unit_test(a_listener_tells_runtimes_apart),
          cmocka_unit_test(strangers_are_only_resumed_and_hold_few_connections),
          cmocka_unit_test(a_listener_without_descriptors_accepts_later),
          cmocka_unit_test(the_environment_follows_its_reply),
          cmocka_unit_test(a_runtime_that_has_yet_to_pause_is_asked_again),
          cmocka_unit_test(bad_replies_are_errors), cmocka_unit_test(only_idle_silence_times_out))
