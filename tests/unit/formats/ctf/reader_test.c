#include "formats/ctf/reader.h"

#include <inttypes.h>

#include "model/payload.h"
#include "output/json.h"
#include "support/damage.h"
#include "support/test.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

#define NUMBERS                                                                                    \
    "typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;"              \
    "typealias integer { size = 64; } := unsigned long;\n"

/* Times have 8 bits in an event, and wrap. */
#define PREAMBLE                                                                                   \
    NUMBERS "trace { byte_order = le; packet.header := struct { u32 magic; }; };"                  \
            "clock { name = c; freq = 1000; offset_s = 10; }; env { domain = \"kernel\"; };"       \
            "stream { packet.context := struct { unsigned long timestamp_begin, timestamp_end;"    \
            "    u32 content_size, packet_size; u8 packet_seq_num, events_discarded; };"           \
            "  event.header := struct { u8 id; u8 timestamp; };"                                   \
            "  event.context := struct { u8 _vpid; }; };\n"

#define TICKS PREAMBLE "event { name = \"App:Tick\"; id = 1; fields := struct { u8 n; }; };"

enum {
    PREAMBLE_SIZE = 30,
    PADDING = 3
};

static void add_packet(struct buffer *stream, uint8_t sequence, uint8_t discarded,
                       const char *events, size_t size)
{
    buffer_u32(stream, 0xc1fc1fc1);
    buffer_u64(stream, UINT64_C(512) * sequence);
    buffer_u64(stream, UINT64_C(512) * sequence + 500);
    buffer_u32(stream, (uint32_t)(8 * (PREAMBLE_SIZE + size)));
    buffer_u32(stream, (uint32_t)(8 * (PREAMBLE_SIZE + size + PADDING)));
    buffer_u8(stream, sequence);
    buffer_u8(stream, discarded);
    buffer_append(stream, events, size);
    buffer_repeat(stream, 0, PADDING);
}

static struct error *describe(struct source *source, struct buffer *text)
{
    CLEANUP(payload_decoder_deinit) struct payload_decoder decoder = {0};
    const struct event *event;
    struct value fields;

    for (;;) {
        TRY(source_next(source, &event));
        if (!event)
            break;
        TRY(payload_decode(&decoder, event, &fields));
        buffer_printf(text, "%" PRId64 " %s ", event->time / 1000000, event->type->name);
        json_value(text, &fields);
        buffer_putc(text, '\n');
    }
    if (source->info.damaged_parts)
        buffer_printf(text, "%" PRIu64 " damaged\n", source->info.damaged_parts);
    buffer_puts(text, source->info.is_cut ? "cut\n" : "");
    return NULL;
}

static struct error *read_trace(const char *metadata, const struct buffer *streams, size_t count,
                                struct buffer *text)
{
    CLEANUP(buffer_deinit) struct buffer all = {0};
    CLEANUP(folder_deinit) struct folder folder = {0};
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;

    buffer_puts(&all, metadata);
    TRY(folder_add(&folder, "metadata", all.size));
    for (size_t i = 0; i < count; i++) {
        TRY(folder_add(&folder, i == 0 ? "stream0" : "stream1", streams[i].size));
        vec_last(&folder.files)->offset = all.size;
        buffer_append(&all, streams[i].data, streams[i].size);
    }
    folder.fd = memory_file(&all);
    folder.is_open = folder.is_unpacked = true;
    TRY(ctf_open(&folder, &(struct source_options){&catalog}, &source));
    return describe(source, text);
}

static void assert_reads_as(const char *metadata, const struct buffer *streams, size_t count,
                            const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    assert_ok(read_trace(metadata, streams, count, &text));
    assert_string_equal(buffer_string(&text), expected);
}

