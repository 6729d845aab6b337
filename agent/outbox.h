/*
 * The trace on its way to clrlens. Any thread writes events to it, and the supervisor takes them
 * away in batches, so that no thread of the application ever touches the channel.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "formats/nettrace/writer.h"
#include "runtime.h"

enum {
    OUTBOX_MAX_TYPES = 128
};

struct outbox {
    int ready_fd; /* readable when there is a batch worth taking */
    int room_fd;  /* readable when a full outbox has been emptied, or closed */
    atomic_bool is_open;

    pthread_mutex_t lock; /* for the rest; never held while waiting */
    struct nettrace_writer *writer;
    struct buffer bytes;
    int64_t start_clock;
    uint32_t pid;
    bool is_announced; /* through ready_fd */
    size_t type_count;
    struct outbox_type {
        const char *provider;
        uint32_t id, version;
        uint32_t number; /* the writer's */
    } types[OUTBOX_MAX_TYPES];
};

void outbox_init(struct outbox *outbox);
void outbox_deinit(struct outbox *outbox);

/* Begins the trace. False means no memory or no descriptors. */
bool outbox_open(struct outbox *outbox);

static inline bool outbox_is_open(const struct outbox *outbox)
{
    return atomic_load_explicit(&outbox->is_open, memory_order_relaxed);
}

/*
 * Writes an event of the runtime's own, from this thread. `provider` is a constant, told from
 * others by its address. While the outbox is full it waits, which the supervisor bounds.
 */
void outbox_forward(struct outbox *outbox, const char *provider,
                    const struct delivered_event *event);

struct outgoing {
    const struct event_type *type; /* its provider is a constant, as above */
    const void *payload;
    size_t size;
    struct stack stack;
    uint64_t tid; /* 0 for this thread */
};

/* Writes any event, and waits as outbox_forward() does. */
void outbox_put(struct outbox *outbox, const struct outgoing *event);

/* Writes all of them or, if the outbox is full, counts one as lost. It never waits for room. */
bool outbox_offer(struct outbox *outbox, const struct outgoing *events, size_t count);

/* Has what is written so far sent now, though it is no full batch. */
void outbox_hurry(struct outbox *outbox);

/* Ends the trace. Later events are ignored. */
void outbox_finish(struct outbox *outbox);

/* Replaces the batch with what has been written since. False means that no more will follow. */
bool outbox_take(struct outbox *outbox, struct buffer *batch);

/* Releases whoever waits, and ignores later events. False if memory had run out. */
bool outbox_close(struct outbox *outbox);
