/* The test plays the runtimes, on the reverse protocol, with their replies sent beforehand. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/listener.h"
#include "capture/ipc/message.h"
#include "capture/ipc/unix_socket.h"
#include "support/test.h"

struct stage {
    char path[64];
    struct ipc_listener *listener;
    struct ipc_client client;
};

static void stage_init(struct stage *stage)
{
    *stage = (struct stage){.client.timeout = MINUTE};
    snprintf(stage->path, sizeof(stage->path), "/tmp/clrlens-test-%d.sock", getpid());
    assert_ok(ipc_listener_create(stage->path, &stage->listener));
}

static void stage_deinit(struct stage *stage)
{
    ipc_listener_cleanup(&stage->listener);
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

static char accept_cookie(const struct stage *stage, struct ipc_client *client)
{
    *client = (struct ipc_client){.timeout = MINUTE};
    assert_ok(ipc_listener_accept(stage->listener, 0, client));
    return (char)client->cookie.bytes[0];
}

TEST(a_listener_tells_runtimes_apart)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;
    struct ipc_client other;
    char request[64];

    stage_init(&stage);
    CLEANUP(close_fd) int stranger = call_in(&stage, "GET / H", 'x');
    CLEANUP(close_fd) int first = call_in(&stage, "ADVR_V1", 'a');
    CLEANUP(close_fd) int second = call_in(&stage, "ADVR_V1", 'b');
    assert_int_equal(accept_cookie(&stage, &other), 'a');
    assert_int_equal(accept_cookie(&stage, &stage.client), 'b');
    assert_int_equal(stage.client.process.pid, getpid());

    assert_ok(ipc_send(&stage.client, IPC_RESUME_RUNTIME, &exchange));
    assert_int_equal(read(second, request, sizeof(request)), IPC_HEADER_SIZE);
    assert_memory_equal(request, "DOTNET_IPC_V1\0\x14\0\4\1\0\0", IPC_HEADER_SIZE);
    assert_int_equal(read(first, request, sizeof(request)), -1);

    CLEANUP(close_fd) int again = call_in(&stage, "ADVR_V1", 'b');
    assert_int_equal(accept_cookie(&stage, &other), 0);
    assert_ok(ipc_send(&stage.client, IPC_RESUME_RUNTIME, &exchange));
    assert_int_equal(read(again, request, sizeof(request)), IPC_HEADER_SIZE);
    assert_int_equal(read(stranger, request, sizeof(request)), 0);
    assert_fails(ipc_listener_create(stage.path, &(struct ipc_listener *){NULL}), "there already");
}

static bool answer(int connection, const char *reply, size_t size)
{
    char request[256];
    bool ready;

    error_destroy(observer_wait(NULL, connection, POLLIN, deadline_after(MINUTE), &ready));
    return read(connection, request, sizeof(request)) >= 0 && !write_all(connection, reply, size);
}

/* A child answers one request with these bytes. */
static void answer_with(struct stage *stage, const char *reply, size_t size)
{
    CLEANUP(close_fd) int connection = call_in(stage, "ADVR_V1", 'a');

    assert_ok(ipc_listener_accept(stage->listener, 0, &stage->client));
    stage->client.process.pid = 0;
    if (fork() == 0)
        _exit(!answer(connection, reply, size));
}

#define ANSWER(stage, reply) answer_with(stage, reply, sizeof(reply) - 1)
#define OK(size) "DOTNET_IPC_V1\0" size "\0\xff\0\0\0"

TEST(the_environment_follows_its_reply)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    stage_init(&stage);
    ANSWER(&stage, OK("\x1a") "\x10\0\0\0\0\0\1\0\0\0\4\0\0\0K\0=\0\xe9\0\0\0");
    assert_ok(ipc_environment(&stage.client, &environment));
    assert_string_equal(environment_find(&environment, "K"), "é");
    assert_null(environment_find(&environment, "L"));
}

TEST(a_runtime_that_has_yet_to_pause_is_asked_again)
{
    CLEANUP(stage_deinit) struct stage stage;
    static const char too_early[] = "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x57\0\7\x80";
    static const char accepted[] = OK("\x18") "\0\0\0\0";

    stage_init(&stage);
    int connection = call_in(&stage, "ADVR_V1", 'a');
    assert_ok(ipc_listener_accept(stage.listener, 0, &stage.client));
    if (fork() == 0) {
        bool has_failed = !answer(connection, too_early, sizeof(too_early) - 1);
        _exit(has_failed ||
              !answer(call_in(&stage, "ADVR_V1", 'a'), accepted, sizeof(accepted) - 1));
    }
    close(connection);
    stage.client.process.pid = 0;
    assert_ok(ipc_startup_profiler(&stage.client, &(struct profiler_request){.path = "/agent"}));
}

TEST(bad_replies_are_errors)
{
    CLEANUP(stage_deinit) struct stage stage;
    CLEANUP(buffer_deinit) struct buffer environment = {0};
    struct runtime_info info;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange attach = IPC_EXCHANGE;

    stage_init(&stage);
    ANSWER(&stage, "HTTP/1.1 400 Bad Request\r\n");
    assert_fails(ipc_resume(&stage.client), "does not speak");
    ANSWER(&stage, OK("\x18") "\1\0\0\0");
    assert_fails(ipc_runtime_info(&stage.client, &info), "description of itself");
    ANSWER(&stage, OK("\x1a") "\0\0\0\4\0\0");
    assert_fails(ipc_environment(&stage.client, &environment), "closed the connection");
    ANSWER(&stage, OK("\x1a") "\1\0\0\4\0\0");
    assert_fails(ipc_environment(&stage.client, &environment), "past the limit of 64.0 MB");
    ANSWER(&stage, OK("\x18") "\x6a\x13\x13\x80");
    assert_fails(ipc_attach_profiler(&stage.client, &(struct profiler_request){0}, &attach),
                 "0x8013136a");
    assert_int_equal(attach.refusal, 0x8013136a);
}

/* Waits for a child that keeps silent for twice the timeout, or if idle, for ever. */
static struct error *wait_for_silent_child(bool works)
{
    struct ipc_client client = {.timeout = SECOND};
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        for (int64_t end = deadline_after(2 * client.timeout); clock_monotonic() < end;) {
            if (!works)
                pause();
        }
        _exit(0);
    }
    close(ends[1]);
    assert_ok(process_read(child, &client.process));
    struct error *error = ipc_wait(&client, ends[0], IPC_WHILE_WORKING);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    close(ends[0]);
    return error;
}

TEST(only_idle_silence_times_out)
{
    assert_ok(wait_for_silent_child(true));
    assert_fails(wait_for_silent_child(false), "did not answer");
}

RUN_TESTS(cmocka_unit_test(a_listener_tells_runtimes_apart),
          cmocka_unit_test(the_environment_follows_its_reply),
          cmocka_unit_test(a_runtime_that_has_yet_to_pause_is_asked_again),
          cmocka_unit_test(bad_replies_are_errors), cmocka_unit_test(only_idle_silence_times_out))
