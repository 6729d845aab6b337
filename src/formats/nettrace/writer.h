/*
 * Writes nettrace 6. The agent links this too, so it needs only base/buffer.c and the files
 * write*.c here, and its memory is capped, at about 4 MB.
 *
 * Whole blocks are appended to the caller's buffer, which may be drained between any two calls.
 * Running out of memory shows as that buffer's `failed`. Threads, stacks and activities are defined
 * as events bring them, and sequence points are written as needed. It does no locking.
 */
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"

struct nettrace_header {
    int64_t start_utc;       /* of time 0, in nanoseconds since 1970 */
    int64_t start_clock;     /* of time 0, on the monotonic clock */
    int64_t sample_interval; /* these three are 0 if unknown */
    uint32_t processors;
    uint32_t pid; /* of the one process, or the main one */
};

struct nettrace_thread {
    uint64_t tid;
    uint32_t pid;
    uint32_t machine;         /* 0 but in a merger of several machines' traces */
    uint8_t pointer_size;     /* 0 means 8 */
    const char *process_name; /* may be NULL */
};

struct nettrace_event {
    uint32_t type; /* from nettrace_define_type() */
    uint32_t cpu;
    int64_t time; /* nanoseconds since the start; events come in its order */
    struct nettrace_thread thread;
    struct stack stack;
    const void *payload;
    uint32_t size;
    const struct guid *activity; /* these two may be NULL */
    const struct guid *related_activity;
};

struct nettrace_writer;

/* Writes the header. NULL means no memory. */
struct nettrace_writer *nettrace_writer_create(struct buffer *out,
                                               const struct nettrace_header *header);
void nettrace_writer_destroy(struct nettrace_writer *writer);

/*
 * Gives the type a number, which is never 0. Leave out the name, opcode and layout of the runtime's
 * own events, as the runtime does: readers know them by provider, id and version.
 */
uint32_t nettrace_define_type(struct nettrace_writer *writer, const struct event_type *type);

/* An event too large for the format, at 16 MB, is written as lost. */
void nettrace_write_event(struct nettrace_writer *writer, const struct nettrace_event *event);

/* Records that the thread lost events, after those that it has written. */
void nettrace_write_loss(struct nettrace_writer *writer, const struct nettrace_thread *thread,
                         uint64_t count);

/* Records that the events come from input that was cut short or damaged. */
void nettrace_write_damage(struct nettrace_writer *writer, bool is_cut, uint64_t damaged_parts);

/* What may follow any flush to end the trace in good form. The second says that it is cut short. */
void nettrace_append_ending(struct buffer *ending);
void nettrace_append_cut_ending(const struct nettrace_writer *writer, struct buffer *ending);

/* Moves all that has been written into the buffer, loss included. */
void nettrace_writer_flush(struct nettrace_writer *writer);

/* Flushes, and ends the trace. Without this it reads as cut short. */
void nettrace_writer_finish(struct nettrace_writer *writer);
