#include "analysis/filter/filter.h"

#include "base/buffer.h"
#include "base/units.h"
#include "support/test.h"

#define LAYOUT(fields)                                                                             \
    {                                                                                              \
        fields, ARRAY_SIZE(fields)                                                                 \
    }

static const struct enumerator kinds[] = {{0, "Small"}, {1, "Large"}};
static const struct enumerator marks[] = {{1, "Rush"}, {2, "Gift"}, {4, "Fragile"}};
static const struct field line_fields[] = {{"Count", FIELD_U8}, {"Item", FIELD_STRING8}};
static const struct field order_fields[] = {
    {"Kind", FIELD_U8, .enumeration = &(const struct enumeration){kinds, ARRAY_SIZE(kinds)}},
    {"Marks", FIELD_U8, .enumeration = &(const struct enumeration){marks, ARRAY_SIZE(marks), true}},
    {"Size", FIELD_U32},
    {"Huge", FIELD_U64, .is_hex = true},
    {"Debt", FIELD_I32},
    {"Ratio", FIELD_F32},
    {"WaitNs", FIELD_U32},
    {"IsPaid", FIELD_BOOL8},
    {"Type", FIELD_STRING8},
    {"odd name.x", FIELD_STRING8},
    {"id", FIELD_U8},
    {"Lines", FIELD_STRUCT, REPEAT_COUNTED, .members = LAYOUT(line_fields)},
    {"Data", FIELD_BYTE, REPEAT_FIXED, 2},
};
static const struct event_type order = {
    1, "Shop", "OrderPlaced", 7, .layout = LAYOUT(order_fields), .is_built_in = true};

struct fixture {
    struct catalog catalog;
    struct buffer payload;
    struct event event;
    struct filter *filter;
};

static void fixture_init(struct fixture *fixture)
{
    struct buffer *payload = &fixture->payload;
    float ratio = 0.1F;

    buffer_u8(payload, 1);
    buffer_u8(payload, 3);
    buffer_u32(payload, 2 * MB);
    buffer_u64(payload, UINT64_MAX);
    buffer_u32(payload, (uint32_t)-5);
    buffer_append(payload, &ratio, sizeof(ratio));
    buffer_u32(payload, 3 * MILLISECOND);
    buffer_u8(payload, 1);
    buffer_append(payload, "List<Byte[]>\0it's 9", sizeof("List<Byte[]>\0it's 9"));
    buffer_u8(payload, 99);
    buffer_u16(payload, 2);
    buffer_append(payload, "\1tea\0\5jam\0\xca\xfe\x01", 13);

    fixture->event = (struct event){&order, 1500 * MILLISECOND, 11, .size = (uint32_t)payload->size,
                                    .payload = (const uint8_t *)payload->data};
    assert_ok(catalog_intern_process(&fixture->catalog, 0, 10, &fixture->event.process));
    assert_ok(filter_create(&fixture->catalog, &fixture->filter));
}

static void fixture_deinit(struct fixture *fixture)
{
    filter_destroy(fixture->filter);
    buffer_deinit(&fixture->payload);
    catalog_deinit(&fixture->catalog);
}

static bool picks(struct fixture *fixture)
{
    bool is_picked = false;

    assert_ok(filter_test(fixture->filter, &fixture->event, &is_picked));
    return is_picked;
}

typedef struct error *narrower(struct filter *filter, const char *text);

/* Gives the error of the text, or of the review after one event. */
static struct error *try_filter(narrower *narrow, const char *text, bool *is_picked)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};

    fixture_init(&fixture);
    TRY(narrow(fixture.filter, text));
    *is_picked = picks(&fixture);
    return filter_review(fixture.filter, NULL);
}

static void expect(narrower *narrow, const char *text, bool is_wanted)
{
    bool is_picked = !is_wanted;

    assert_ok(try_filter(narrow, text, &is_picked));
    if (is_picked != is_wanted)
        fail_msg("%s is not %s", text, is_wanted ? "true" : "false");
}

static void expect_fault(narrower *narrow, const char *text, const char *words)
{
    bool is_picked;

    assert_fails(try_filter(narrow, text, &is_picked), words);
}

TEST(conditions_tell_the_event_from_a_near_miss)
{
    static const char *const pairs[][2] = {
        {"Kind == Large && Size > 1MB", "Kind == Large && Size > 2MB"},
        {"kind=large", "Kind != Large"},
        {"Kind == 1", "Kind < Large"},
        {"Kind ~ L*", "Kind !~ L*"},
        {"Marks == Gift|Rush", "Marks == Gift"},
        {"Marks & Gift", "Marks & Fragile"},
        {"Size >= 0x200000", "Size <= 1.5MB"},
        {"Size ~ 2097*", "Size < -1"},
        {"Huge == 18446744073709551615", "Huge == 18446744073709551614"},
        {"Huge == 0xff*", "Huge < 1e19"},
        {"Debt < -4.5", "Debt > 0"},
        {"Ratio == 0.1", "Ratio > 0.1"},
        {"WaitNs == 3ms", "WaitNs > 1m"},
        {"IsPaid && IsPaid == TRUE", "!IsPaid"},
        {"(Type == List<Byte[]>)", "Type == list<byte[]>"},
        {"Type == *byte*", "Type == '*byte*'"},
        {"Type =~ 'list<*'", "Type > M"},
        {"'odd name.x' == 'it\\'s 9'", "\"odd name.x\" == \"it's\""},
        {"id == 99 && fields.id == 99 && event.id == 7", "id == 7"},
        {"Lines.Item == jam && Lines.Count > 4", "Lines.Item != tea"},
        {"Data == cafe && RawBytes == 01", "Data ~ fe*"},
        {"event == OrderPlaced && provider ~ sh*", "event == GCStart"},
        {"pid == 10 && tid == 11 && time_ms == 1.5s", "time_ms < 1500"},
        {"Debt > 0 && Debt > 1 || IsPaid", "Debt > 0 && (Debt > 1 || IsPaid)"},
        {"not Debt > 0 and (IsPaid or Debt > 0)", "!!(Debt>0)||!IsPaid"},
        {"!(Depth == 2)", "Depth != 2"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        expect(filter_add_condition, pairs[i][0], true);
        expect(filter_add_condition, pairs[i][1], false);
    }
}

TEST(lists_pick_by_any_entry)
{
    expect(filter_add_events, "GCStart, order*", true);
    expect(filter_add_events, "GC*", false);
    expect(filter_add_providers, "shop", true);
    expect(filter_add_providers, "*DotNETRuntime", false);
    expect(filter_add_pids, "9,10", true);
    expect(filter_add_pids, "11", false);
    expect(filter_add_tids, "0xb", true);
    expect(filter_add_tids, "10", false);
    expect_fault(filter_add_pids, "ten", "not a whole number");
    expect_fault(filter_add_events, " , ", "empty");
}

TEST(a_period_includes_its_ends)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};

    fixture_init(&fixture);
    filter_set_period(fixture.filter, fixture.event.time, fixture.event.time);
    assert_true(picks(&fixture));
    fixture.event.time++;
    assert_false(picks(&fixture));
    fixture.event.time -= 2;
    assert_false(picks(&fixture));
}

