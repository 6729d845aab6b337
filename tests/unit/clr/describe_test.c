#include "clr/describe.h"

#include "model/payload.h"
#include "support/test.h"

static struct event_type described(const char *provider, uint32_t id, uint8_t version)
{
    struct event_type type = {.provider = provider, .id = id, .version = version};

    assert_true(clr_describe(&type));
    assert_true(type.is_built_in);
    return type;
}

static void check_enumeration(const struct enumeration *enumeration)
{
    for (size_t i = 0; i < enumeration->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            uint64_t value = enumeration->items[earlier].value;
            assert_int_not_equal(value, enumeration->items[i].value);
            /* A flag that is part of a later one would hide it. */
            if (enumeration->is_flags && value != 0)
                assert_int_not_equal(enumeration->items[i].value & value, value);
        }
    }
}

static void check_layout(const struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        assert_int_equal(layout_find(layout, field->name), i);
        assert_int_equal(field->type == FIELD_STRUCT, field->members.count > 0);
        check_layout(&field->members);
        if (field->enumeration)
            check_enumeration(field->enumeration);
        if (field->repeat == REPEAT_BY_FIELD) {
            assert_true(field->count < i);
            const char *counter = layout->fields[field->count].name;
            assert_true(strstr(counter, "Count") || strstr(counter, "Size") ||
                        strstr(counter, "Length"));
        }
    }
}

TEST(every_version_of_every_event_is_well_formed)
{
    struct clr_event_iterator iterator = {0};
    struct event_type newest;
    size_t count = 0;

    for (; clr_next_event(&iterator, &newest); count++) {
        for (uint8_t version = 0; version <= newest.version + 1; version++) {
            struct event_type type = described(newest.provider, newest.id, version);
            assert_string_equal(type.name, newest.name);
            check_layout(&type.layout);
            if (version >= newest.version)
                assert_int_equal(type.layout.count, newest.layout.count);
        }
    }
    assert_true(count > 180);
}

TEST(no_two_events_of_a_provider_share_a_name)
{
    struct clr_event_iterator iterator = {0};
    struct event_type known;

    while (clr_next_event(&iterator, &known)) {
        struct event_type found = {.provider = known.provider};
        assert_true(clr_describe_symbol(&found, known.name));
        assert_int_equal(found.id, known.id);
    }
}

TEST(a_version_has_the_fields_of_its_time)
{
    static const size_t tick_fields[] = {2, 3, 7, 8, 9, 9};

    for (size_t version = 0; version < ARRAY_SIZE(tick_fields); version++)
        assert_int_equal(described(CLR_RUNTIME, 10, version).layout.count, tick_fields[version]);
    assert_string_equal(described(CLR_RUNTIME, 1, 0).layout.fields[1].name, "Reason");
    assert_string_equal(described(CLR_RUNTIME, 1, 1).layout.fields[1].name, "Depth");
    assert_int_equal(described(CLR_RUNTIME, 204, 2).layout.count, 0);
}

TEST(an_id_belongs_to_its_provider)
{
    struct event_type unknown = {.provider = CLR_RUNTIME, .id = 9999, .name = "declared"};
    struct event_type foreign = {.provider = "Shop", .id = 1};

    assert_string_equal(described(CLR_RUNTIME, 144, 1).name, "MethodUnloadVerbose");
    assert_string_equal(described(CLR_RUNDOWN, 144, 1).name, "MethodDCEndVerbose");
    assert_false(clr_describe(&unknown));
    assert_string_equal(unknown.name, "declared");
    assert_false(clr_describe(&foreign));
}

TEST(a_symbol_gives_id_and_version)
{
    static const char *const unknown[] = {"GCStart_V", "GCStart_V2x", "GCStart_V256", "GCStar", ""};
    struct event_type type = {.provider = CLR_RUNTIME};

    assert_true(clr_describe_symbol(&type, "GCStart_V2"));
    assert_string_equal(type.name, "GCStart");
    assert_int_equal(type.version, 2);
    assert_true(clr_describe_symbol(&type, "MethodLoadVerbose"));
    assert_int_equal(type.id, 143);
    assert_int_equal(type.version, 0);
    for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
        assert_false(clr_describe_symbol(&type, unknown[i]));
}

