/* An expression of --where, tested on one event. After a NUL may come that event's payload. */
#include "analysis/filter/filter.h"
#include "support/fuzz.h"

#define ALL_OF(array) (array), ARRAY_SIZE(array)

static const struct enumerator kinds[] = {{0, "Small"}, {1, "Large"}};
static const struct enumerator marks[] = {{1, "Rush"}, {2, "Gift"}, {4, "Fragile"}};
static const struct field line_fields[] = {{"Count", FIELD_U8}, {"Item", FIELD_STRING8}};
static const struct field order_fields[] = {
    {"Kind", FIELD_U8, .enumeration = &(const struct enumeration){ALL_OF(kinds)}},
    {"Marks", FIELD_U8, .enumeration = &(const struct enumeration){ALL_OF(marks), true}},
    {"Size", FIELD_U32},
    {"Huge", FIELD_U64, .is_hex = true},
    {"Debt", FIELD_I32},
    {"Ratio", FIELD_F32},
    {"WaitNs", FIELD_U32},
    {"IsPaid", FIELD_BOOL8},
    {"Type", FIELD_STRING8},
    {"odd name.x", FIELD_STRING8},
    {"id", FIELD_U8},
    {"Lines", FIELD_STRUCT, REPEAT_COUNTED, .members = {ALL_OF(line_fields)}},
    {"Data", FIELD_BYTE, REPEAT_FIXED, 2},
};
static const struct event_type order = {
    1, "Shop", "OrderPlaced", 7, .layout = {ALL_OF(order_fields)}, .is_built_in = true};
static const char usual_payload[] = "\1\3\0\0\x20\0\xff\xff\xff\xff\xff\xff\xff\xff\xfb\xff\xff\xff"
                                    "\0\0\xc0\x3f\xc0\xc6\x2d\0\1List<Byte[]>\0it's 9\0c"
                                    "\2\0\1tea\0\5jam\0\xca\xfe";

/* False if the expression is refused. The review is slow, and so is not always wanted. */
static bool evaluate(const char *expression, struct cursor payload, bool reviews, bool *is_picked)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(filter_cleanup) struct filter *filter = NULL;
    struct event event = {&order,
                          1500000000,
                          11,
                          .size = (uint32_t)cursor_left(&payload),
                          .payload = payload.at,
                          .pointer_size = 8};

    must(catalog_intern_process(&catalog, 0, 10, &event.process));
    must(filter_create(&catalog, &filter));
    if (!succeeds(filter_add_condition(filter, expression)) ||
        !succeeds(filter_test(filter, &event, is_picked)))
        return false;
    if (reviews)
        succeeds(filter_review(filter, NULL));
    return true;
}

void fuzz(struct cursor input)
{
    CLEANUP(free_pointer) char *expression = text_of(input);
    CLEANUP(buffer_deinit) struct buffer negated = {0};
    bool reviews = is_replay || cursor_left(&input) % 32 == 0;
    bool is_picked, is_negation_picked;

    cursor_string(&input);
    struct cursor payload = input.overrun ? cursor_over(ALL_OF(usual_payload)) : input;
    if (!evaluate(expression, payload, reviews, &is_picked))
        return;
    buffer_printf(&negated, "!( %s )", expression);
    if (evaluate(buffer_string(&negated), payload, false, &is_negation_picked))
        require(is_picked != is_negation_picked);
}
