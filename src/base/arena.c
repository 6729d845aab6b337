#include "base/arena.h"

#include <stdio.h>

/* ASan is told which bytes of a block are in use, and each allocation has a gap after it. */
#ifdef CLRLENS_SANITIZE
#include <sanitizer/asan_interface.h>
#define GAP 8
#else
#define ASAN_POISON_MEMORY_REGION(bytes, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(bytes, size) ((void)0)
#define GAP 0
#endif

enum {
    ALIGNMENT = 8,
    FIRST_BLOCK_SIZE = 4 << 10,
    LARGEST_BLOCK_SIZE = 1 << 20
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_deinit(struct arena *arena)
{
    free_blocks(arena->newest);
    *arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
    if (!arena->newest)
        return;
    free_blocks(TAKE(arena->newest->older));
    ASAN_POISON_MEMORY_REGION(arena->newest->bytes, arena->used);
    arena->used = 0;
}

static bool add_block(struct arena *arena, size_t needed)
{
    size_t size =
        arena->newest ? MIN(2 * arena->newest->size, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;

    size = MAX(size, needed);
    struct arena_block *block = malloc(sizeof(*block) + size);
    if (!block)
        return false;
    *block = (struct arena_block){.older = arena->newest, .size = size};
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    *arena = (struct arena){.newest = block};
    return true;
}

static char *allocate(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    size_t room = (size + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((!arena->newest || room > arena->newest->size - arena->used) && !add_block(arena, room))
        return NULL;

    char *memory = arena->newest->bytes + arena->used;
    arena->used += room;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size))
        return NULL;
    char *memory = allocate(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = size < SIZE_MAX ? allocate(arena, size + 1) : NULL;

    if (!copy)
        return NULL;
    if (size > 0)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = arena_copy(arena, string, (size_t)length);
    free(string);
    return copy;
}

struct error *arena_take_text(struct arena *arena, struct buffer *buffer, const char **text)
{
    TRY(buffer_check(buffer));
    TRY_ALLOC(*text = arena_copy(arena, buffer->data, buffer->size));
    buffer_clear(buffer);
    return NULL;
}
