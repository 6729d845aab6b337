/*
 * The threads of a trace, and the sequence numbers that tell of their lost events. A function that
 * is given a faulty block keeps what came before the fault, and leaves the cursor overrun.
 */
#pragma once

#include "formats/nettrace/blocks.h"

struct trace_thread {
    uint64_t tid;
    uint32_t process;
    uint32_t sequence;        /* the last one accounted for */
    uint32_t former_sequence; /* where the thread before it with this id ended */
    uint8_t pointer_size;
};

/* Sequence numbers wrap around, so a step of more than half their range is one backwards. */
#define MAX_SEQUENCE_STEP ((uint32_t)INT32_MAX)

/* A new thread that was given a dead one's id counts from 1 again. */
static inline bool is_new_thread(uint32_t last, uint32_t sequence)
{
    return sequence == 1 || sequence - last - 1 > MAX_SEQUENCE_STEP;
}

/* Whether the number in a sequence point is neither outdated nor that dead thread's. */
static inline bool is_ahead(uint32_t sequence, uint32_t last, uint32_t former)
{
    return sequence - last <= MAX_SEQUENCE_STEP && (sequence != former || sequence == 0);
}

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
    const struct block_reader *blocks;
    VEC(struct trace_thread) all;
    struct map indices;                          /* in `all`, by the trace's key for a thread */
    VEC(struct loss) losses;                     /* found, and for the caller to take */
    struct recent_thread recent[RECENT_THREADS]; /* by key; emptied when the others change */
};

void threads_deinit(struct threads *threads);

/* collect-linux says that a thread of pid 0 captured every event, which makes that no process. */
enum thread_role {
    THREAD_OF_EVENT,
    THREAD_CAPTURING /* its `process` is not to be used */
};

/* For threads_find(). */
MUST_USE struct error *threads_look_up(struct threads *threads, uint64_t key, enum thread_role role,
                                       struct trace_thread **found);

/* A new thread belongs to the trace's own process. It may move when another is added. */
static inline MUST_USE struct error *threads_find(struct threads *threads, uint64_t key,
                                                  enum thread_role role,
                                                  struct trace_thread **found)
{
    const struct recent_thread *recent = &threads->recent[key % RECENT_THREADS];

    if (UNLIKELY(recent->key != key || !recent->thread))
        return threads_look_up(threads, key, role, found);
    *found = recent->thread;
    return NULL;
}

/* Accounts for an event whose number is not simply the next. */
MUST_USE struct error *threads_jump(struct threads *threads, struct trace_thread *thread,
                                    uint32_t sequence);

MUST_USE struct error *threads_define(struct threads *threads, struct cursor *block);
MUST_USE struct error *threads_remove(struct threads *threads, struct cursor *block);

/* Takes a sequence point from its count of threads on. */
MUST_USE struct error *threads_check(struct threads *threads, struct cursor *block);
void threads_forget(struct threads *threads);
