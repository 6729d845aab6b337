/* What a real kernel does not do on demand: races, throttling, and loss at a chosen moment. */
#include "capture/perf/translator.h"

#include "base/units.h"
#include "support/test.h"

/* No thread has these ids, so nothing is learnt from /proc. */
enum {
    PID = 5000000,
    OTHER = 5000001
};

struct story {
    struct attachment attachment;
    struct catalog catalog;
    struct perf_translator translator;
    struct event event;
};

static void story_deinit(struct story *story)
{
    perf_translator_deinit(&story->translator);
    catalog_deinit(&story->catalog);
}

/* The name of the event that the record gives, or "". It happens in the main thread unless told. */
static const char *tell(struct story *story, struct perf_record record)
{
    record.pid = PID;
    record.tid = record.tid ?: PID;
    assert_ok(perf_translate(&story->translator, &record, &story->event));
    return story->event.type ? story->event.type->name : "";
}

static void begin(struct story *story, pid_t inner_pid, bool may_be_doubled)
{
    story->attachment.probes = (struct probes){.interval = MILLISECOND, .os_events = true};
    story->translator = (struct perf_translator){&story->attachment.probes, &story->catalog};
    assert_ok(perf_translator_init(&story->translator));
    tell(story, (struct perf_record){RECORD_FOUND, 1, .task = {PID, PID, inner_pid, inner_pid},
                                     .may_be_doubled = may_be_doubled});
}

TEST(a_thread_with_two_events_is_counted_once_on_each_cpu)
{
    CLEANUP(story_deinit) struct story story = {0};

    begin(&story, PID, true);
    assert_string_equal(tell(&story, (struct perf_record){RECORD_CPU_SAMPLE, 2, .source = 7}),
                        "cpu");
    assert_string_equal(tell(&story, (struct perf_record){RECORD_CPU_SAMPLE, 3, .source = 8}), "");
    assert_string_equal(
        tell(&story, (struct perf_record){RECORD_CPU_SAMPLE, 4, .cpu = 1, .source = 9}), "cpu");

    struct perf_record fork = {RECORD_FORK, 5, .source = 7, .task = {PID, OTHER}};
    assert_string_equal(tell(&story, fork), "ThreadCreate");
    fork.source = 8;
    assert_string_equal(tell(&story, fork), "");
    struct perf_record inherited = {RECORD_CPU_SAMPLE, 6, .tid = OTHER, .source = 8};
    assert_string_equal(tell(&story, inherited), "cpu");
    inherited.source = 7;
    assert_string_equal(tell(&story, inherited), "");
}

TEST(a_thread_that_was_gone_takes_no_other_threads_id)
{
    CLEANUP(story_deinit) struct story story = {0};

    begin(&story, 1, false);
    tell(&story, (struct perf_record){RECORD_FORK, 2, .task = {PID, OTHER}});
    assert_int_equal(catalog_pid(&story.catalog, story.event.process), 1);
    assert_int_equal(story.event.tid, FOREIGN_ID_BASE + OTHER);
    assert_string_equal(tell(&story, (struct perf_record){RECORD_EXIT, 3}), "ThreadExit");
    assert_string_equal(tell(&story, (struct perf_record){RECORD_EXIT, 4, .tid = OTHER}),
                        "ProcessExit");
}

TEST(nothing_is_paired_across_a_loss)
{
    CLEANUP(story_deinit) struct story story = {0};

    begin(&story, PID, false);
    tell(&story, (struct perf_record){RECORD_OPEN_ENTRY, 10, .path = "first"});
    tell(&story, (struct perf_record){RECORD_SWITCH_OUT, 11});
    assert_string_equal(tell(&story, (struct perf_record){RECORD_LOSS, 20, .lost = 4}),
                        "EventsLost");
    assert_string_equal(tell(&story, (struct perf_record){RECORD_SWITCH_IN, 21}), "");
    assert_string_equal(tell(&story, (struct perf_record){RECORD_OPEN_EXIT, 22}), "");

    tell(&story, (struct perf_record){RECORD_SWITCH_OUT, 30});
    assert_ok(perf_translator_conclude(&story.translator, 75, &story.event));
    assert_string_equal(story.event.type->name, "cswitch");
    assert_int_equal(story.event.payload[0], 45);
}

TEST(a_stack_is_lent_once_and_never_enters_the_catalog)
{
    CLEANUP(story_deinit) struct story story = {0};
    uint64_t addresses[] = {0x10, 0x20};

    begin(&story, PID, false);
    tell(&story, (struct perf_record){RECORD_SWITCH_STACK, 2, .stack = {addresses, 2}});
    tell(&story, (struct perf_record){RECORD_SWITCH_OUT, 3});
    addresses[0] = 0x30;
    tell(&story, (struct perf_record){RECORD_SWITCH_IN, 4});
    assert_int_equal(story.event.lent_stack->depth, 2);
    assert_int_equal(story.event.lent_stack->addresses[0], 0x10);
    tell(&story, (struct perf_record){RECORD_CPU_SAMPLE, 5, .stack = {addresses, 1}});
    assert_int_equal(story.event.lent_stack->addresses[0], 0x30);
    tell(&story, (struct perf_record){RECORD_SWITCH_OUT, 6});
    assert_string_equal(tell(&story, (struct perf_record){RECORD_SWITCH_IN, 7}), "cswitch");
    assert_null(story.event.lent_stack);
    assert_int_equal(interner_count(&story.catalog.stacks), 0);
}

static void add_notice(struct perf_records *records, uint32_t type, int64_t time)
{
    struct {
        struct perf_event_header header;
        uint64_t body[3];
        uint32_t pid, tid;
        int64_t time;
        uint64_t id;
    } record = {{type, 0, sizeof(record)}, {0}, PID, PID, time};

    assert_ok(perf_records_take(records, 0, cursor_over(&record, sizeof(record))));
}

TEST(throttling_is_loss)
{
    CLEANUP(story_deinit) struct story story = {0};
    CLEANUP(perf_records_deinit) struct perf_records records = {&story.attachment};
    struct perf_record record;
    bool is_given;

    begin(&story, PID, false);
    add_notice(&records, PERF_RECORD_THROTTLE, SECOND);
    add_notice(&records, PERF_RECORD_UNTHROTTLE, SECOND + 3 * MILLISECOND);
    assert_ok(perf_records_next(&records, SECOND, &record, &is_given));
    assert_false(is_given);
    assert_ok(perf_records_next(&records, 2 * SECOND, &record, &is_given));
    assert_true(is_given);
    assert_string_equal(tell(&story, record), "EventsLost");
    assert_int_equal(load_u64(story.event.payload), 3);
}

RUN_TESTS(cmocka_unit_test(a_stack_is_lent_once_and_never_enters_the_catalog),
          cmocka_unit_test(a_thread_with_two_events_is_counted_once_on_each_cpu),
          cmocka_unit_test(a_thread_that_was_gone_takes_no_other_threads_id),
          cmocka_unit_test(nothing_is_paired_across_a_loss), cmocka_unit_test(throttling_is_loss))