static void assert_event(const char *name, const char *fields, const char *payload, size_t size,
                         const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer metadata = {0}, event = {0}, stream = {0}, line = {0};

    buffer_printf(&metadata, PREAMBLE "event { name = \"%s\"; fields := struct { %s }; };", name,
                  fields);
    buffer_append(&event, BYTES("\0\0\7"));
    buffer_append(&event, payload, size);
    add_packet(&stream, 0, 0, event.data, event.size);
    buffer_printf(&line, "0 %s\n", expected);
    assert_reads_as(buffer_string(&metadata), &stream, 1, buffer_string(&line));
}

TEST(streams_merge_and_clocks_wrap)
{
    CLEANUP(buffer_deinit) struct buffer first = {0}, second = {0};

    add_packet(&first, 0, 0,
               BYTES("\1\xf0\7\1"
                     "\1\x10\7\3"));
    add_packet(&second, 0, 0, BYTES("\1\xff\7\2"));
    add_packet(&second, 1, 0, BYTES("\1\1\7\4"));
    assert_reads_as(
        TICKS, (struct buffer[]){first, second}, 2,
        "240 Tick {\"n\":1}\n255 Tick {\"n\":2}\n272 Tick {\"n\":3}\n513 Tick {\"n\":4}\n");
}

TEST(discarded_events_and_missing_packets_are_counted)
{
    CLEANUP(buffer_deinit) struct buffer stream = {0}, snapshot = {0};

    add_packet(&stream, 0, 250, BYTES("\1\1\7\1"));
    add_packet(&stream, 3, 4, BYTES(""));
    assert_reads_as(TICKS, &stream, 1,
                    "1 Tick {\"n\":1}\n1 EventsLost {\"Count\":250}\n1 EventsLost {\"Count\":10}\n"
                    "2 damaged\n");
    add_packet(&snapshot, 5, 99, BYTES("\1\1\7\1"));
    assert_reads_as(TICKS, &snapshot, 1, "1 Tick {\"n\":1}\n");
}

static struct buffer three_packets(void)
{
    struct buffer stream = {0};

    add_packet(&stream, 0, 0, BYTES("\1\1\7\1"));
    add_packet(&stream, 1, 0, BYTES("\1\1\7\2"));
    add_packet(&stream, 2, 0,
               BYTES("\1\1\7\3"
                     "\1\2\7\4"));
    return stream;
}

TEST(a_damaged_packet_is_skipped)
{
    /* Its magic number, its start, its content's size, and its event's id. */
    static const size_t places[] = {0, 10, 22, PREAMBLE_SIZE};

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        CLEANUP(buffer_deinit) struct buffer stream = three_packets();
        stream.data[PREAMBLE_SIZE + 4 + PADDING + places[i]] = 99;
        assert_reads_as(TICKS, &stream, 1,
                        "1 Tick {\"n\":1}\n1025 Tick {\"n\":3}\n1026 Tick {\"n\":4}\n1 damaged\n");
    }
}

TEST(a_wrong_size_loses_no_later_packet)
{
    CLEANUP(buffer_deinit) struct buffer stream = three_packets();

    stream.data[26] = 1;
    assert_reads_as(TICKS, &stream, 1,
                    "1 Tick {\"n\":1}\n513 Tick {\"n\":2}\n1025 Tick {\"n\":3}\n"
                    "1026 Tick {\"n\":4}\n1 damaged\n");
}

TEST(a_cut_stream_is_read_to_its_last_whole_event)
{
    CLEANUP(buffer_deinit) struct buffer stream = three_packets();

    stream.size -= PADDING + 1;
    assert_reads_as(TICKS, &stream, 1,
                    "1 Tick {\"n\":1}\n513 Tick {\"n\":2}\n1025 Tick {\"n\":3}\ncut\n");
    stream.size -= 20;
    assert_reads_as(TICKS, &stream, 1, "1 Tick {\"n\":1}\n513 Tick {\"n\":2}\ncut\n");
}

