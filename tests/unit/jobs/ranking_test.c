#include "jobs/diagnose/ranking.h"

#include "base/units.h"
#include "support/test.h"

/* Each is "SEVERITY KIND CULPRIT;". */
static void assert_ranked(const struct finding *given, size_t count, const char *expected)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(buffer_deinit) struct buffer ranked = {0};

    for (size_t i = 0; i < count; i++)
        assert_ok(findings_add(&findings, &given[i], "%zu", i));
    assert_ok(rank_findings(&findings));
    vec_for_each (finding, &findings.all)
        buffer_printf(&ranked, "%s %s %s;", severity_name(finding->severity),
                      finding_kind_name(finding->kind), finding->culprit ?: "-");
    assert_string_equal(buffer_string(&ranked), expected);
}

#define ASSERT_RANKED(expected, ...)                                                               \
    assert_ranked((struct finding[]){__VA_ARGS__}, ARRAY_SIZE(((struct finding[]){__VA_ARGS__})),  \
                  expected)

TEST(a_size_and_its_culprit_are_one_finding)
{
    ASSERT_RANKED("warning native-leak A;", {FINDING_NATIVE_LEAK, SEVERITY_WARNING},
                  {FINDING_NATIVE_LEAK, SEVERITY_NOTE, "A"}, {FINDING_JIT, SEVERITY_NOTE});
    ASSERT_RANKED("warning native-leak A;warning native-leak B;",
                  {FINDING_NATIVE_LEAK, SEVERITY_WARNING, "A", .weight = 2},
                  {FINDING_NATIVE_LEAK, SEVERITY_WARNING, "B", .weight = 1},
                  {FINDING_NATIVE_LEAK, SEVERITY_NOTE, "A"});
}

TEST(a_cause_is_as_severe_as_its_symptom_and_comes_first)
{
    ASSERT_RANKED("critical starvation A;critical stuck-await B;",
                  {FINDING_STUCK_AWAIT, SEVERITY_CRITICAL, "B"},
                  {FINDING_STARVATION, SEVERITY_WARNING, "A"});
    ASSERT_RANKED("warning cpu A;warning throttled -;warning slow-endpoint A;",
                  {FINDING_SLOW_ENDPOINT, SEVERITY_WARNING, "A"},
                  {FINDING_THROTTLED, SEVERITY_NOTE}, {FINDING_CPU, SEVERITY_WARNING, "A"});
    ASSERT_RANKED("warning cpu A;warning starvation -;", {FINDING_STARVATION, SEVERITY_WARNING},
                  {FINDING_CPU, SEVERITY_WARNING, "A"});
    ASSERT_RANKED("warning slow-endpoint A;warning cpu B;",
                  {FINDING_SLOW_ENDPOINT, SEVERITY_WARNING, "A"},
                  {FINDING_CPU, SEVERITY_WARNING, "B"});
}

TEST(a_busy_machine_explains_no_wait)
{
    ASSERT_RANKED("warning outliers A;note throttled -;", {FINDING_THROTTLED, SEVERITY_NOTE},
                  {FINDING_OUTLIERS, SEVERITY_WARNING, "A", .is_wait = true});
    ASSERT_RANKED("warning throttled -;warning outliers A;", {FINDING_THROTTLED, SEVERITY_NOTE},
                  {FINDING_OUTLIERS, SEVERITY_WARNING, "A"});
}

TEST(a_large_table_comes_after_what_was_seen)
{
    ASSERT_RANKED("warning exceptions B;warning managed-leak A;",
                  {FINDING_MANAGED_LEAK, SEVERITY_WARNING, "A", .is_guess = true},
                  {FINDING_EXCEPTIONS, SEVERITY_WARNING, "B"});
}

TEST(growth_is_noted_unless_a_leak_explains_it)
{
    ASSERT_RANKED("note managed-leak -;", {FINDING_MANAGED_LEAK, SEVERITY_NOTE, .weight = MB});
    ASSERT_RANKED("warning managed-leak A;", {FINDING_MANAGED_LEAK, SEVERITY_NOTE, .weight = MB},
                  {FINDING_MANAGED_LEAK, SEVERITY_WARNING, "A", .weight = 2 * MB});
    ASSERT_RANKED("", {FINDING_MANAGED_LEAK, SEVERITY_NOTE, "A", .weight = MB, .is_guess = true});
}

TEST(a_lack_of_memory_is_blamed_on_its_holder)
{
    ASSERT_RANKED("critical out-of-memory B;warning managed-leak B;",
                  {FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, "A"},
                  {FINDING_MANAGED_LEAK, SEVERITY_WARNING, "B", .weight = 100 * MB});
    ASSERT_RANKED("critical out-of-memory A;warning managed-leak B;",
                  {FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, "A"},
                  {FINDING_MANAGED_LEAK, SEVERITY_WARNING, "B", .weight = 5 * MB});
}

TEST(a_stream_is_no_hang)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(process_state_deinit) struct process_state process = {0};
    const struct request_state requests[] = {
        {"GET /pay"}, {"GET /events", .has_replied = true}, {"GET /chat", .is_upgraded = true}};

    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        struct finding hang = {FINDING_STUCK_AWAIT, SEVERITY_CRITICAL,
                               .endpoint = requests[i].endpoint};
        assert_ok(vec_push(&process.requests, requests[i]));
        assert_ok(findings_add(&findings, &hang, "-"));
    }
    assert_ok(excuse_streams(&findings, &process));
    vec_for_each (finding, &findings.all)
        assert_int_equal(finding->severity > SEVERITY_NOTE,
                         strcmp(finding->endpoint, "GET /pay") == 0);
}

TEST(room_that_the_process_soon_fills_is_a_note)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    const struct finding room = {FINDING_GC_COMMITTED, SEVERITY_WARNING, .weight = 300 * MB,
                                 .is_guess = true};

    assert_ok(findings_add(&findings, &room, "-"));
    assert_ok(excuse_nursery(&findings, 10 * KB));
    assert_int_equal(findings.all.items->severity, SEVERITY_WARNING);
    assert_ok(excuse_nursery(&findings, 10 * MB));
    ASSERT_RANKED("note gc-committed -;", findings.all.items[0]);
    ASSERT_RANKED("warning n-plus-one A;warning gc-committed -;", room,
                  {FINDING_N_PLUS_ONE, SEVERITY_WARNING, "A"});
}

/* If the table of symptoms had a cycle, this would not end. */
TEST(any_findings_get_an_order)
{
    CLEANUP(findings_deinit) struct findings findings = {0};

    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        assert_ok(findings_add(&findings, &(struct finding){kind, SEVERITY_WARNING, "A"}, "-"));
    assert_ok(rank_findings(&findings));
    assert_int_equal(findings.all.count, FINDING_KIND_COUNT);
}

RUN_TESTS(cmocka_unit_test(a_size_and_its_culprit_are_one_finding),
          cmocka_unit_test(a_cause_is_as_severe_as_its_symptom_and_comes_first),
          cmocka_unit_test(a_busy_machine_explains_no_wait),
          cmocka_unit_test(a_large_table_comes_after_what_was_seen),
          cmocka_unit_test(growth_is_noted_unless_a_leak_explains_it),
          cmocka_unit_test(a_lack_of_memory_is_blamed_on_its_holder),
          cmocka_unit_test(a_stream_is_no_hang),
          cmocka_unit_test(room_that_the_process_soon_fills_is_a_note),
          cmocka_unit_test(any_findings_get_an_order))
