/* Records put straight into an inbox. A tick is a millisecond, and at first all lie ahead. */
#include "base/clock.h"
#include "capture/etw/requests.h"
#include "capture/etw/stream.h"
#include "clr/providers.h"
#include "support/test.h"

#define WORDS(...) cursor_over((const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

enum {
    PID = 40,
    CHILD = 50,
    STRANGER = 60,
    LATER = 50000,
};

struct rig {
    struct etw_session session;
    struct etw_losses losses;
    struct catalog catalog;
    struct etw_stream stream;
    struct buffer text;
};

static struct etw_losses count_losses(struct etw_session *session)
{
    return CONTAINER_OF(session, struct rig, session)->losses;
}

static struct error *stop(struct etw_session *session)
{
    etw_inbox_close(&session->inbox, NULL);
    return NULL;
}

static void destroy(struct etw_session *session)
{
    etw_inbox_deinit(&session->inbox);
}

static void rig_init(struct rig *rig, struct etw_options options)
{
    *rig = (struct rig){{.count_losses = count_losses,
                         stop,
                         destroy,
                         .clock = {0, 1000, .pointer_size = 4},
                         clock_monotonic()}};
    options.pids[options.pid_count++] = PID;
    etw_inbox_init(&rig->session.inbox, options.has_one_stream);
    assert_ok(etw_stream_init(&rig->stream, &rig->session, &options,
                              &(struct source_options){&rig->catalog, .without_stacks = true},
                              NULL));
}

static void rig_deinit(struct rig *rig)
{
    etw_stream_deinit(&rig->stream);
    catalog_deinit(&rig->catalog);
    buffer_deinit(&rig->text);
}

static void put_event(struct rig *rig, int64_t ticks, uint32_t pid, uint16_t id)
{
    const struct etl_record record = {
        {.id = id, RECORD_MODERN, .pointer_size = 4}, LATER + ticks, pid, pid};

    etw_inbox_put(&rig->session.inbox, &record, 0);
}

static void put_kernel(struct rig *rig, uint32_t pid, uint16_t id, struct cursor payload)
{
    const struct etl_record record = {
        {.id = id, RECORD_KERNEL, .version = 3, .opcode = (uint8_t)id, .pointer_size = 4},
        LATER,
        pid,
        pid,
        .payload = payload};

    etw_inbox_put(&rig->session.inbox, &record, 0);
}

/* What it gives within three turns, each as "NAME@PID ". */
static const char *drain(struct rig *rig)
{
    const struct event *event;

    buffer_clear(&rig->text);
    for (int turns = 0; turns < 3;) {
        struct error *error = etw_stream_next(&rig->stream, &event);
        assert_ok(error == AGAIN ? NULL : error);
        if (event)
            buffer_printf(&rig->text, "%s@%u ", event->type->name,
                          catalog_pid(&rig->catalog, event->process));
        else
            turns++;
    }
    return buffer_string(&rig->text);
}

TEST(a_record_waits_for_earlier_ones_of_other_processors)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, (struct etw_options){0});
    put_event(&rig, 900, PID, 2);
    assert_string_equal(drain(&rig), "");
    rig.session.start -= MINUTE;
    put_event(&rig, 100, PID, 1);
    put_event(&rig, 200, STRANGER, 9);
    put_event(&rig, LATER, PID, 3);
    assert_string_equal(drain(&rig), "EventID(1)@40 EventID(2)@40 ");
    assert_ok(etw_stream_stop(&rig.stream));
    assert_string_equal(drain(&rig), "EventID(3)@40 ");
    assert_int_equal(rig.stream.decoder.late_events, 0);
}

TEST(one_stream_is_given_at_once_as_it_came)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, (struct etw_options){.has_one_stream = true});
    put_event(&rig, 2, PID, 1);
    put_event(&rig, 1, PID, 2);
    assert_string_equal(drain(&rig), "EventID(1)@40 EventID(2)@40 ");
}

