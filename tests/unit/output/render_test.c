#include "support/test.h"

#include <math.h>

#include "base/file.h"
#include "output/json.h"
#include "output/render.h"

static const struct column columns[] = {
    {"type", COLUMN_TEXT},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"address", COLUMN_ADDRESS, COLUMN_HIDDEN},
    {"path", COLUMN_PATH},
};
static const struct table_spec spec = {"types", "types", TABLE_COLUMNS(columns)};

typedef struct error *table_maker(struct outfile *file, struct table **table);

/* Renders a row for each name; the list ends with NULL. */
static void assert_renders(table_maker *make, const char *const *names, const char *expected)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *table = NULL;
    struct value steps[] = {value_text("static A.b"), value_text("C")};
    char written[1000] = "";

    assert_ok(open_scratch_file(temporary_directory(), &file.fd));
    assert_ok(make(&file, &table));
    assert_ok(table_begin(table, &spec));
    for (size_t i = 0; names[i]; i++) {
        struct value bytes = strcmp(names[i], "unknown") == 0 ? value_null() : value_uint(2048);
        struct value cells[] = {value_text(names[i]), bytes, value_uint(255),
                                i == 0 ? value_list(steps, 2) : value_null()};
        assert_ok(table_row(table, cells));
    }
    assert_ok(table_end(table));
    assert_true(pread(file.fd, written, sizeof(written) - 1, 0) >= 0);
    close_fd(&file.fd);
    assert_string_equal(written, expected);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct error *top_two(struct outfile *file, struct table **table)
{
    return text_table_create(file, (struct text_style){.top = 2}, table);
}

static struct error *narrow(struct outfile *file, struct table **table)
{
    return text_table_create(file, (struct text_style){.width = 25}, table);
}

TEST(text_is_aligned_and_sums_up_the_rest)
{
    assert_renders(top_two, NAMES("語語語", "B", "C", "D"),
                   "type     bytes\n"
                   "語語語  2.0 KB\n"
                   "    static A.b\n"
                   "    → C\n"
                   "B       2.0 KB\n"
                   "... and 2 more of 4 types (bytes 4.0 KB); a row limit of 0 shows all\n");
    assert_renders(top_two, NAMES("A", "B", "unknown"),
                   "type   bytes\n"
                   "A     2.0 KB\n"
                   "    static A.b\n"
                   "    → C\n"
                   "B     2.0 KB\n"
                   "... and 1 more of 3 types; a row limit of 0 shows all\n");
    assert_renders(top_two, NAMES(NULL), "No types.\n");
}

TEST(text_fits_the_terminal_and_cannot_drive_it)
{
    assert_renders(narrow, NAMES("Shop.Orders.Internal.Session", "\x1b[2J\n\xc2\x9b"),
                   "type                bytes\n"
                   "Shop.Ord….Session  2.0 KB\n"
                   "    static A.b\n"
                   "    → C\n"
                   "\\x1b[2J\\n\\x9b      2.0 KB\n");
}

TEST(json_lines_are_valid_whatever_the_text)
{
    assert_renders(jsonl_table_create, NAMES("a\"\\\x1b\xff"),
                   "{\"type\":\"a\\\"\\\\\\u001b\ufffd\",\"bytes\":2048,\"address\":\"0xff\","
                   "\"path\":[\"static A.b\",\"C\"]}\n");
}

TEST(json_treats_a_byte_alike_wherever_it_stands)
{
    CLEANUP(buffer_deinit) struct buffer alone = {0}, expected = {0}, found = {0};
    static const char plain[] = "abcdefghijklmnopqrs";

    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        buffer_clear(&alone);
        json_text(&alone, &(char){(char)byte}, 1);
        for (int place = 0; plain[place]; place++) {
            char text[sizeof(plain)];
            memcpy(text, plain, sizeof(plain));
            text[place] = (char)byte;
            expected.size = found.size = 0;
            json_text(&found, text, strlen(plain));
            buffer_printf(&expected, "\"%.*s%.*s%s\"", place, plain, (int)alone.size - 2,
                          alone.data + 1, plain + place + 1);
            assert_string_equal(buffer_string(&found), buffer_string(&expected));
        }
    }
}

TEST(a_spreadsheet_runs_no_cell)
{
    assert_renders(csv_table_create, NAMES("plain", "=1+1", " @x", "-2", "a,\"b\"", "\r+"),
                   "type,bytes,address,path\n"
                   "plain,2048,0xff,\"[\"\"static A.b\"\",\"\"C\"\"]\"\n"
                   "\"'=1+1\",2048,0xff,\n"
                   "\"' @x\",2048,0xff,\n"
                   "\"'-2\",2048,0xff,\n"
                   "\"a,\"\"b\"\"\",2048,0xff,\n"
                   "\\r+,2048,0xff,\n");
}

TEST(reals_read_back_exactly)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};
    uint64_t seed = 3;

    for (int round = 0; round < 10000; round++) {
        double number = (double)random_below(&seed, 1ULL << 40) / (round % 2 ? 1e6 : -7.0);
        buffer_clear(&json);
        json_number(&json, number);
        assert_true(strtod(buffer_string(&json), NULL) == number);
    }
    buffer_clear(&json);
    json_number(&json, 0.00105);
    json_number(&json, NAN);
    assert_string_equal(buffer_string(&json), "0.00105\"NaN\"");
}

RUN_TESTS(cmocka_unit_test(text_is_aligned_and_sums_up_the_rest),
          cmocka_unit_test(text_fits_the_terminal_and_cannot_drive_it),
          cmocka_unit_test(json_lines_are_valid_whatever_the_text),
          cmocka_unit_test(json_treats_a_byte_alike_wherever_it_stands),
          cmocka_unit_test(a_spreadsheet_runs_no_cell), cmocka_unit_test(reals_read_back_exactly))
