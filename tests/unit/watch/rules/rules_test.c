#include <math.h>
#include <signal.h>

#include "base/units.h"
#include "support/test.h"
#include "watch/rules/config_file.h"
#include "watch/rules/trigger.h"

static struct condition condition_of(const char *text)
{
    struct condition condition;

    assert_ok(condition_parse(text, &condition));
    return condition;
}

TEST(thresholds_are_read_with_their_units)
{
    struct condition rss = condition_of(" RSS>=1.5Gi for 2m ");

    assert_int_equal(rss.signal, SIGNAL_RSS);
    assert_string_equal(rss.text, "RSS>=1.5Gi");
    assert_int_equal(rss.duration, 2 * MINUTE);
    assert_true(condition_is_passed_by(&rss, 1.5 * GB));
    assert_false(condition_is_passed_by(&rss, 1.5 * GB - 1));

    struct condition idle = condition_of("cpu < 0.5 %");
    assert_true(condition_is_passed_by(&idle, 0.4));
    assert_false(condition_is_passed_by(&idle, 0.5));
    assert_true(condition_of("exceptions > 100/s").threshold == 100);
}

TEST(a_wrong_condition_is_explained)
{
    static const char *const cases[][2] = {
        {"", "names no signal"},
        {"rsss > 1GB", "Did you mean"},
        {"rss = 1GB", "followed by >"},
        {"rss > 1,5GB", "not a size"},
        {"rss > 1GB for ever", "not a duration"},
        {"cpu > -1", "a percentage of one core"},
        {"cpu > nan", "a percentage of one core"},
        {"cpu > 1e9", "a percentage of one core"},
        {"gc_pause > 200ms", "a percentage of the time"},
        {"memory_limit_percent > 512", "never above 100"},
        {"exception > 5", "exceptions > 100"},
        {"exception != A", "one type or glob"},
        {"crash for 5s", "nothing may follow"},
    };
    struct condition condition;

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_fails(condition_parse(cases[i][0], &condition), cases[i][1]);
}

TEST(an_exception_is_known_by_its_full_or_its_last_name)
{
    struct condition timeout = condition_of("exception == TimeoutException");
    struct condition sql = condition_of("exception *.Sql*");

    assert_true(condition_matches_exception(&timeout, "System.TimeoutException"));
    assert_true(condition_matches_exception(&timeout, "Shop.Cart+TimeoutException"));
    assert_false(condition_matches_exception(&timeout, "Shop.LockTimeoutException"));
    assert_true(condition_matches_exception(&sql, "Microsoft.Data.SqlClient.SqlException"));
    assert_false(condition_matches_exception(&sql, "System.TimeoutException"));
}

TEST(a_threshold_must_last_without_a_break)
{
    static const struct {
        double cpu;
        bool fires;
    } seconds[] = {{95}, {95}, {10}, {95}, {NAN}, {95, true}, {NAN}, {95, true}, {90}, {95}};
    struct condition condition = condition_of("cpu > 90 for 2s");
    struct trigger trigger = {0};

    for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
        struct signals signals = {{[SIGNAL_CPU] = seconds[i].cpu}, (int64_t)(i + 1) * SECOND};
        assert_int_equal(trigger_measure(&trigger, &condition, &signals), seconds[i].fires);
    }
}

TEST(only_an_end_that_nobody_asked_for_is_a_crash)
{
    static const struct {
        struct process_end end;
        struct death_clues clues;
        bool is_crash;
    } cases[] = {
        {{.is_known = true}, .is_crash = false},
        {{.is_known = true, .is_failure = true}, {.is_trace_cut = true}, false},
        {{.is_known = true, .signal = SIGTERM}, {.is_trace_cut = true}, false},
        {{.is_known = true, .signal = SIGSEGV}, .is_crash = true},
        {{.is_known = true, .signal = SIGKILL}, .is_crash = true},
        {{.is_known = true, .is_oom_kill = true}, .is_crash = true},
        {{.is_known = false}, .is_crash = false},
        {{.is_known = false}, {.is_trace_cut = true}, true},
        {{.is_known = false}, {"System.FormatException"}, true},
    };
    struct condition crash = condition_of("crash"), oom_kill = condition_of("oom_kill");

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct process_end *end = &cases[i].end;
        assert_int_equal(death_meets(&crash, end, &cases[i].clues), cases[i].is_crash);
        assert_int_equal(death_meets(&oom_kill, end, &cases[i].clues), end->is_oom_kill);
    }
}

static struct error *parse(const char *yaml, struct incident_config *config)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, yaml);
    incident_config_deinit(config);
    incident_config_init(config);
    return config_file_parse("f", &text, config);
}

