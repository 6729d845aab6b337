#include "support/test.h"

#include "base/file.h"
#include "output/render.h"

static const struct column columns[] = {
    {"id", COLUMN_ID},
    {"fields", COLUMN_FIELDS},
    {"stack", COLUMN_STACK},
};
static const struct table_spec spec = {"events", "events", TABLE_COLUMNS(columns), TABLE_LOG};

TEST(attributes_are_valid_and_unique_in_each_element)
{
    static const char *const names[] = {"id", "a b", "a_b_4", "a=b", "", "1st", "XMLns:x"};
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *table = NULL;
    struct value fields[ARRAY_SIZE(names)];
    struct value frame = value_text("List<\"&>.\x01");
    char written[1000] = "";

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        fields[i] = value_uint(i);
        fields[i].name = names[i];
    }
    struct value all[] = {value_uint(9), value_record(fields, ARRAY_SIZE(names)), value_null()};
    struct value one[] = {value_uint(9), value_record(&fields[3], 1), value_list(&frame, 1)};

    assert_ok(open_scratch_file(temporary_directory(), &file.fd));
    assert_ok(xml_table_create(&file, &table));
    assert_ok(table_begin(table, &spec));
    assert_ok(table_row(table, all));
    assert_ok(table_row(table, one));
    assert_ok(table_end(table));
    assert_true(pread(file.fd, written, sizeof(written) - 1, 0) >= 0);
    close_fd(&file.fd);
    assert_string_equal(written,
                        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Events>\n"
                        "  <Event id=\"9\" id_1=\"0\" a_b=\"1\" a_b_4=\"2\" a_b_5=\"3\" _=\"4\" "
                        "_1st=\"5\" _XMLns_x=\"6\"/>\n"
                        "  <Event id=\"9\" a_b=\"3\">\n    <StackTrace>\n"
                        "      <CodeAddress FullMethodName=\"List&lt;&quot;&amp;&gt;.\\x01\"/>\n"
                        "    </StackTrace>\n  </Event>\n</Events>\n");
}

RUN_TESTS(cmocka_unit_test(attributes_are_valid_and_unique_in_each_element))