TEST(numbers_have_any_size_order_and_alignment)
{
    assert_event(
        "e",
        "integer { size = 3; signed = true; } a; integer { size = 13; } b;"
        "integer { size = 4; byte_order = be; } c; integer { size = 12; byte_order = be; } d;"
        "floating_point { exp_dig = 8; mant_dig = 24; byte_order = be; } e;",
        BYTES("\x0f\x01"
              "\xa1\x23"
              "\x3f\xc0\0\0"),
        "e {\"a\":-1,\"b\":33,\"c\":10,\"d\":291,\"e\":1.5}");
    assert_event("e", "u8 a; integer { size = 16; align = 32; } b;",
                 BYTES("..."
                       "\1..."
                       "\2\0"),
                 "e {\"a\":1,\"b\":2}");
}

TEST(compound_types_pass_through)
{
    assert_event("e",
                 "u8 _n; struct { u8 inner[_n]; } s; u8 grid[2][event.fields.n];"
                 "integer { size = 8; encoding = UTF8; } text[4];"
                 "enum : u8 { no, yes, many = 2 ... 9 } tag;"
                 "variant <tag> { u8 no; string yes; } v;",
                 BYTES("\1"
                       "\5"
                       "\6\7"
                       "hi\0x"
                       "\1"
                       "ok\0"),
                 "e {\"n\":1,\"s\":{\"inner\":[5]},\"grid\":[[6],[7]],\"text\":\"hi\","
                 "\"tag\":\"yes\",\"v\":{\"no\":[],\"yes\":[\"ok\"]}}");
}

TEST(literals_are_those_of_c)
{
    assert_event("\\x41\\101\\u00e9\\\"\\0rest",
                 "enum : u8 { a = 'a', tab = '\\t', L\"wide\" = L'\\'', semi = ';' } e[4];"
                 "u8 caf\\u00e9;",
                 BYTES("a\t';\1"), "AAé\" {\"e\":[\"a\",\"tab\",\"wide\",\"semi\"],\"café\":1}");
}

TEST(declarations_are_those_of_c)
{
    assert_event("e",
                 "const u8 a; u8 const b; const struct { u8 n; } const s; u8 typedef byte;"
                 "byte (c), (d[(1)])[s->n]; integer { size = -(-8); signed = (true); } i;"
                 "typealias integer { size = 16; } := const u8; u8 const wide; struct {} none[2];",
                 BYTES("\1\2\2\3\4\5\xff\0\1"),
                 "e {\"a\":1,\"b\":2,\"s\":{\"n\":2},\"c\":3,\"d\":[[4,5]],\"i\":-1,\"wide\":256,"
                 "\"none\":[{},{}]}");
}

TEST(each_stream_has_its_own_clock)
{
    CLEANUP(buffer_deinit) struct buffer slow = {0}, fast = {0};

    buffer_append(&slow, BYTES("\0\0\3"));
    buffer_append(&fast, BYTES("\1\x14"));
    assert_reads_as(NUMBERS
                    "trace { byte_order = le; packet.header := struct { u8 stream_id; }; };"
                    "clock { name = slow; freq = 1; }; clock { name = fast; freq = 10; };"
                    "stream { id = 0; event.header := struct {"
                    "  integer { size = 8; map = clock.slow.value; } t; }; };"
                    "stream { id = 1; event.header := struct {"
                    "  integer { size = 8; map = clock.fast.value; } t; }; };"
                    "event { name = a; stream_id = 0; }; event { name = b; stream_id = 1; };",
                    (struct buffer[]){slow, fast}, 2, "0 a {}\n2000 b {}\n3000 a {}\n");
}

TEST(a_sequence_too_long_for_its_count_is_not_shown_short)
{
    CLEANUP(buffer_deinit) struct buffer event = {0}, stream = {0};

    buffer_append(&event, BYTES("\0\0\7"));
    buffer_u32(&event, UINT16_MAX + 2);
    buffer_repeat(&event, 0, UINT16_MAX + 2);
    add_packet(&stream, 0, 0, event.data, event.size);
    assert_reads_as(PREAMBLE "event { fields := struct { u32 n; struct { u8 a[n]; } s; }; };",
                    &stream, 1, "1 damaged\n");
}

