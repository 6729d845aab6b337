#include "support/test.h"

#include "output/render.h"
#include "output/sql/query.h"

static const struct column columns[] = {{"address", COLUMN_ADDRESS}, {"name"}, {"unused"}};
static const struct table_spec things = {"things", "things", TABLE_COLUMNS(columns)};

TEST(values_come_back_whole_and_only_what_is_used_is_stored)
{
    const struct value cells[] = {value_uint(0xffffffff81000001), value_text("');--\xff"),
                                  value_text("costly")};
    CLEANUP(database_deinit) struct database database = {0};
    CLEANUP(statement_cleanup) struct sqlite3_stmt *query = NULL;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *answer = NULL;
    char text[128] = "";
    int ends[2];

    assert_ok(database_init(&database, NULL));
    assert_ok(table_begin(&database.table, &things));
    assert_ok(table_end(&database.table));
    assert_ok(query_prepare(&database,
                            "SELECT address, name, 1 AS name FROM Things "
                            "WHERE address = 0xffffffff81000001",
                            &query));
    assert_true(database_uses(&database, "things", "name"));
    assert_false(database_uses(&database, "things", "unused"));

    assert_ok(table_begin(&database.table, &things));
    assert_ok(table_row(&database.table, cells));
    assert_ok(table_end(&database.table));
    assert_int_equal(pipe(ends), 0);
    file.fd = ends[1];
    assert_ok(jsonl_table_create(&file, &answer));
    assert_ok(query_run(&database, query, answer));
    close(ends[1]);
    assert_true(read(ends[0], text, sizeof(text) - 1) > 0);
    close(ends[0]);
    assert_string_equal(
        text, "{\"address\":\"0xffffffff81000001\",\"name\":\"');--\ufffd\",\"name:1\":1}\n");
}

RUN_TESTS(cmocka_unit_test(values_come_back_whole_and_only_what_is_used_is_stored))
