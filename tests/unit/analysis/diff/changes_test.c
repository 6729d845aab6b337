#include "support/test.h"

#include <math.h>
#include <stdio.h>

#include "analysis/diff/changes.h"
#include "analysis/diff/endpoint_changes.h"
#include "base/buffer.h"

static void begin(struct diff *diff, const struct metric *metric, int old_seconds, int new_seconds)
{
    *diff = (struct diff){.frames.has_source_names = true, .metric_count = 1};
    diff->metrics[0] = (struct diff_metric){metric, metric->unit};
    diff->metrics[0].sides[DIFF_OLD].duration = old_seconds * SECOND;
    diff->metrics[0].sides[DIFF_NEW].duration = new_seconds * SECOND;
}

/* `names` are methods, leaf first, each followed by a semicolon. Library!Method is no user's. */
static void add(struct diff *diff, enum diff_side side, const char *names, unsigned samples)
{
    struct diff_samples *all = &diff->metrics[0].sides[side];
    struct sample sample = {.weight = diff->metrics[0].unit == WEIGHT_COUNT ? 1 : MILLISECOND,
                            .count = 1};
    struct tally tally = tally_of(&sample);
    struct stack_key key = {.label = NO_LABEL};
    uint32_t frames[8];
    size_t depth = 0;

    for (const char *end; (end = strchr(names, ';')); names = end + 1) {
        CLEANUP(free_pointer) char *name = strndup(names, (size_t)(end - names));
        CLEANUP(free_pointer) char *module = strndup(name, strcspn(name, "!"));
        struct frame frame = {name, .module = module,
                              .owner = strchr(name, '!') ? OWNER_PACKAGE : OWNER_USER};
        assert_ok(frame_intern(&diff->frames, frame, &frames[depth++]));
    }
    assert_ok(
        frame_table_add_stack(&diff->frames, &(struct frame_stack){frames, depth}, &key.stack));
    while (samples-- > 0) {
        assert_ok(stack_sums_add(&all->sums, key, &tally, NULL));
        tally_add(&all->total, &tally);
    }
}

static void add_both(struct diff *diff, const char *names, unsigned old, unsigned new)
{
    add(diff, DIFF_OLD, names, old);
    add(diff, DIFF_NEW, names, new);
}

/* The names of what has changed, each followed by a semicolon. It ends the diff. */
static void assert_changed(struct diff *diff, const char *expected)
{
    CLEANUP(changes_deinit) struct changes changes = {0};
    CLEANUP(buffer_deinit) struct buffer names = {0};

    assert_ok(diff_finish(diff, SCALE_SECOND));
    assert_ok(changes_init(&changes, diff, diff->metrics, &(struct change_options){0, -1}));
    vec_for_each (change, &changes.all) {
        if (change->verdict == VERDICT_CHANGED)
            buffer_printf(&names, "%s;", change->name);
    }
    assert_string_equal(buffer_string(&names), expected);
    diff_deinit(diff);
}

static unsigned poisson(double mean, unsigned short *seed)
{
    unsigned count = 0;

    while ((mean += log(1 - erand48(seed))) > 0)
        count++;
    return count;
}

TEST(chance_makes_no_change_whatever_the_durations)
{
    unsigned short seed[3] = {1, 2, 3};

    for (int round = 0; round < 60; round++) {
        int new_seconds = 1 + round % 3 * 4;
        struct diff diff;
        begin(&diff, &exceptions_metric, 1, new_seconds);
        for (int row = 1; row <= 40; row++) {
            char name[16];
            snprintf(name, sizeof(name), "M%d;", row);
            add_both(&diff, name, poisson(100.0 / row, seed),
                     poisson(100.0 / row * new_seconds, seed));
        }
        assert_changed(&diff, "");
    }
}

TEST(a_slower_machine_hides_no_regression_and_makes_none)
{
    struct diff diff;

    begin(&diff, &cpu_metric, 10, 10);
    add_both(&diff, "A;", 1000, 1700);
    add_both(&diff, "B;", 2000, 3400);
    add_both(&diff, "C;", 500, 850);
    add_both(&diff, "D;", 500, 2000);
    assert_changed(&diff, "D;");
}

TEST(the_one_busy_method_is_no_drift)
{
    struct diff diff;

    begin(&diff, &cpu_metric, 10, 10);
    add_both(&diff, "A;", 5000, 9000);
    add_both(&diff, "B;", 30, 30);
    add_both(&diff, "C;", 20, 20);
    assert_changed(&diff, "A;");
}

TEST(inlining_is_no_change)
{
    struct diff diff;

    begin(&diff, &cpu_metric, 10, 10);
    add_both(&diff, "Leaf;Caller;", 1000, 0);
    add_both(&diff, "Other;Caller;", 500, 0);
    add_both(&diff, "Caller;", 100, 1550);
    add_both(&diff, "Slow;Caller;", 100, 900);
    assert_changed(&diff, "Slow;");

    begin(&diff, &exceptions_metric, 1, 1);
    add_both(&diff, "Leaf;Caller;", 1000, 1010);
    add_both(&diff, "Caller;", 0, 50);
    assert_changed(&diff, "");
}

