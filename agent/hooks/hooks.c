/* The usual call takes no lock and makes no system call. None changes a result or errno. */
#include "hooks.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/common.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))
#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)

/* Not every C library has these. */
#pragma weak pvalloc
#pragma weak reallocarray
__attribute__((weak)) void free_sized(void *block, size_t size);
__attribute__((weak)) void free_aligned_sized(void *block, size_t alignment, size_t size);

enum {
    BUCKET_BITS = 16,
    WAYS = 8,
    GENERATOR_BITS = 10,
    MOST_VISITORS = 256,
    CACHE_LINE = 64,
};

static struct listener *_Atomic current;
static _Atomic pid_t listening_pid;

/* The threads that are in the listener. */
static atomic_uintptr_t visitors[MOST_VISITORS];

/* It is mapped at the first use, and for good. Its pages are given back after each. */
static struct tables {
    /* The sampled blocks. A bit for each way spares most calls a look at the large table. */
    _Atomic uint8_t used_ways[1 << BUCKET_BITS];
    atomic_uintptr_t addresses[1 << BUCKET_BITS][WAYS];

    /* Thread-local storage would call malloc. Threads that share one of these come to no harm. */
    struct {
        _Alignas(CACHE_LINE) _Atomic uint64_t state;
    } generators[1 << GENERATOR_BITS];
} * tables;

static size_t hash(uintptr_t word, unsigned bits)
{
    return word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static uintptr_t this_thread(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

struct visit {
    struct listener *listener;
    atomic_uintptr_t *entry;
    int saved_errno;
    int cancel_state;
};

/* NULL for a thread that is there already: by the listener's own calls, or in a signal handler. */
static atomic_uintptr_t *add_visitor(void)
{
    for (size_t i = 0; i < MOST_VISITORS; i++) {
        if (PEEK(visitors[i]) == this_thread())
            return NULL;
    }
    for (size_t i = 0; i < MOST_VISITORS; i++) {
        if (atomic_compare_exchange_strong(&visitors[i], &(uintptr_t){0}, this_thread()))
            return &visitors[i];
    }
    return NULL;
}

/* In a forked child, the listener's locks may be held by threads that it does not have. */
static bool enter(struct visit *visit)
{
    if (getpid() != listening_pid || !(visit->entry = add_visitor()))
        return false;
    visit->listener = current;
    if (!visit->listener) {
        *visit->entry = 0;
        return false;
    }
    visit->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    return true;
}

static void leave(const struct visit *visit)
{
    *visit->entry = 0;
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
}

static bool follow(uintptr_t address)
{
    size_t bucket = hash(address, BUCKET_BITS);

    for (unsigned way = 0; way < WAYS; way++) {
        if (atomic_compare_exchange_strong(&tables->addresses[bucket][way], &(uintptr_t){0},
                                           address)) {
            tables->used_ways[bucket] |= (uint8_t)(1U << way);
            return true;
        }
    }
    return false;
}

static __attribute__((noinline)) bool stop_following(uintptr_t address)
{
    size_t bucket = hash(address, BUCKET_BITS);
    unsigned way = 0;
    struct visit visit;

    while (way < WAYS && PEEK(tables->addresses[bucket][way]) != address)
        way++;
    if (way == WAYS)
        return false;
    tables->used_ways[bucket] &= (uint8_t) ~(1U << way);
    tables->addresses[bucket][way] = 0;
    if (enter(&visit)) {
        visit.listener->freed(visit.listener, address);
        leave(&visit);
    }
    return true;
}

/* Call it before the block is freed, since another thread may be given its address at once. */
static inline bool note_end(void *block)
{
    return block && current && PEEK(tables->used_ways[hash((uintptr_t)block, BUCKET_BITS)]) &&
           stop_following((uintptr_t)block);
}

static __attribute__((noinline)) void sample(void *address, size_t size, size_t weight,
                                             enum hooked_function function, uintptr_t caller)
{
    struct native_block block = {(uintptr_t)address, size, weight, function, caller};
    struct visit visit;

    if (enter(&visit)) {
        block.is_followed = follow(block.address);
        visit.listener->allocated(visit.listener, &block);
        leave(&visit);
    }
}

/* A block's chance is its share of the sampling distance. */
static inline bool is_chosen(size_t size)
{
    _Atomic uint64_t *state = &tables->generators[hash(this_thread(), GENERATOR_BITS)].state;
    uint64_t next = PEEK(*state) * UINT64_C(6364136223846793005) + (this_thread() | 1);

    atomic_store_explicit(state, next, memory_order_relaxed);
    return next >> (64 - SAMPLING_BITS) < size;
}

static inline void *note_block(void *block, size_t size, enum hooked_function function,
                               uintptr_t caller)
{
    if (!block || !current)
        return block;
    note_end(block); /* of an earlier one at this address, which was freed behind our back */
    if (is_chosen(size))
        sample(block, size, MAX(size, (size_t)NATIVE_SAMPLING_DISTANCE), function, caller);
    return block;
}

static void hook_free(void *block)
{
    note_end(block);
    free(block);
}

static void hook_free_sized(void *block, size_t size)
{
    note_end(block);
    free_sized(block, size);
}

static void hook_free_aligned_sized(void *block, size_t alignment, size_t size)
{
    note_end(block);
    free_aligned_sized(block, alignment, size);
}

static void *hook_malloc(size_t size)
{
    return note_block(malloc(size), size, HOOK_MALLOC, CALLER);
}

static void *hook_calloc(size_t count, size_t size)
{
    return note_block(calloc(count, size), count * size, HOOK_CALLOC, CALLER);
}

static void *hook_realloc(void *block, size_t size)
{
    note_end(block);
    return note_block(realloc(block, size), size, HOOK_REALLOC, CALLER);
}

/* The original calls realloc(), where the block would be seen again. */
static void *hook_reallocarray(void *block, size_t count, size_t item_size)
{
    size_t size;

    if (__builtin_mul_overflow(count, item_size, &size))
        return reallocarray(block, count, item_size);
    note_end(block);
    return note_block(realloc(block, size), size, HOOK_REALLOCARRAY, CALLER);
}

static int hook_posix_memalign(void **block, size_t alignment, size_t size)
{
    int failure = posix_memalign(block, alignment, size);

    if (!failure)
        note_block(*block, size, HOOK_POSIX_MEMALIGN, CALLER);
    return failure;
}

static void *hook_aligned_alloc(size_t alignment, size_t size)
{
    return note_block(aligned_alloc(alignment, size), size, HOOK_ALIGNED_ALLOC, CALLER);
}

static void *hook_memalign(size_t alignment, size_t size)
{
    return note_block(memalign(alignment, size), size, HOOK_MEMALIGN, CALLER);
}

static void *hook_valloc(size_t size)
{
    return note_block(valloc(size), size, HOOK_VALLOC, CALLER);
}

static void *hook_pvalloc(size_t size)
{
    return note_block(pvalloc(size), size, HOOK_PVALLOC, CALLER);
}

/* Every mapping is followed, except those that only reserve addresses or reuse them. */
static void *hook_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapping = mmap(address, size, protection, flags, fd, offset);

    if (mapping != MAP_FAILED && current && protection & PROT_WRITE &&
        (flags & (MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE)) == MAP_ANONYMOUS) {
        note_end(mapping);
        sample(mapping, size, size, HOOK_MMAP, CALLER);
    }
    return mapping;
}

static int hook_munmap(void *mapping, size_t size)
{
    note_end(mapping);
    return munmap(mapping, size);
}

static void *hook_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);

    bool was_followed = note_end(old);
    void *mapping = mremap(old, old_size, size, flags, wanted);
    if (was_followed && mapping != MAP_FAILED)
        sample(mapping, size, size, HOOK_MREMAP, CALLER);
    return mapping;
}

