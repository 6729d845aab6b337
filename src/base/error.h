/*
 * Errors are values. A fallible function returns NULL when it succeeds, and otherwise an error
 * that its caller must pass on or destroy.
 */
#pragma once

#include "base/common.h"

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,     /* the request itself is wrong */
    ERROR_TRUNCATED, /* the input ended early */
    ERROR_CANCELLED,
    ERROR_NO_MEMORY,
    ERROR_LIMIT,   /* the input is past one of base/limits.def */
    ERROR_REFUSED, /* the target declines, or it would not be safe to ask */
    ERROR_BUSY,    /* another clrlens has what this one needs of the target */
    ERROR_TIMEOUT, /* the target does not answer */
    ERROR_GONE,    /* the target has ended, or has hung up */
};

struct error {
    enum error_kind kind;
    int errnum;    /* the errno behind it, or 0 */
    char *message; /* the cause: lower case, no full stop */
    char *hint;    /* the remedy, in whole sentences, or NULL */
};

MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_of_kind(enum error_kind kind,
                                                               const char *format, ...);
#define error_new(...) error_of_kind(ERROR_FAILED, __VA_ARGS__)
#define error_usage(...) error_of_kind(ERROR_USAGE, __VA_ARGS__)
#define error_refused(...) error_of_kind(ERROR_REFUSED, __VA_ARGS__)

/*
 * The status of a live stream that has nothing yet: ask again after a wait. It is no failure, but
 * TRY passes it on like one. Compare with it; there is nothing to destroy.
 */
#define AGAIN (&status_again)
extern struct error status_again;

static inline bool error_is(const struct error *error, enum error_kind kind)
{
    return error && error->kind == kind;
}

/* The message is followed by the description of `errnum`. */
MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_os(int errnum, const char *format, ...);

/* Never allocates. */
MUST_USE NEVER_NULL struct error *error_no_memory(void);

/* Puts "context: " before the message. Both of these pass NULL through. */
MUST_USE PRINTF_LIKE(2) struct error *error_context(struct error *error, const char *format, ...);
MUST_USE PRINTF_LIKE(2) struct error *error_hint(struct error *error, const char *format, ...);

void error_destroy(struct error *error);

/* For CLEANUP. */
static inline void error_cleanup(struct error **error)
{
    error_destroy(*error);
}

/* The static analyser cannot see into error.c, and would follow a new error as a success. */
#ifdef __clang_analyzer__
static inline struct error *error_assumed(struct error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}
#define error_of_kind(...) error_assumed(error_of_kind(__VA_ARGS__))
#define error_os(...) error_assumed(error_os(__VA_ARGS__))
#define error_no_memory() error_assumed(error_no_memory())
#define error_context(error, ...) ((void)error_context(NULL, __VA_ARGS__), (error))
#define error_hint(error, ...) ((void)error_hint(NULL, __VA_ARGS__), (error))
#endif

/* Returns the call's error, if it has one, from the enclosing function. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *tried_ = (call);                                                             \
        if (UNLIKELY(tried_))                                                                      \
            return tried_;                                                                         \
    } while (0)

/* Returns from the enclosing function if an allocation gave NULL. */
#define TRY_ALLOC(allocation)                                                                      \
    do {                                                                                           \
        if (UNLIKELY(!(allocation)))                                                               \
            return error_no_memory();                                                              \
    } while (0)