TEST(inlining_within_a_library_is_no_cause)
{
    CLEANUP(changes_deinit) struct changes changes = {0};
    CLEANUP(diff_deinit) struct diff diff;

    begin(&diff, &cpu_metric, 10, 10);
    add_both(&diff, "Json!Copy;Json!Write;Main;", 1000, 0);
    add_both(&diff, "Json!Write;Main;", 0, 1000);
    add_both(&diff, "Regex!Parse;Main;", 0, 600);
    add_both(&diff, "Regex!Scan;Main;", 0, 400);
    assert_ok(diff_finish(&diff, SCALE_SECOND));
    assert_ok(changes_init(&changes, &diff, diff.metrics, &(struct change_options){0, -1}));
    assert_string_equal(changes.all.items[0].cause, "Regex!Parse");
}

TEST(many_small_changes_add_up)
{
    struct diff diff;

    begin(&diff, &exceptions_metric, 1, 1);
    for (char name[] = "A;"; name[0] <= 'Z'; name[0]++)
        add_both(&diff, name, 5, 15);
    assert_changed(&diff, REST_LABEL ";");
}

TEST(lambdas_are_matched_past_added_and_removed_ones)
{
    struct diff diff;

    begin(&diff, &exceptions_metric, 1, 1);
    add(&diff, DIFF_OLD, "P.Main lambda;Sort;", 500);
    add(&diff, DIFF_OLD, "P.Main lambda #2;Gone;", 300);
    add(&diff, DIFF_OLD, "P.Main lambda #3 (async);Get;", 100);
    add(&diff, DIFF_NEW, "P.Main lambda;Added;", 50);
    add(&diff, DIFF_NEW, "P.Main lambda #2;Sort;", 500);
    add(&diff, DIFF_NEW, "P.Main lambda #12 (async);Get;", 100);
    assert_changed(&diff, "P.Main lambda #2 (old);P.Main lambda;");
}

TEST(serials_are_no_part_of_a_name)
{
    struct diff diff;

    begin(&diff, &exceptions_metric, 1, 1);
    add(&diff, DIFF_OLD, "dynamicClass.Regex3_Scan;", 100);
    add(&diff, DIFF_NEW, "dynamicClass.Regex14_Scan;", 100);
    add(&diff, DIFF_OLD, "List<AnonymousType0>.Add;", 100);
    add(&diff, DIFF_NEW, "List<AnonymousType12>.Add;", 100);
    add(&diff, DIFF_OLD, "Box<Main lambda (state machine)>.MoveNext;", 100);
    add(&diff, DIFF_NEW, "Box<Main lambda #2 (state machine)>.MoveNext;", 100);
    add(&diff, DIFF_OLD, "Sha1;", 100);
    add(&diff, DIFF_NEW, "Sha256;", 101);
    assert_changed(&diff, "Sha256;Sha1;");
}

/* Each side has 1,000 requests of 10 to 20 ms, but for the new one's slow ones. */
static struct endpoint_change compare_endpoint(unsigned slow, uint64_t failed)
{
    CLEANUP(diff_deinit) struct diff diff = {0};
    CLEANUP(endpoint_changes_deinit) struct endpoint_changes changes = {0};

    assert_ok(vec_push(&diff.endpoints, (struct diff_endpoint){"GET /", .failed = {0, failed}}));
    for (int64_t i = 0; i < 1000; i++) {
        int64_t usual = 10 * MILLISECOND + i * 10 * MICROSECOND;
        assert_ok(vec_push(&diff.endpoints.items->durations[DIFF_OLD], usual));
        assert_ok(
            vec_push(&diff.endpoints.items->durations[DIFF_NEW], i < 1000 - slow ? usual : SECOND));
    }
    assert_ok(endpoint_changes_init(&changes, &diff, -1));
    return changes.all.items[0];
}

TEST(an_endpoint_may_change_in_its_tail_or_its_failures)
{
    assert_int_equal(compare_endpoint(0, 0).verdict, VERDICT_NOISE);
    assert_int_equal(compare_endpoint(12, 3).verdict, VERDICT_NOISE);
    assert_string_equal(compare_endpoint(30, 0).statistic, "p99");
    assert_string_equal(compare_endpoint(100, 0).statistic, "p95");
    assert_string_equal(compare_endpoint(700, 0).statistic, "median");
    assert_int_equal(compare_endpoint(700, 0).verdict, VERDICT_CHANGED);
    assert_int_equal(compare_endpoint(0, 50).verdict, VERDICT_CHANGED);
}

RUN_TESTS(cmocka_unit_test(chance_makes_no_change_whatever_the_durations),
          cmocka_unit_test(a_slower_machine_hides_no_regression_and_makes_none),
          cmocka_unit_test(the_one_busy_method_is_no_drift),
          cmocka_unit_test(inlining_is_no_change),
          cmocka_unit_test(inlining_within_a_library_is_no_cause),
          cmocka_unit_test(many_small_changes_add_up),
          cmocka_unit_test(lambdas_are_matched_past_added_and_removed_ones),
          cmocka_unit_test(serials_are_no_part_of_a_name),
          cmocka_unit_test(an_endpoint_may_change_in_its_tail_or_its_failures))