static bool open_hooks(struct listener *listener)
{
    if (!tables) {
        void *mapping =
            mmap(NULL, sizeof(*tables), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED)
            return false;
        tables = mapping;
    }
    listening_pid = getpid();
    current = listener;
    return true;
}

static void close_hooks(void)
{
    current = NULL;
    for (size_t i = 0; i < MOST_VISITORS; i++) {
        while (visitors[i])
            poll(NULL, 0, 1);
    }
    madvise(tables, sizeof(*tables), MADV_DONTNEED);
}

/* clang-format off */
#define HOOK(name) {#name, (void (*)(void))(name), (void (*)(void))hook_##name}
/* clang-format on */

__attribute__((visibility("default"))) const struct hooks HOOKS_SYMBOL = {
    {
        [HOOK_FREE] = HOOK(free),
        [HOOK_FREE_SIZED] = HOOK(free_sized),
        [HOOK_FREE_ALIGNED_SIZED] = HOOK(free_aligned_sized),
        [HOOK_MUNMAP] = HOOK(munmap),
        [HOOK_MREMAP] = HOOK(mremap),
        [HOOK_REALLOC] = HOOK(realloc),
        [HOOK_REALLOCARRAY] = HOOK(reallocarray),
        [HOOK_MALLOC] = HOOK(malloc),
        [HOOK_CALLOC] = HOOK(calloc),
        [HOOK_POSIX_MEMALIGN] = HOOK(posix_memalign),
        [HOOK_ALIGNED_ALLOC] = HOOK(aligned_alloc),
        [HOOK_MEMALIGN] = HOOK(memalign),
        [HOOK_VALLOC] = HOOK(valloc),
        [HOOK_PVALLOC] = HOOK(pvalloc),
        [HOOK_MMAP] = HOOK(mmap),
    },
    open_hooks,
    close_hooks,
};
