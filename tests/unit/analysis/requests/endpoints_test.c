#include "analysis/requests/endpoints.h"

#include "analysis/requests/placement.h"
#include "support/test.h"

enum {
    CALLER = 1,
    LONG_AWAIT,
    SHORT_AWAIT,
};

static void add_await(struct causes *causes, uint32_t inner, int64_t time)
{
    CLEANUP(vec_deinit) charge_list charges = {0};
    const struct charge outer = {CALLER, REQUEST_AWAITING, time, .inner = {inner, time}};

    assert_ok(vec_push(&charges, outer));
    assert_ok(
        vec_push(&charges, (struct charge){inner, REQUEST_AWAITING, time, .inner = {NO_SITE}}));
    assert_ok(causes_add(causes, 0, CLASS_SLOW, &charges));
}

TEST(an_await_leads_to_the_longest_await_inside_it_and_not_the_last)
{
    CLEANUP(causes_deinit) struct causes causes = {0};

    add_await(&causes, SHORT_AWAIT, 50);
    add_await(&causes, LONG_AWAIT, 450);
    add_await(&causes, SHORT_AWAIT, 50);
    assert_int_equal(cause_inner(&causes, causes.sums.all.items)->key.stack, LONG_AWAIT);
}

RUN_TESTS(cmocka_unit_test(an_await_leads_to_the_longest_await_inside_it_and_not_the_last))