TEST(a_child_is_followed_until_its_pid_is_free_again)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, (struct etw_options){.os = true});
    put_kernel(&rig, STRANGER, KERNEL_ID(3, 1), WORDS(0, STRANGER + 1, STRANGER));
    put_kernel(&rig, PID, KERNEL_ID(3, 1), WORDS(0, CHILD, PID));
    put_kernel(&rig, CHILD, KERNEL_ID(4, 67), WORDS(0));
    put_kernel(&rig, CHILD, KERNEL_ID(3, 2), WORDS(0, CHILD, PID));
    put_kernel(&rig, CHILD, KERNEL_ID(4, 67), WORDS(0));
    assert_ok(etw_stream_stop(&rig.stream));

    const char *events = drain(&rig), *read = strstr(events, "FileRead@50");
    assert_true(read && !strstr(read + 1, "FileRead"));
    assert_null(strstr(events, "@6"));
}

TEST(a_loss_that_shows_only_at_the_stop_comes_last)
{
    CLEANUP(rig_deinit) struct rig rig;

    rig_init(&rig, (struct etw_options){0});
    put_event(&rig, 1, PID, 1);
    assert_string_equal(drain(&rig), "");
    rig.losses = (struct etw_losses){7, 2};
    assert_ok(etw_stream_stop(&rig.stream));
    assert_string_equal(drain(&rig), "EventID(1)@40 EventsLost@40 ");
    assert_int_equal(rig.stream.losses.buffers, 2);
}

TEST(a_session_that_ends_unasked_is_an_error)
{
    CLEANUP(rig_deinit) struct rig rig;
    const struct event *event;

    rig_init(&rig, (struct etw_options){0});
    etw_inbox_close(&rig.session.inbox, NULL);
    assert_fails(etw_stream_next(&rig.stream, &event), "another program has stopped");
}

static struct etw_request request_for(const char *providers)
{
    CLEANUP(plan_deinit)
    struct plan plan = {
        .providers.takes_guids = true, .rundown = RUNDOWN_NEVER, .without_stacks = true};
    CLEANUP(descriptions_deinit) struct descriptions descriptions = {&plan.providers.texts};
    CLEANUP(etw_requests_deinit) struct etw_requests requests = {0};

    assert_ok(provider_list_parse(&plan.providers, providers));
    assert_ok(etw_requests_init(&requests, &plan, &descriptions));
    assert_int_equal(requests.opening.count + requests.closing.count, 1);
    return requests.opening.items[0];
}

TEST(the_runtime_is_never_made_to_collect_unasked)
{
    static const char *const spellings[] = {CLR_RUNTIME, CLR_RUNTIME "::4", CLR_RUNTIME ":0",
                                            "{E13C0D23-CCBC-4E12-931B-D9CC2EEE27E4}"};

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
        uint64_t keywords = request_for(spellings[i]).keywords;
        assert_true(keywords != 0 && !(keywords & KEYWORD_GC_HEAP_COLLECT));
    }
}

TEST(arguments_become_pairs_of_strings)
{
    static const char pairs[] = "a\0001\0b\0x=y;z";
    const struct etw_request requests[] = {request_for(TASK_EVENTS ":1:5:a=1;b=\"x=y;z\""),
                                           request_for(TASK_EVENTS ":1:5:a=1;b=\"x=y;z\";")};

    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        assert_int_equal(requests[i].arguments_size, sizeof(pairs));
        assert_memory_equal(requests[i].arguments, pairs, sizeof(pairs));
    }
}

RUN_TESTS(cmocka_unit_test(a_record_waits_for_earlier_ones_of_other_processors),
          cmocka_unit_test(one_stream_is_given_at_once_as_it_came),
          cmocka_unit_test(a_child_is_followed_until_its_pid_is_free_again),
          cmocka_unit_test(a_loss_that_shows_only_at_the_stop_comes_last),
          cmocka_unit_test(a_session_that_ends_unasked_is_an_error),
          cmocka_unit_test(the_runtime_is_never_made_to_collect_unasked),
          cmocka_unit_test(arguments_become_pairs_of_strings))