TEST(loss_is_kept_only_on_request)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};

    fixture_init(&fixture);
    fixture.event.type = &events_lost;
    assert_ok(filter_add_events(fixture.filter, "Order*"));
    assert_false(picks(&fixture));
    filter_keep_loss(fixture.filter);
    assert_true(picks(&fixture));
}

TEST(the_rest_of_a_short_payload_is_not_taken_for_a_field)
{
    CLEANUP(fixture_deinit) struct fixture fixture = {0};

    fixture_init(&fixture);
    fixture.event.size = 4;
    assert_ok(filter_add_condition(fixture.filter, "Size || Size != 1 || !RawBytes"));
    assert_false(picks(&fixture));
}

TEST(bad_syntax_points_at_its_column)
{
    static const char *const faults[][2] = {
        {"Size > ", "expected a value (column 8)\n    Size > \n           ^"},
        {"", "name (column 1)"},
        {"Size === 1", "value (column 8)"},
        {"Size > 1 MB", "the end (column 10)"},
        {"(Size > 1", "')' (column 10)"},
        {"Size > 1)", "the end (column 9)"},
        {"Größe == 'a", "never closed (column 10)"},
        {"IsPaid &&", "name (column 10)"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        expect_fault(filter_add_condition, faults[i][0], faults[i][1]);
}

TEST(mistyped_names_get_the_nearest)
{
    expect_fault(filter_add_events, "OrderPlaecd", "Did you mean OrderPlaced?");
    expect_fault(filter_add_events, "GCAlocation*", "GCAllocationTick");
    expect_fault(filter_add_providers, "DotNETRuntime", "Microsoft-Windows-DotNETRuntime");
    expect_fault(filter_add_condition, "event == GCStrat", "GCStart");
    expect_fault(filter_add_condition, "ObjectSzie > 1", "Did you mean ObjectSize");
    expect_fault(filter_add_condition, "Lines.Itme == a", "Lines.Item");
    expect_fault(filter_add_condition, "Kind == Larg", "Did you mean Large");
    expect_fault(filter_add_condition, "Marks & Blue", "Rush, Gift, Fragile");
    expect_fault(filter_add_condition, "Debt > 1XB", "is a number");
    expect_fault(filter_add_condition, "IsPaid == yes", "true or false");
    expect_fault(filter_add_condition, "Lines == 1", "Count, Item");
}

TEST(nesting_is_limited_but_length_is_not)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_repeat(&text, '(', 100000);
    expect_fault(filter_add_condition, buffer_string(&text), "past the limit of 64 levels");
    buffer_clear(&text);
    for (int i = 0; i < 1000; i++)
        buffer_puts(&text, "Debt > 0 || ");
    buffer_puts(&text, "IsPaid");
    expect(filter_add_condition, buffer_string(&text), true);
}

TEST(any_text_is_a_condition_or_a_usage_error)
{
    static const char *const pieces[] = {"Size", "Lines.", "Kind", "Item", "(",    ")",  "!", "&&",
                                         "||",   "&",      "==",   "<",    "~",    "'",  " ", "\\",
                                         "1",    "-",      "MB",   "|",    "\xc3", "not"};
    uint64_t seed = 1;
    bool is_picked;

    for (int round = 0; round < 3000; round++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        for (uint64_t left = random_below(&seed, 7); left > 0; left--)
            buffer_puts(&text, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
        struct error *error = try_filter(filter_add_condition, buffer_string(&text), &is_picked);
        assert_true(!error || (error->kind == ERROR_USAGE && strstr(error->message, "(column ")));
        error_destroy(error);
    }
}

RUN_TESTS(cmocka_unit_test(conditions_tell_the_event_from_a_near_miss),
          cmocka_unit_test(lists_pick_by_any_entry), cmocka_unit_test(a_period_includes_its_ends),
          cmocka_unit_test(loss_is_kept_only_on_request),
          cmocka_unit_test(the_rest_of_a_short_payload_is_not_taken_for_a_field),
          cmocka_unit_test(bad_syntax_points_at_its_column),
          cmocka_unit_test(mistyped_names_get_the_nearest),
          cmocka_unit_test(nesting_is_limited_but_length_is_not),
          cmocka_unit_test(any_text_is_a_condition_or_a_usage_error))
