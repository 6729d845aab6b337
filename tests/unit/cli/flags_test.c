#include "support/test.h"

#include "cli/printer.h"

struct settings {
    uint64_t pid;
    bool rundown;
    struct words events;
    struct print_settings print;
};

static const struct flag flags[] = {
    {"pid", 'p', "PID", flag_number, offsetof(struct settings, pid), "the process"},
    {"rundown", 0, NULL, flag_switch, offsetof(struct settings, rundown), "names"},
    {"event", 0, "GLOB", flag_words, offsetof(struct settings, events), "events"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

#define WORDS(...) ((char **)(const char *[]){__VA_ARGS__, NULL})

TEST(flags_and_operands_come_in_any_order)
{
    char **words = WORDS("a", "-p12", "--event=x=y", "--rundown", "-", "--format", "CSV", "--event",
                         "-z", "--", "run", "--pid");
    struct settings settings = {0};
    struct arguments arguments = {0};

    assert_ok(flags_parse(flags, words, &settings, &arguments));
    assert_int_equal(settings.pid, 12);
    assert_true(settings.rundown);
    assert_int_equal(settings.print.format, FORMAT_CSV);
    assert_string_equal(settings.events.items[0], "x=y");
    assert_string_equal(settings.events.items[1], "-z");
    assert_int_equal(arguments.operands.count, 2);
    assert_string_equal(arguments.launch[1], "--pid");

    assert_ok(flags_parse(flags, WORDS("--rundown", "false"), &settings, &arguments));
    assert_false(settings.rundown);
}

static struct error *parse(char **words)
{
    return flags_parse(flags, words, &(struct settings){0}, &(struct arguments){0});
}

TEST(mistakes_are_explained)
{
    assert_fails(parse(WORDS("--fromat", "csv")), "Did you mean --format?");
    assert_fails(parse(WORDS("--format", "yaml")), "not one of text, jsonl, csv");
    assert_fails(parse(WORDS("-p")), "needs a value: PID");
    assert_fails(parse(WORDS("-p", "x")), "--pid: 'x' is not a whole number");
    assert_fails(parse(WORDS("-q")), "unknown option '-q'");
    assert_fails(parse(WORDS("--")), "followed by a command");
}

RUN_TESTS(cmocka_unit_test(flags_and_operands_come_in_any_order),
          cmocka_unit_test(mistakes_are_explained))
