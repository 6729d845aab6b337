#include "support/test.h"

#include <string.h>

void check_ok(struct error *error, const char *file, int line)
{
    if (!error)
        return;
    print_error("unexpected error: %s\n", error->message);
    error_destroy(error);
    _fail(file, line);
}

void check_fails(struct error *error, const char *words, const char *file, int line)
{
    bool is_expected = error && (strstr(error->message, words) || strstr(error->hint ?: "", words));

    if (!is_expected)
        print_error("expected an error with '%s', got: %s\n", words,
                    error ? error->message : "none");
    error_destroy(error);
    if (!is_expected)
        _fail(file, line);
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (*seed >> 24) % bound;
}
