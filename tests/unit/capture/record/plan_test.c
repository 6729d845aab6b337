#include "capture/record/session_plan.h"

#include "capture/record/naming.h"
#include "support/test.h"

#define PLAN CLEANUP(plan_deinit) struct plan plan = {0}
#define SESSION CLEANUP(session_plan_deinit) struct session_plan session = {0}

static void assert_provider(const struct provider_list *list, const char *name, uint64_t keywords,
                            unsigned level)
{
    const struct eventpipe_provider *provider = provider_list_find(list, name);

    assert_non_null(provider);
    assert_int_equal(provider->keywords, keywords);
    assert_int_equal(provider->level, level);
}

TEST(only_a_bare_name_means_everything)
{
    PLAN;

    assert_ok(provider_list_parse(&plan.providers, " Bare , Empty:,Hex:1f:warning,,High:0x2:9"));
    assert_ok(provider_list_parse(&plan.providers, "microsoft-windows-dotnetruntime"));
    assert_provider(&plan.providers, "Bare", UINT64_MAX, LEVEL_VERBOSE);
    assert_provider(&plan.providers, "Empty", 0, LEVEL_INFORMATIONAL);
    assert_provider(&plan.providers, "Hex", 0x1f, LEVEL_WARNING);
    assert_provider(&plan.providers, "High", 2, LEVEL_VERBOSE);
    assert_provider(&plan.providers, CLR_RUNTIME, ~KEYWORD_GC_HEAP_COLLECT, LEVEL_VERBOSE);
    assert_string_equal(vec_last(&plan.providers.all)->name, CLR_RUNTIME);
}

TEST(arguments_keep_their_colons_and_quoted_commas)
{
    PLAN;

    assert_ok(provider_list_parse(&plan.providers, "A:::Specs=\\\"x:a,b;c\\r\\ny\\\";n=1,B"));
    assert_int_equal(plan.providers.all.count, 2);
    assert_string_equal(plan.providers.all.items[0].arguments, "Specs=\"x:a,b;c\r\ny\";n=1");
}

TEST(a_provider_given_twice_gets_both)
{
    PLAN;

    assert_ok(provider_list_parse(&plan.providers, "A:1:2,a:4:4,B:1:0,B:1:5"));
    assert_provider(&plan.providers, "A", 5, LEVEL_INFORMATIONAL);
    assert_provider(&plan.providers, "B", 1, LEVEL_ALWAYS);
}

TEST(faults_in_providers_are_named)
{
    PLAN;
    struct provider_list *list = &plan.providers;

    assert_fails(provider_list_parse(list, ":1:5"), "no name");
    assert_fails(provider_list_parse(list, "A:0x"), "hexadecimal");
    assert_fails(provider_list_parse(list, "A:10000000000000000"), "hexadecimal");
    assert_fails(provider_list_parse(list, "A:1:5:k=\"v"), "quote");
    assert_fails(provider_list_parse(list, "A:1:5:key"), "KEY=VALUE");
    assert_fails(provider_list_parse(list, "A:::k=1,A:::k=2"), "twice");
    assert_fails(provider_list_parse(list, "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"), "GUID");
}

TEST(the_first_to_name_a_provider_decides)
{
    PLAN;

    assert_ok(plan_add_profiles(&plan, "dotnet-common, GC-Verbose"));
    assert_ok(plan_add_keywords(&plan, "contention", "verbose"));
    assert_provider(&plan.providers, CLR_RUNTIME, 0x100003801D, LEVEL_INFORMATIONAL);
}

TEST(names_do_not_raise_the_level)
{
    PLAN;
    SESSION;

    assert_ok(plan_add_keywords(&plan, "gc", NULL));
    assert_ok(session_plan_init(&session, &plan, 10, RISK_UNSEEN));
    assert_provider(&session.providers, CLR_RUNTIME, KEYWORD_GC | NAMING_KEYWORDS,
                    LEVEL_INFORMATIONAL);
    assert_true(session.needs_verbose_peer);
    assert_false(plan_needs_sifting(&plan));
}

TEST(without_a_rundown_nothing_is_added)
{
    PLAN;
    SESSION;

    plan.rundown = RUNDOWN_NEVER;
    assert_ok(provider_list_parse(&plan.providers, "Mine"));
    assert_ok(session_plan_init(&session, &plan, 10, RISK_UNSEEN));
    assert_int_equal(session.request.provider_count, 1);
    assert_int_equal(session.request.rundown_keywords, 0);
}

static bool is_unwanted(const struct session_plan *session, uint32_t id)
{
    vec_for_each (unwanted, &session->unwanted_ids) {
        if (*unwanted == id)
            return true;
    }
    return false;
}

TEST(the_runtime_is_told_which_events_to_spare_itself)
{
    enum {
        GC_START = 1,
        GC_END = 2,
        METHOD_LOAD_VERBOSE = 143
    };
    PLAN;
    SESSION;

    assert_ok(plan_add_events(&plan, "GCStart", true));
    assert_ok(session_plan_init(&session, &plan, 10, RISK_UNSEEN));
    assert_true(is_unwanted(&session, GC_END));
    assert_false(is_unwanted(&session, GC_START) || is_unwanted(&session, METHOD_LOAD_VERBOSE));
}

TEST(requests_and_database_share_a_provider_in_either_order)
{
    static const char *const lists[] = {"requests,database", "database,dotnet-common,requests"};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        PLAN;
        assert_ok(plan_add_profiles(&plan, lists[i]));
        const char *rules = provider_list_find(&plan.providers, DIAGNOSTIC_SOURCE)->arguments;
        assert_non_null(strstr(rules, "EndpointMatched"));
        const char *command = strstr(rules, "CommandExecuting");
        assert_true(command && !strstr(command + 1, "CommandExecuting"));
        assert_non_null(strstr(rules, "DataSource"));
        assert_true(plan.follows_calls);
        assert_ptr_equal(strchr(rules + strlen(RULES_OPENING), '"'), rules + strlen(rules) - 1);
        assert_true(provider_list_find(&plan.providers, CLR_RUNTIME)->keywords &
                    KEYWORD_CONTENTION);
    }
}

RUN_TESTS(cmocka_unit_test(only_a_bare_name_means_everything),
          cmocka_unit_test(arguments_keep_their_colons_and_quoted_commas),
          cmocka_unit_test(a_provider_given_twice_gets_both),
          cmocka_unit_test(faults_in_providers_are_named),
          cmocka_unit_test(the_first_to_name_a_provider_decides),
          cmocka_unit_test(names_do_not_raise_the_level),
          cmocka_unit_test(without_a_rundown_nothing_is_added),
          cmocka_unit_test(the_runtime_is_told_which_events_to_spare_itself),
          cmocka_unit_test(requests_and_database_share_a_provider_in_either_order))
