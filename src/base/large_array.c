#include "base/large_array.h"

#include <sys/mman.h>

#include "base/units.h"

#define HUGE_PAGE (2 * MB)

void *large_array(size_t count, size_t item_size)
{
    char *array = calloc(MAX(count, 1), item_size);
    size_t size = count * item_size;
    size_t skipped = -(uintptr_t)array % HUGE_PAGE;

    if (array && size >= skipped + HUGE_PAGE)
        madvise(array + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return array;
}
