#include "support/test.h"

#include "model/dispatch.h"

static struct error *on_event(void *context, const struct event *event, const struct value *fields)
{
    buffer_printf(context, "%s(%d,%d,%s) ", event->type->name, (int)fields[0].uint,
                  (int)fields[1].uint, fields[2].kind == VALUE_NULL ? "null" : "set");
    return NULL;
}

TEST(subscribers_get_their_events_with_the_fields_that_they_named)
{
    static const struct field fields[] = {{"A", FIELD_U8}, {"B", FIELD_U8}};
    static const struct subscription subscriptions[] = {
        {"Shop", "Order*", on_event, {"B", "A", "Missing"}},
        {0},
    };
    static const char *const names[] = {"OrderPlaced", "Other", "OrderPaid"};
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(buffer_deinit) struct buffer log = {0};

    assert_ok(dispatcher_subscribe(&dispatcher, subscriptions, &log));
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        struct event_type type = {.provider = "Shop", .name = names[i], .layout = {fields, 2}};
        struct event event = {.payload = (const uint8_t[]){1, 2 + i}, .size = 2};
        assert_ok(catalog_add_type(&catalog, &type, &event.type));
        assert_ok(dispatch(&dispatcher, &event));
    }
    assert_string_equal(buffer_string(&log), "OrderPlaced(2,1,null) OrderPaid(4,1,null) ");
}

RUN_TESTS(cmocka_unit_test(subscribers_get_their_events_with_the_fields_that_they_named))
