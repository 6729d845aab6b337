#include "agent/channel.h"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include "support/test.h"

struct pair {
    int agent, peer;
};

static struct pair connect_pair(void)
{
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return (struct pair){ends[0], ends[1]};
}

static void pair_deinit(struct pair *pair)
{
    close_fd(&pair->agent);
    close_fd(&pair->peer);
}

static void say(int fd, const void *bytes, size_t size)
{
    assert_int_equal(write(fd, bytes, size), size);
}

static ssize_t unread_bytes(int fd)
{
    return recv(fd, (char[100]){0}, 100, MSG_PEEK | MSG_DONTWAIT);
}

TEST(the_channel_is_found_and_other_sockets_keep_their_data)
{
    const uint8_t token[AGENT_TOKEN_SIZE + 1] = "the token that clrlens has sent";
    CLEANUP(pair_deinit) struct pair other = connect_pair();
    CLEANUP(pair_deinit) struct pair longer = connect_pair();
    CLEANUP(pair_deinit) struct pair ours = connect_pair();

    say(other.peer, token + 1, AGENT_TOKEN_SIZE);
    say(longer.peer, token, AGENT_TOKEN_SIZE + 1);
    assert_int_equal(channel_find(token), -1);

    say(ours.peer, token, AGENT_TOKEN_SIZE);
    CLEANUP(close_fd) int found = channel_find(token);
    say(found, "!", 1);
    assert_int_equal(unread_bytes(ours.peer), 1);
    assert_int_equal(unread_bytes(ours.agent), -1);
    assert_int_equal(unread_bytes(other.agent), AGENT_TOKEN_SIZE);
    assert_int_equal(unread_bytes(longer.agent), AGENT_TOKEN_SIZE + 1);
}

TEST(start_comes_before_stop_and_other_bytes_mean_nothing)
{
    CLEANUP(pair_deinit) struct pair pair = connect_pair();
    struct channel channel = channel_over(pair.agent);
    enum agent_command command;

    say(pair.peer, ".Q\0\xffSS", 6);
    assert_true(channel_await_peer(&channel));
    assert_true(channel_next_command(&channel, &command) && command == AGENT_START);
    assert_true(channel_next_command(&channel, &command) && command == AGENT_STOP);
    assert_false(channel_next_command(&channel, &command));
}

TEST(a_peer_that_has_hung_up_raises_no_signal)
{
    CLEANUP(pair_deinit) struct pair pair = connect_pair();
    struct channel channel = channel_over(pair.agent);

    close_fd(&pair.peer);
    assert_false(channel_send(&channel, AGENT_FRAME_HELLO, 0, NULL));
    assert_false(channel_wait(&channel, -1));
}

TEST(a_peer_that_neither_reads_nor_speaks_is_lost)
{
    CLEANUP(pair_deinit) struct pair pair = connect_pair();
    CLEANUP(free_pointer) void *trace = calloc(16, MB);
    struct channel channel = channel_over(pair.agent);

    channel.last_heard -= AGENT_TIMEOUT;
    assert_false(channel_send(&channel, AGENT_FRAME_TRACE, 16 * MB, trace));
}

TEST(heartbeats_count_that_came_while_the_process_was_stopped)
{
    CLEANUP(pair_deinit) struct pair pair = connect_pair();
    struct channel channel = channel_over(pair.agent);

    channel.last_heard -= 2 * AGENT_TIMEOUT;
    say(pair.peer, ".", 1);
    assert_true(channel_wait(&channel, -1));
}

TEST(silence_may_be_allowed)
{
    CLEANUP(pair_deinit) struct pair pair = connect_pair();
    CLEANUP(close_fd) int ready = eventfd(1, 0);
    struct channel channel = channel_over(pair.agent);

    channel.last_heard -= 2 * AGENT_TIMEOUT;
    channel.allows_silence = true;
    assert_true(channel_wait(&channel, ready));
    close_fd(&pair.peer);
    assert_false(channel_wait(&channel, ready));
}

TEST(without_a_listener_there_is_no_channel)
{
    assert_int_equal(channel_connect(false), -1);
    assert_int_equal(channel_connect(true), -1);
}

RUN_TESTS(cmocka_unit_test(the_channel_is_found_and_other_sockets_keep_their_data),
          cmocka_unit_test(start_comes_before_stop_and_other_bytes_mean_nothing),
          cmocka_unit_test(a_peer_that_has_hung_up_raises_no_signal),
          cmocka_unit_test(a_peer_that_neither_reads_nor_speaks_is_lost),
          cmocka_unit_test(heartbeats_count_that_came_while_the_process_was_stopped),
          cmocka_unit_test(silence_may_be_allowed),
          cmocka_unit_test(without_a_listener_there_is_no_channel))
