/*
 * The stand-ins for malloc and its family. They are a library of their own, which is never
 * unloaded: anybody may have copied a pointer to one. Without a listener they only pass calls on.
 *
 * An agent of another release may find it in a process, so a change needs a new HOOKS_SYMBOL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOKS_SYMBOL clrlens_malloc_hooks_1

enum {
    SAMPLING_BITS = 17,
    NATIVE_SAMPLING_DISTANCE = 1 << SAMPLING_BITS, /* a block of this size is always sampled */
};

enum hooked_function {
    HOOK_FREE,
    HOOK_FREE_SIZED,
    HOOK_FREE_ALIGNED_SIZED,
    HOOK_MUNMAP,
    HOOK_MREMAP,
    HOOK_REALLOC,
    HOOK_REALLOCARRAY,
    HOOK_MALLOC,
    HOOK_CALLOC,
    HOOK_POSIX_MEMALIGN,
    HOOK_ALIGNED_ALLOC,
    HOOK_MEMALIGN,
    HOOK_VALLOC,
    HOOK_PVALLOC,
    HOOK_MMAP,
    HOOK_COUNT
};

struct native_block {
    uintptr_t address;
    size_t size;
    size_t weight; /* the bytes that it stands for */
    enum hooked_function function;
    uintptr_t caller;
    bool is_followed; /* its end will be told */
};

/* It is called on any thread, but never within itself, and never in a forked child. */
struct listener {
    void (*allocated)(struct listener *listener, const struct native_block *block);
    void (*freed)(struct listener *listener, uintptr_t address);
};

struct hooks {
    struct hook {
        const char *name;
        void (*original)(void); /* NULL if the process has no such function */
        void (*replacement)(void);
    } all[HOOK_COUNT];

    /* For one listener at a time. False means no memory. */
    bool (*open)(struct listener *listener);
    /* Returns when no thread is in the listener, and none can enter. */
    void (*close)(void);
};
