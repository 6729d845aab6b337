/*
 * Errors, observers and lists, and the rules that hold for every call.
 *
 * Errors   A function that can fail returns NULL, or an error that the caller frees. It then sets
 *          its result to NULL. A pointer argument may be NULL only where that is said.
 * Options  Zero the struct, set `size` to its sizeof, and fill in what you need: zero is always the
 *          default, and NULL stands for a struct of defaults. Later versions add members at the
 *          end, and an older library refuses those that it does not know unless they are zero.
 *          An empty string counts as NULL. Options and their strings are needed only during
 *          the call.
 * Results  The library makes every other struct, and later versions add members at their ends. No
 *          string is NULL unless that is said. Strings come from the process or the file: they may
 *          hold control characters or invalid UTF-8, so escape them for wherever they go.
 * Threads  One thread at a time may use a trace or a heap, and any number of those may be in use
 *          at once. An observer may be shared by all. Do not pthread_cancel() a thread in a call,
 *          and do not use a handle in the child of a fork().
 * The host The library never prints or exits, whatever the input. It changes no signal's
 *          disposition, raises no SIGPIPE, works in any locale, and opens all with O_CLOEXEC.
 */
#ifndef CLRLENS_BASE_H
#define CLRLENS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __GNUC__
#define CLRLENS_MUST_USE __attribute__((warn_unused_result))
#else
#define CLRLENS_MUST_USE
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library that is running, such as "0.3.0". */
const char *clrlens_version(void);

struct clrlens_error;

/* Take a code that you do not know as CLRLENS_ERROR_FAILED. */
enum clrlens_code {
    CLRLENS_OK = 0,
    CLRLENS_ERROR_FAILED = 1,
    CLRLENS_ERROR_INVALID = 2, /* the request itself is wrong */
    CLRLENS_ERROR_CANCELLED = 3,
    CLRLENS_ERROR_NO_MEMORY = 4,
    CLRLENS_ERROR_TRUNCATED = 5, /* the file ends before anything of use */
    CLRLENS_ERROR_LIMIT = 6      /* the input is past one of the documented limits */
};

/* These take NULL as success, and give 0 or "" for it. */
enum clrlens_code clrlens_error_code(const struct clrlens_error *error);
int clrlens_error_errno(const struct clrlens_error *error); /* behind it, or 0 */

/* The cause, and the remedy or "". They are for people, and their wording may change. */
const char *clrlens_error_message(const struct clrlens_error *error);
const char *clrlens_error_hint(const struct clrlens_error *error);

/* Like every function that frees or closes, it accepts NULL. */
void clrlens_error_free(struct clrlens_error *error);

/* Hears how long work is going, and can cancel it. Wherever one is taken, it may be NULL. */
struct clrlens_observer;

/* Ignore a kind that you do not know. */
enum clrlens_notice_kind {
    CLRLENS_NOTICE_WARNING = 0, /* the result is not all that it seems */
    CLRLENS_NOTICE_INFO = 1,
    CLRLENS_NOTICE_DETAIL = 2,  /* for a debug log */
    CLRLENS_NOTICE_PROGRESS = 3 /* replaces the progress before it */
};

struct clrlens_notice {
    enum clrlens_notice_kind kind;
    const char *text; /* for people, as an error's message is */
    uint64_t objects; /* that clrlens_heap_collect() has received so far; otherwise 0 */
    uint64_t bytes;   /* of those objects */
};

/*
 * Runs on the thread that made the call, and borrows the notice. It should return soon, since the
 * process may be paused meanwhile. Of the call's handle, it may use only clrlens_trace_stop().
 */
typedef void clrlens_notice_handler(const struct clrlens_notice *notice, void *context);

/* The handler may be NULL. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_observer_new(clrlens_notice_handler *handler,
                                                            void *context,
                                                            struct clrlens_observer **observer);

/*
 * Makes every call that uses the observer, now or later, fail with CLRLENS_ERROR_CANCELLED. It is
 * safe from any thread, in a signal handler, and in the observer's own handler.
 */
void clrlens_observer_cancel(struct clrlens_observer *observer);

/* Only once no call and no open trace uses it. */
void clrlens_observer_free(struct clrlens_observer *observer);

/*
 * A list is an array of pointers that ends with NULL. It owns all that they lead to, and does not
 * depend on the handle that it came from.
 */
void clrlens_list_free(void *list);

#ifdef __cplusplus
}
#endif

#endif