TEST(runtime_events_take_their_built_in_layout)
{
    static const char expected[] = "GCTriggered {\"Reason\":\"Induced\",\"ClrInstanceID\":2}";

    assert_event("DotNETRuntime:GCTriggered", "u8 _Reason; u32 _ClrInstanceID;",
                 BYTES("\1\2\0\0\0"), expected);
    assert_event("DotNETRuntime:GCTriggered",
                 "u8 _length; u8 ____data___length; u8 ___data__[____data___length];",
                 BYTES("\6\6\1\0\0\0\2\0"), expected);
    assert_event("DotNETRuntime:GCTriggered", "string _Why;", BYTES("new\0"),
                 "GCTriggered {\"Why\":\"new\"}");
}

static void assert_unpacks(const char *text, const char *fields)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0}, expected = {0};

    buffer_append(&payload, BYTES("\1\0\0\0Sold\0Shop\0"));
    /* For legibility, ` stands for a backslash and ' for a quote. */
    for (const char *at = text; *at; at++)
        buffer_u8(&payload, *at == '`' ? '\\' : *at == '\'' ? '"' : (uint8_t)*at);
    buffer_puts(&expected, fields ? "Sold " : "Sold {\"Payload\":");
    if (fields)
        buffer_puts(&expected, fields);
    else
        json_string(&expected, buffer_string(&payload) + 14);
    buffer_puts(&expected, fields ? "" : "}");
    buffer_u8(&payload, 0);
    assert_event("DotNETRuntime:EventSource", "u32 id; string name, source, text;", payload.data,
                 payload.size, buffer_string(&expected));
}

TEST(event_source_text_is_unpacked)
{
    assert_unpacks("", "{}");
    assert_unpacks("{`'EventSource_Message`':`'{0}`', `'a`':-1, `'b`':True, `'c`':2.5E+300}",
                   "{\"a\":-1,\"b\":true,\"c\":2.5e+300}");
    assert_unpacks("{`'s`':`'``n````n```', ```'x```':1`'}",
                   "{\"s\":\"\\u000a\\\\n\\\", \\\"x\\\":1\"}");
    assert_unpacks("{`'max`':18446744073709551615, `'more`':18446744073709551616}",
                   "{\"max\":18446744073709551615,\"more\":\"18446744073709551616\"}");
    assert_unpacks("{`'a`':1,5, `'b`':1.10, `'c`':007, `'d`':, `'e`':}}",
                   "{\"a\":\"1,5\",\"b\":\"1.10\",\"c\":\"007\",\"d\":\"\",\"e\":\"}\"}");
}

TEST(doubtful_event_source_text_stays_whole)
{
    assert_unpacks("failed with an exception", NULL);
    assert_unpacks("{`'path`':C:`temp}", NULL);
    assert_unpacks("{`'a`':`'open}", NULL);
    assert_unpacks("{`'a`':1, `'a`':2}", NULL);
    assert_unpacks("{`'a`':`'x`'y}", NULL);
}

static void assert_refused(const char *metadata, const char *words)
{
    CLEANUP(ctf_metadata_deinit) struct ctf_metadata read = {0};

    assert_fails(ctf_metadata_read(&read, cursor_over(metadata, strlen(metadata))), words);
}

