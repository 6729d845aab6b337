#include "base/large_array.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory_budget.h"
#include "base/units.h"

#define HUGE_PAGE (2 * MB)
#define SMALLEST_BUDGETED MB

/* A growing array's last huge page is partly empty, which a smaller one would feel. */
#define SMALLEST_IN_HUGE_PAGES (4 * HUGE_PAGE)

/* From this size on, malloc() makes a mapping for the block alone, which free() unmaps. */
#define OWN_MAPPING_SIZE (32 * MB)

const struct memory_budget *memory_budget;

/* realloc() would read such an array back into memory. */
static atomic_bool is_any_in_a_file;

static bool is_budgeted(size_t size)
{
    return memory_budget && size >= SMALLEST_BUDGETED;
}

/* The file takes the place of a block's whole pages, so that the array is freed like any other. */
static void *array_in_file(int file, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t block_size = MAX(size, OWN_MAPPING_SIZE);
    CLEANUP(free_pointer) char *block = malloc(block_size);
    size_t head = -(uintptr_t)block % page;
    size_t mapped = (block_size - head) / page * page;

    if (!block || ftruncate(file, (off_t)block_size) != 0 ||
        mmap(block + head, mapped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
            MAP_FAILED)
        return NULL;
    is_any_in_a_file = true;
    return TAKE(block);
}

void *large_array(size_t count, size_t item_size)
{
    size_t size = count * item_size;

    if (is_budgeted(size) && !memory_budget->admit_array(size))
        return NULL;
    char *array = calloc(MAX(count, 1), item_size);
    size_t skipped = -(uintptr_t)array % HUGE_PAGE;
    if (array && size >= skipped + HUGE_PAGE)
        madvise(array + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return array;
}

/*
 * Huge pages stay whole when realloc() moves them only if the block's mapping is a multiple of them
 * in size. The advice covers all of it, since realloc() must copy a mapping that is split.
 */
static void *grow_in_huge_pages(void *array, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t mapped = (size + page + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    char *grown = realloc(array, mapped - page / 2);

    if (grown)
        madvise(grown - (uintptr_t)grown % page, mapped, MADV_HUGEPAGE);
    return grown;
}

void *large_array_grow(void *array, size_t kept_size, size_t count, size_t item_size)
{
    CLEANUP(close_fd) int file = -1;
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX ||
        (is_budgeted(size) && !memory_budget->place_array(size, &file)))
        return NULL;
    if (!is_budgeted(size) || (file < 0 && !is_any_in_a_file))
        return size < SMALLEST_IN_HUGE_PAGES ? realloc(array, MAX(size, 1))
                                             : grow_in_huge_pages(array, size);

    void *grown = file >= 0 ? array_in_file(file, size) : malloc(size);
    if (grown && array) {
        memcpy(grown, array, kept_size);
        free(array);
    }
    return grown;
}
