#include "base/unicode.h"
#include "capture/masking/masker.h"
#include "capture/masking/sql.h"
#include "capture/masking/text.h"
#include "clr/providers.h"
#include "support/test.h"

struct change {
    const char *before;
    const char *after;
};

static void assert_sql(struct change change, bool is_mysql)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    append_masked_sql(&out, change.before, is_mysql);
    assert_string_equal(buffer_string(&out), change.after ?: change.before);
}

TEST(literals_go_and_names_stay)
{
    static const struct change changes[] = {
        {"SELECT \"o\".\"Id\", t0.c1 FROM [Order Lines] WHERE \"a\" = \"o\".\"b\" AND c = @__p_0"},
        {"INSERT INTO \"T\" (\"A\", `B`) VALUES ($1, $name) RETURNING \"Id\""},
        {"\r\n  a = 'it''s'\r\n  OR b=N'x' OR c = x'0f' ", "a = ? OR b=? OR c = ?"},
        {"a = -1.5e-3 + .5 * 0xFF", "a = -? + ? * ?"},
        {"a IN (1, 2,3, 'x') AND b IN (@p, 4)", "a IN (?) AND b IN (@p, ?)"},
        {"a -- it's 'x'\nb /* 'y */ c", "a b c"},
        {"a = $$x'y$$ OR b = $t$ $$ $t$::text", "a = ? OR b = ?::text"},
        {"pw = \"x\" OR pw IN (\"y\", \"z\")", "pw = ? OR pw IN (?)"},
        {"a LIKE @p ESCAPE N'\\' AND b = 1", "a LIKE @p ESCAPE ? AND b = ?"},
        {"a = ARRAY['x', 'y']", "a = ARRAY[?]"},
        {"a@@$$x$$ OR b = $12.50 -- c\r\nOR d = $1", "a@@? OR b = ? OR d = $1"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
        assert_sql(changes[i], false);
    assert_sql((struct change){"SELECT \"x\", `a` # 'y\nFROM t", "SELECT ?, `a` FROM t"}, true);
    assert_sql((struct change){"a--1, 'x\ny' -- z", "a--?"}, true);
}

TEST(a_literal_whose_end_is_in_doubt_takes_the_rest_with_it)
{
    static const char *const texts[] = {
        "a = 'x\\' y', 'z'",
        "a = 'open",
        "a = q'[it's]'",
        "a = $t$open",
        "a = /* /* */ x */",
        "a = \"x\\\" y\"",
        "a = IDENTIFIED BY x",
        "a = 'O'Brien' AND b = 'x' AND c = 'D'Arcy'",
        "a = 'dogs' bowl' AND b = '!x'",
        "a = -- b\r'x\ny'",
    };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_sql((struct change){texts[i], "a = ..."}, false);
    assert_sql((struct change){"[it's] = 'x'", "[ ..."}, false);
    assert_sql((struct change){"[a--b] = 'x\ny'", "[a ..."}, false);
    assert_sql((struct change){"# it's\na = 'x' # it's", "# it ..."}, false);
}

TEST(no_text_in_a_literal_gets_out)
{
    static const char alphabet[] = "'\"`\\-/*$#[] \nZZZZ";
    CLEANUP(buffer_deinit) struct buffer sql = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    unsigned seed = 1;

    for (int round = 0; round < 20000; round++) {
        bool has_backslashes = round % 2;
        buffer_clear(&sql);
        buffer_clear(&out);
        for (int literal = 0; literal < 2; literal++) {
            buffer_puts(&sql, " a = '");
            for (int i = 0; i < 6; i++) {
                char c = alphabet[rand_r(&seed) % (sizeof(alphabet) - 1)];
                if (c == '\'' || (c == '\\' && has_backslashes))
                    buffer_putc(&sql, has_backslashes ? '\\' : '\'');
                buffer_putc(&sql, c);
            }
            buffer_putc(&sql, '\'');
        }
        append_masked_sql(&out, buffer_string(&sql), round % 4 > 1);
        assert_null(strchr(buffer_string(&out), 'Z'));
    }
}

/* As when a program joins a statement together from what its users have typed. */
TEST(a_stray_quote_lets_no_text_out)
{
    static const char alphabet[] = "!, ZZ";
    CLEANUP(buffer_deinit) struct buffer out = {0};
    unsigned seed = 1;

    for (int round = 0; round < 2000; round++) {
        char sql[] = "a = '....' AND b = '....' AND c = '....'";
        int stray = rand_r(&seed) % 12;
        for (char *at = sql; (at = strchr(at, '.'));)
            *at = stray-- == 0 ? '\'' : alphabet[rand_r(&seed) % (sizeof(alphabet) - 1)];
        buffer_clear(&out);
        append_masked_sql(&out, sql, round % 2);
        assert_null(strchr(buffer_string(&out), 'Z'));
    }
}

TEST(credentials_are_masked_in_place)
{
    static const struct change changes[] = {
        {"app --db=Host=h;User Id=me;Password=a b,c;Port=5 -v",
         "app --db=Host=h;User Id=**;Password=*****;Port=5 -v"},
        {"app --db=Pwd = 'a;''b' --port 5", "app --db=Pwd = ******* --port 5"},
        {"app --api-key abc --token=d next", "app --api-key *** --token=* next"},
        {"GET https://me:pw@host/a?sig=x&y failed", "GET https://*****@host/a?******* failed"},
        {"Endpoint=sb://h/;SharedAccessKey=k=;A=b", "Endpoint=sb://h/;SharedAccessKey=**;A=b"},
        {"app --password a b --Jwt:Key=c /pwd:d", "app --password *** --Jwt:Key=* /pwd:*"},
        {"Dsn=d;Pwd={a;b};Port=5", "Dsn=d;Pwd=*****;Port=5"},
        {"{\"apiKey\": \"a b\", \"id\": 5}", "{\"apiKey\": *****, \"id\": 5}"},
        {"Unexpected token: x in /src/key:5, at /token now"},
        {"The password is wrong, and the token has expired; key=5 at http://host/a@b"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_puts(&text, changes[i].before);
        mask_credentials(text.data, text.size);
        assert_string_equal(buffer_string(&text), changes[i].after ?: changes[i].before);
    }
}

TEST(a_databases_message_keeps_names_but_not_data)
{
    static const struct change changes[] = {
        {"22P02: invalid input syntax: \"a\"b\"", "22P02: invalid input syntax: \"***\""},
        {"42P01: relation \"orders\" doesn't exist"},
        {"in object 'T'. The duplicate key value is (a).",
         "in object 'T'. The duplicate key value is (*)."},
        {"Key (email)=(a@b) already exists", "Key (email)=(***) already exists"},
        {"near 'open", "near '****"},
        {"table '"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_puts(&text, changes[i].before);
        mask_quoted_data(text.data, text.size, "\"'");
        assert_string_equal(buffer_string(&text), changes[i].after ?: changes[i].before);
    }
}

TEST(a_path_becomes_its_template)
{
    static const struct change changes[] = {
        {"/v2/oauth2/users/7/orders/SKU-1234?x=1", "/v2/oauth2/users/{id}/orders/{id}"},
        {"/bot123:abc/send//a@b.c/", "/{id}/send//{id}/"},
        {"/hooks/kQzXvBnMpLwRtYsDfGhJ/deadbeefcafe1abc", "/hooks/{id}/{id}"},
        {"/shop.v1.OrderService/GetCustomerOrdersByDate"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        CLEANUP(buffer_deinit) struct buffer out = {0};
        append_masked_path(&out, changes[i].before);
        assert_string_equal(buffer_string(&out), changes[i].after ?: changes[i].before);
    }
}

static void build_diagnostic(struct buffer *payload, const char *const *texts, uint16_t pairs)
{
    utf16_from_utf8(payload, "Npgsql");
    utf16_from_utf8(payload, "orders");
    buffer_u16(payload, pairs);
    for (size_t i = 0; i < 2 * (size_t)pairs; i++)
        utf16_from_utf8(payload, texts[i]);
}

TEST(an_event_of_diagnostic_source_keeps_only_what_is_known)
{
    static const struct event_type type = {1, DIAGNOSTIC_SOURCE, "ActivityStop"};
    static const char *const before[] = {
        "Id",
        "7",
        "QueryString",
        "?Z",
        "CommandTags",
        "[db.user, Z],[db.statement, SELECT [a],[b], 'Z'],[TenantId, Z],[db.connection_string, Z]"};
    static const char *const after[] = {"Id", "7", "CommandText", "SELECT [a],[b], ?"};
    CLEANUP(masker_deinit) struct masker masker = {.rewrites_diagnostics = true};
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    CLEANUP(buffer_deinit) struct buffer expected = {0};
    struct event event;

    build_diagnostic(&payload, before, 3);
    build_diagnostic(&expected, after, 2);
    for (uint32_t size = 0; size <= payload.size; size++) {
        event = (struct event){&type, .size = size, .payload = (uint8_t *)payload.data};
        assert_ok(masker_apply(&masker, &event));
        assert_null(memchr(event.payload, 'Z', event.size));
    }
    assert_int_equal(event.size, expected.size);
    assert_memory_equal(event.payload, expected.data, expected.size);
}

TEST(a_meters_tags_stay_unless_they_hold_a_connection_string)
{
    static const struct event_type type = {1, METERS_PROVIDER, "GaugeValuePublished"};
    static const struct change changes[] = {
        {"username=zoë,token=usd"},
        {"pool=Host=h;Username=zoë,state=idle", "pool=Host=h;Username=***,state=idle"},
    };
    CLEANUP(masker_deinit) struct masker masker = {0};

    for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
        CLEANUP(buffer_deinit) struct buffer payload = {0};
        CLEANUP(buffer_deinit) struct buffer expected = {0};
        utf16_from_utf8(&payload, changes[i].before);
        utf16_from_utf8(&expected, changes[i].after ?: changes[i].before);
        struct event event = {&type, .size = payload.size, .payload = (uint8_t *)payload.data};
        assert_ok(masker_apply(&masker, &event));
        assert_memory_equal(event.payload, expected.data, expected.size);
    }
}

RUN_TESTS(cmocka_unit_test(a_meters_tags_stay_unless_they_hold_a_connection_string),
          cmocka_unit_test(literals_go_and_names_stay),
          cmocka_unit_test(a_literal_whose_end_is_in_doubt_takes_the_rest_with_it),
          cmocka_unit_test(no_text_in_a_literal_gets_out),
          cmocka_unit_test(a_stray_quote_lets_no_text_out),
          cmocka_unit_test(credentials_are_masked_in_place),
          cmocka_unit_test(a_databases_message_keeps_names_but_not_data),
          cmocka_unit_test(a_path_becomes_its_template),
          cmocka_unit_test(an_event_of_diagnostic_source_keeps_only_what_is_known))
