#include "snapshot/window.h"

#include <assert.h>

void window_deinit(struct window *window)
{
    free(window->bytes);
    error_destroy(window->error);
}

const uint8_t *window_slide(struct window *window, uint64_t address, size_t size)
{
    size_t wanted =
        window->limit ? MIN(excess(window->limit, address), window->capacity) : window->capacity;

    assert(size <= window->capacity);
    window->start = address;
    window->size = 0;
    /* On some processors the kernel copies far slower to just past a page's start. */
    if (!window->bytes && !window->error && !(window->bytes = valloc(window->capacity)))
        window->error = error_no_memory();
    if (!window->error)
        window->error =
            memory_read(window->memory, address, window->bytes, MAX(wanted, size), &window->size);
    return !window->error && window->size >= size ? window->bytes : NULL;
}
