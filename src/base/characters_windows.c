#include "base/characters.h"

#include "base/common.h"

/* Neighbours that are alike, from `first` up to the next run. */
struct run {
    uint32_t first;
    int32_t to_lower;
    uint8_t width;
};

/* No package has utf8proc for Windows, so cmake/character_runs.c writes out its answers. */
static const struct run runs[] = {
#include <character_runs.def>
};

static const struct run *run_of(uint32_t character)
{
    size_t low = 0, high = ARRAY_SIZE(runs);

    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(runs[middle].first <= character ? &low : &high) = middle;
    }
    return &runs[low];
}

uint32_t character_lower(uint32_t character)
{
    return character + (uint32_t)run_of(character)->to_lower;
}

unsigned character_width(uint32_t character)
{
    return character < 0x80 ? 1 : run_of(character)->width;
}
