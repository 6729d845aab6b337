#include "symbols/address_ledger.h"

#include "support/test.h"

TEST(it_grows_with_the_addresses_and_not_with_the_stacks)
{
    static const struct event_type sample = {.provider = OS_SAMPLES};
    CLEANUP(resolver_deinit) struct resolver resolver = {0};
    CLEANUP(address_ledger_deinit) struct address_ledger ledger = {&resolver};
    struct event event = {&sample};

    for (uint64_t i = 0; i < 1000; i++) {
        uint64_t addresses[] = {0x100 + i % 10, 0x200 + i / 10 % 10, 0x200 + i / 100};
        assert_ok(address_ledger_add(&ledger, &event, (struct stack){addresses, 3}));
    }
    assert_int_equal(ledger.entries.count, 20);

    /* As a leaf, or in another process, an address is another place. */
    uint64_t again = 0x200;
    assert_ok(address_ledger_add(&ledger, &event, (struct stack){&again, 1}));
    event.process = 1;
    assert_ok(address_ledger_add(&ledger, &event, (struct stack){&again, 1}));
    assert_int_equal(ledger.entries.count, 22);
}

RUN_TESTS(cmocka_unit_test(it_grows_with_the_addresses_and_not_with_the_stacks))
