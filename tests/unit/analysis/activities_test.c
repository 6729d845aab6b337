#include "support/test.h"

#include "analysis/activities.h"

struct step {
    const char *event;
    uint64_t tid;
    uint8_t activity;
};

static struct error *note_span(void *context, const struct span *span)
{
    buffer_printf(context, "%s %d-%d%s, ", span->name, (int)span->start, (int)span->end,
                  span->is_concurrent ? " async" : "");
    return NULL;
}

/* Each step's time is its index. */
static void check(const struct step *steps, const char *expected)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(buffer_deinit) struct buffer log = {0};
    struct trace trace = {&dispatcher, &catalog, .is_picked = true};
    CLEANUP(activities_deinit) struct activities activities = {&trace, note_span, &log};

    assert_ok(activities_subscribe(&activities));
    for (int i = 0; steps[i].event; i++) {
        struct event_type type = {.provider = "Shop", .name = steps[i].event};
        struct guid activity = {{steps[i].activity}};
        struct event event = {.time = i, .tid = steps[i].tid, .activity = &activity};
        assert_ok(catalog_add_type(&catalog, &type, &event.type));
        assert_ok(dispatch(&dispatcher, &event));
    }
    assert_ok(activities_finish(&activities));
    assert_string_equal(buffer_string(&log), expected);
}

TEST(pairs_on_one_thread_nest_unless_they_overlap)
{
    check((struct step[]){{"AStart", 1}, {"AStart", 1}, {"AStop", 1}, {"AStop", 1}, {0}},
          "A 1-2, A 0-3, ");
    check((struct step[]){{"AStart", 1}, {"BStart", 1}, {"AStop", 1}, {"BStop", 1}, {0}},
          "A 0-2 async, B 1-3, ");
}

TEST(a_stop_on_another_thread_is_paired_only_beyond_doubt)
{
    check((struct step[]){{"AStart", 1}, {"AStop", 2}, {0}}, "A 0-1 async, ");
    check((struct step[]){{"AStart", 1, 7}, {"AStart", 1, 8}, {"AStop", 2, 7}, {0}},
          "A 0-2 async, AStart 1-1, ");
    check((struct step[]){{"AStart", 1}, {"AStart", 2}, {"AStop", 3}, {"AStop", 1}, {0}},
          "AStop 2-2, A 0-3, AStart 1-1, ");
}

RUN_TESTS(cmocka_unit_test(pairs_on_one_thread_nest_unless_they_overlap),
          cmocka_unit_test(a_stop_on_another_thread_is_paired_only_beyond_doubt))