TEST(a_file_from_windows_gives_every_setting)
{
    CLEANUP(incident_config_deinit) struct incident_config config = {0};

    assert_ok(parse("\xef\xbb\xbf---\r\n"
                    "quota: 500Mi\r\n"
                    "pause_budget: 0\r\n"
                    "hook: [notify, '$(two words)']\r\n"
                    "flight_recorder: {size: 4MB, duration: 1m, profiles: [gc-collect, alloc]}\r\n"
                    "rules:\r\n"
                    "  - for: 30s  # before its condition\r\n"
                    "    when: pool_queue > 100\r\n"
                    "    then: &usual [stacks, trace]\r\n"
                    "    service: shop*\r\n"
                    "  - {name: big, when: rss > 1GB, then: *usual, cooldown: 0, after: 5}\r\n",
                    &config));
    assert_int_equal(config.quota, 500 * MB);
    assert_int_equal(config.pause_budget, 0);
    assert_string_equal(config.hook.items[1], "$(two words)");
    assert_int_equal(config.ring.size, 4 * MB);
    assert_int_equal(config.ring.duration, MINUTE);
    assert_string_equal(config.ring.profiles, "gc-collect,alloc");

    const struct rule *rules = config.rules.items;
    assert_int_equal(rules[0].condition.duration, 30 * SECOND);
    assert_true(rule_applies_to(rules, &(struct identity){.service = "Shop.Api"}));
    assert_false(rule_applies_to(rules, &(struct identity){.service = "Orders"}));
    assert_int_equal(rules[1].actions, ACTION_STACKS | ACTION_TRACE);
    assert_int_equal(rules[1].cooldown, 0);
    assert_int_equal(rules[1].after, 5 * SECOND);
}

TEST(a_mistake_names_its_line)
{
    static const char *const cases[][2] = {
        {"# nothing\n", "f:1: the file has no settings"},
        {"quota: 1GB\nrule:\n  - when: crash\n", "f:2: there is no key 'rule'"},
        {"quota: 1GB\n\nquota: 2GB\n", "f:3: quota is given twice"},
        {"\nquota: 500\n", "f:2: '500' is less than 1MB"},
        {"quota:\nrules: []\n", "f:1: quota has no value"},
        {"quota: [1GB]\n", "f:1: quota must be one value"},
        {"rules:\n\t- when: crash\n", "f:2: this is not YAML"},
        {"rules:\n  - when: crash\n  - then: trace\n", "f:3: this rule has no 'when'"},
        {"rules:\n  - crash\n", "f:2: keys and values must stand here"},
        {"rules:\n  - name: a\n    when: rss > much\n", "f:3: 'much' is not a size"},
        {"rules:\n  - when: cpu > 9\n    then:\n      - heap\n      - core\n", "f:5: there is no"},
        {"rules:\n  - when: crash\n    then: heap\n", "f:2: after 'crash' the process is gone"},
        {"rules:\n  - when: crash\n    for: 5s\n", "f:2: only a threshold can last"},
        {"rules:\n  - when: crash\n    name: ../up\n", "f:3: '../up' cannot be the name"},
        {"rules:\n  - when: crash\n    service: *shop\n", "begins with * in quotes"},
        {"rules:\n- {name: a, when: crash}\n- {name: a, when: crash}\n", "f:3: another rule"},
        {"quota:\xc2\xa0"
         "1GB\nrules: []\n",
         "no-break spaces"},
        {"hook: notify ops\n", "f:1: no shell splits"},
        {"hook: \"a\\0b\"\n", "f:1: a word has a NUL"},
        {"flight_recorder:\n  profiles: [cpu]\n", "f:2: there is no profile"},
        {"quota: 1GB\n# caf\xe9\n", "f:2: this is not YAML"},
        {"quota: 1GB\n---\nrules: []\n", "f:2: a second document"},
        {"\nrules: [[[[[[[[[[[[[[[[[[", "f:2: past the limit of 16 levels"},
    };
    CLEANUP(incident_config_deinit) struct incident_config config = {0};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_fails(parse(cases[i][0], &config), cases[i][1]);
}

TEST(rules_are_limited)
{
    CLEANUP(incident_config_deinit) struct incident_config config = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, "rules:\n");
    for (int i = 0; i < 257; i++)
        buffer_puts(&text, "- when: crash\n");
    assert_fails(parse(buffer_string(&text), &config), "f:258: past the limit of 256 rules");
}

TEST(no_default_takes_contents)
{
    CLEANUP(incident_config_deinit) struct incident_config config;
    const struct incident_settings settings = {.directory = "incidents"};

    assert_ok(incident_config_load(&config, &settings));
    assert_int_equal(config.rules.count, 2);
    vec_for_each (rule, &config.rules)
        assert_int_equal(rule->actions & (ACTION_DUMP | ACTION_STACKS), 0);
}

TEST(given_rules_are_named_and_paired_with_their_actions)
{
    CLEANUP(incident_config_deinit) struct incident_config config;
    struct incident_settings settings = {.conditions = {{"rss > 1GB", "rss > 2GB"}, 2},
                                         .actions = {{"heap", "dump, stacks"}, 2}};

    assert_ok(incident_config_load(&config, &settings));
    assert_int_equal(config.rules.count, 2);
    assert_int_equal(incident_config_find_rule(&config, "rss")->actions, ACTION_HEAP);
    assert_int_equal(incident_config_find_rule(&config, "rss-2")->actions,
                     ACTION_DUMP | ACTION_STACKS);
    incident_config_deinit(&config);
    settings.conditions.count = 1;
    assert_fails(incident_config_load(&config, &settings), "one for all");
}

RUN_TESTS(cmocka_unit_test(thresholds_are_read_with_their_units),
          cmocka_unit_test(a_wrong_condition_is_explained),
          cmocka_unit_test(an_exception_is_known_by_its_full_or_its_last_name),
          cmocka_unit_test(a_threshold_must_last_without_a_break),
          cmocka_unit_test(only_an_end_that_nobody_asked_for_is_a_crash),
          cmocka_unit_test(a_file_from_windows_gives_every_setting),
          cmocka_unit_test(a_mistake_names_its_line), cmocka_unit_test(rules_are_limited),
          cmocka_unit_test(no_default_takes_contents),
          cmocka_unit_test(given_rules_are_named_and_paired_with_their_actions))