TEST(mistakes_are_told_with_their_line)
{
    assert_refused("/* CTF 1.8\n", "line 1: a comment has no end");
    assert_refused("\n\ntrace { major = 1 }", "line 3: expected ';', not '}'");
    assert_refused(NUMBERS "struct a { u9 x; };", "line 2: the type 'u9' is not defined");
    assert_refused("typealias integer { size = 65; } := x;", "from 1 to 64 bits");
    assert_refused(PREAMBLE "event { fields := struct { u8 a[n]; u8 n; }; };",
                   "line 3: the length 'n' is not an earlier integer");
    assert_refused(PREAMBLE "event { id = 1; };\nevent { id = 1; };", "line 4: the id 1 is taken");
    assert_refused(NUMBERS "struct a { u8 x : 3; };", "line 2: a bit-field");
    assert_refused("env { a = 'x; };\n", "line 1: a character has no end");
    assert_refused("env { a = \"\\ud800\"; };", "is not a valid character");
    assert_refused("\x1e{\"type\": \"preamble\"}", "CTF 2");
}

TEST(types_can_neither_nest_nor_grow_without_limit)
{
    CLEANUP(buffer_deinit) struct buffer deep = {0}, chained = {0}, wide = {0};

    buffer_puts(&chained, PREAMBLE "struct s0 { u8 x; };");
    buffer_puts(&wide, PREAMBLE "struct s0 { u8 x; };");
    for (int i = 1; i <= 1000; i++) {
        buffer_puts(&deep, "struct { ");
        buffer_printf(&chained, "struct s%d { struct s%d a; };", i, i - 1);
        buffer_printf(&wide, "struct s%d { struct s%d a, b, c, d, e, f, g, h; };", i, i - 1);
    }
    buffer_puts(&chained, "event { fields := struct s1000; };");
    buffer_puts(&wide, "event { fields := struct s12; };");
    assert_refused(buffer_string(&deep), "15 levels");
    assert_refused(buffer_string(&chained), "15 levels");
    assert_refused(buffer_string(&wide), "unpack or expand");
}

TEST(no_damage_does_harm)
{
    CLEANUP(buffer_deinit) struct buffer metadata = {0}, stream = three_packets();
    CLEANUP(buffer_deinit) struct buffer bad_metadata = {0}, bad_stream = {0}, text = {0};
    uint64_t seed = 1;

    buffer_puts(&metadata, TICKS "event { id = 2; fields := struct { enum : u8 { a, b } t; u8 n;"
                                 "variant <t> { string a; struct { u8 x[n]; } b[n]; } v; }; };");
    add_packet(&stream, 3, 1,
               BYTES("\2\1\7\0\0text\0"
                     "\2\2\7\1\2"
                     "abcd"));
    for (int round = 0; round < 3000; round++) {
        damaged_copy(&bad_metadata, &metadata, &seed);
        damaged_copy(&bad_stream, &stream, &seed);
        buffer_clear(&text);
        assert_ok(read_trace(buffer_string(&metadata), &bad_stream, 1, &text));
        error_destroy(read_trace(buffer_string(&bad_metadata), &stream, 1, &text));
    }
}

RUN_TESTS(cmocka_unit_test(streams_merge_and_clocks_wrap),
          cmocka_unit_test(discarded_events_and_missing_packets_are_counted),
          cmocka_unit_test(a_damaged_packet_is_skipped),
          cmocka_unit_test(a_wrong_size_loses_no_later_packet),
          cmocka_unit_test(a_cut_stream_is_read_to_its_last_whole_event),
          cmocka_unit_test(numbers_have_any_size_order_and_alignment),
          cmocka_unit_test(compound_types_pass_through), cmocka_unit_test(literals_are_those_of_c),
          cmocka_unit_test(declarations_are_those_of_c),
          cmocka_unit_test(each_stream_has_its_own_clock),
          cmocka_unit_test(a_sequence_too_long_for_its_count_is_not_shown_short),
          cmocka_unit_test(runtime_events_take_their_built_in_layout),
          cmocka_unit_test(event_source_text_is_unpacked),
          cmocka_unit_test(doubtful_event_source_text_stays_whole),
          cmocka_unit_test(mistakes_are_told_with_their_line),
          cmocka_unit_test(types_can_neither_nest_nor_grow_without_limit),
          cmocka_unit_test(no_damage_does_harm))
