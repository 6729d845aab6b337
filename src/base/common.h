/* Compiler attributes and the few macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define MUST_USE __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Calls `function(&variable)` when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* These two evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* By how much the amount is above the base, or 0. */
static inline uint64_t excess(uint64_t amount, uint64_t base)
{
    return amount > base ? amount - base : 0;
}

/* For CLEANUP on any pointer from malloc. */
static inline void free_pointer(void *variable)
{
    free(*(void **)variable);
}

/* For CLEANUP on a descriptor; a negative one is left alone. */
static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Hands ownership on: yields the variable's value and leaves nothing for its cleanup to do. */
#define TAKE_AND_RESET(variable, empty)                                                            \
    ({                                                                                             \
        __auto_type taken_ = (variable);                                                           \
        (variable) = (empty);                                                                      \
        taken_;                                                                                    \
    })
#define TAKE(pointer) TAKE_AND_RESET(pointer, NULL)
#define TAKE_FD(fd) TAKE_AND_RESET(fd, -1)
