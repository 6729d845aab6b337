#undef __clang_analyzer__ /* it needs no help here */
#include "base/limits.h"

#include "base/units.h"

struct error *error_past(enum limit limit)
{
    static const struct {
        struct human (*show)(uint64_t value);
        uint32_t value;
        const char *words;
    } limits[] = {
#define COUNT_LIMIT(name, value, words) {human_count, name, words},
#define SIZE_LIMIT(name, value, words) {human_bytes, name, words},
#include "base/limits.def"
    };

    return error_of_kind(ERROR_LIMIT, "past the limit of %s %s",
                         limits[limit].show(limits[limit].value).text, limits[limit].words);
}

struct error *growth_add(struct growth *growth, uint64_t bytes)
{
    if (__builtin_add_overflow(growth->grown, bytes, &growth->grown))
        growth->grown = UINT64_MAX;
    if (growth->grown <= FREE_GROWTH)
        return NULL;
    return (growth->grown - FREE_GROWTH) / MAX_GROWTH < growth->stored ? NULL
                                                                       : error_limit(MAX_GROWTH);
}
