/* cmocka, with the headers that it needs first, and assertions on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Defines main() from a list of cmocka_unit_test() entries. */
#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)

/* The call fails, and its message or hint contains `words`. */
#define assert_fails(call, words) check_fails(call, words, __FILE__, __LINE__)

void check_ok(struct error *error, const char *file, int line);
void check_fails(struct error *error, const char *words, const char *file, int line);

/* A seeded generator for property tests: the next number below `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);
