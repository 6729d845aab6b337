/*
 * The threads of a trace, and the sequence numbers that tell of their lost events. A function that
 * is given a faulty block keeps what came before the fault, and leaves the cursor overrun.
 */
#pragma once

#include "formats/nettrace/blocks.h"

/*
 * collect-linux names a thread of pid 0 as the one that captured every event. So that pid counts as
 * a process only once threads_see() is called for it.
 */
#define PROCESS_UNSEEN UINT32_MAX

struct trace_thread {
    uint64_t tid;
    uint32_t process;
    uint32_t sequence;        /* the last one accounted for */
    uint32_t former_sequence; /* where the thread before it with this id ended */
    uint8_t pointer_size;
};

struct loss {
    struct trace_thread thread;
    uint64_t count;
};

enum {
    RECENT_THREADS = 64
};

struct recent_thread {
    uint64_t key;
    struct trace_thread *thread; /* NULL while unused */
};

/* Set `options` and `trace`. */
struct threads {
    const struct source_options *options;
    const struct block_reader *trace;
    VEC(struct trace_thread) all;
    struct map indices;                          /* in `all`, by the trace's key for a thread */
    VEC(struct loss) losses;                     /* found, and for the caller to take */
    struct recent_thread recent[RECENT_THREADS]; /* by key; emptied when the others change */
};

void threads_deinit(struct threads *threads);

/* For threads_find(). */
MUST_USE struct error *threads_look_up(struct threads *threads, uint64_t key);

/* A new thread belongs to the trace's own process. It may move when another is added. */
static inline MUST_USE struct error *threads_find(struct threads *threads, uint64_t key,
                                                  struct trace_thread **found)
{
    const struct recent_thread *recent = &threads->recent[key % RECENT_THREADS];

    if (UNLIKELY(recent->key != key || !recent->thread))
        TRY(threads_look_up(threads, key));
    *found = recent->thread;
    return NULL;
}

/* Call it before the thread's `process` is used. */
static inline MUST_USE struct error *threads_see(struct threads *threads,
                                                 struct trace_thread *thread)
{
    if (LIKELY(thread->process != PROCESS_UNSEEN))
        return NULL;
    return catalog_intern_process(threads->options->catalog, threads->options->machine, 0,
                                  &thread->process);
}

/* Accounts for an event whose number is not simply the next. */
MUST_USE struct error *threads_jump(struct threads *threads, struct trace_thread *thread,
                                    uint32_t sequence);

MUST_USE struct error *threads_define(struct threads *threads, struct cursor *block);
MUST_USE struct error *threads_remove(struct threads *threads, struct cursor *block);

/* Takes a sequence point from its count of threads on. */
MUST_USE struct error *threads_check(struct threads *threads, struct cursor *block);
void threads_forget(struct threads *threads);