TEST(a_guid_gives_its_provider)
{
    struct guid guid = {{0x23, 0x0d, 0x3c, 0xe1, 0xbc, 0xcc, 0x12, 0x4e, 0x93, 0x1b, 0xd9, 0xcc,
                         0x2e, 0xee, 0x27, 0xe4}};

    assert_string_equal(clr_provider_with_guid(&guid), CLR_RUNTIME);
    guid.bytes[15]++;
    assert_null(clr_provider_with_guid(&guid));
}

/* A payload of the runtime's provider, and the memory for its fields. */
struct sample {
    struct buffer payload;
    struct payload_decoder decoder;
};

static void sample_deinit(struct sample *sample)
{
    buffer_deinit(&sample->payload);
    payload_decoder_deinit(&sample->decoder);
}

static struct value decode(struct sample *sample, uint32_t id, uint8_t version,
                           uint8_t pointer_size)
{
    struct event_type type = described(CLR_RUNTIME, id, version);
    struct event event = {
        .type = &type,
        .payload = (const uint8_t *)sample->payload.data,
        .size = sample->payload.size,
        .pointer_size = pointer_size,
    };
    struct value record;

    assert_ok(payload_decode(&sample->decoder, &event, &record));
    return record;
}

TEST(a_newer_version_decodes_as_far_as_it_is_known)
{
    CLEANUP(sample_deinit) struct sample sample = {0};

    buffer_u32(&sample.payload, 1);
    buffer_u16(&sample.payload, 9);
    buffer_u64(&sample.payload, 0);
    struct value triggered = decode(&sample, 35, 7, 8);
    assert_int_equal(triggered.count, 3);
    assert_string_equal(triggered.items[0].text, "Induced");
    assert_string_equal(triggered.items[2].name, RAW_FIELD);
}

TEST(the_tier_reads_among_the_flags_of_a_method)
{
    CLEANUP(sample_deinit) struct sample sample = {0};

    buffer_repeat(&sample.payload, 0, 32);
    buffer_u32(&sample.payload, 0x188);
    assert_string_equal(decode(&sample, 141, 0, 8).items[5].text, "Jitted|QuickJitted");
}

TEST(padding_and_sizes_follow_the_width_of_the_process)
{
    for (uint8_t width = 4; width <= 8; width += 4) {
        CLEANUP(sample_deinit) struct sample sample = {0};
        buffer_u16(&sample.payload, 0);
        buffer_u16(&sample.payload, 2);
        for (uint64_t heap = 0; heap < 2; heap++) {
            uint64_t references = 100 + heap;
            buffer_repeat(&sample.payload, '?', width == 8 ? 16 : 12);
            buffer_append(&sample.payload, &references, width);
            buffer_repeat(&sample.payload, 0, width);
        }
        struct value compaction = decode(&sample, 208, 0, width);
        assert_int_equal(compaction.count, 3);
        const struct value *total = &compaction.items[2].items[1].items[3];
        assert_string_equal(total->name, "TotalRefs");
        assert_int_equal(total->kind, VALUE_UINT);
        assert_int_equal(total->uint, 101);
    }
}

RUN_TESTS(cmocka_unit_test(every_version_of_every_event_is_well_formed),
          cmocka_unit_test(no_two_events_of_a_provider_share_a_name),
          cmocka_unit_test(a_version_has_the_fields_of_its_time),
          cmocka_unit_test(an_id_belongs_to_its_provider),
          cmocka_unit_test(a_symbol_gives_id_and_version),
          cmocka_unit_test(a_guid_gives_its_provider),
          cmocka_unit_test(a_newer_version_decodes_as_far_as_it_is_known),
          cmocka_unit_test(the_tier_reads_among_the_flags_of_a_method),
          cmocka_unit_test(padding_and_sizes_follow_the_width_of_the_process))
