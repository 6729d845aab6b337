/* Traces built by hand, in any version of the format, and what the reader makes of them. */
#pragma once

#include "base/input.h"
#include "formats/nettrace/format.h"
#include "model/source.h"

/* A literal's bytes and their number, as two arguments. */
#define BYTES(literal) (literal), sizeof(literal) - 1

enum {
    SKETCH_PID = 77,
    SKETCH_START = 1000, /* in ticks, each of 100 ns */
};

struct sketched_event {
    uint64_t thread;
    uint32_t sequence;
    uint64_t ticks; /* since the start */
    bool is_sorted;
    uint32_t type;  /* 0 means 1 */
    uint32_t stack; /* in netperf, the stack's one address */
    uint32_t labels;
    const char *payload;
    size_t size;
};

struct trace_sketch {
    struct buffer bytes;
    uint32_t version;
    bool is_plain; /* event headers are not compressed */
    struct buffer rows;
    struct sketched_event last; /* of those rows */
};

/* Writes the header, with pointers of 4 bytes. */
struct trace_sketch trace_sketch_begin(uint32_t version);
void trace_sketch_deinit(struct trace_sketch *sketch);

/* Events gather in one block, until another block or this function ends it. */
void sketch_event(struct trace_sketch *sketch, struct sketched_event event);
void sketch_end_events(struct trace_sketch *sketch);

void sketch_block(struct trace_sketch *sketch, enum block_kind kind, const void *bytes,
                  size_t size);

/* `details` are what follows the name in format 6, and the level in the others. */
void sketch_type(struct trace_sketch *sketch, uint32_t number, const char *provider,
                 const char *name, const void *details, size_t size);

/* A sequence point that lists one thread. */
void sketch_point(struct trace_sketch *sketch, uint64_t ticks, uint64_t thread, uint32_t sequence);
void sketch_end(struct trace_sketch *sketch);

struct trace_reading {
    struct buffer text; /* a line for each event: time pid/tid name {fields} [stack] activity */
    uint64_t events;    /* not counting loss */
    struct source_info info;
};

void trace_reading_deinit(struct trace_reading *reading);

/* Reads to the end. `reading` starts out zeroed. */
MUST_USE struct error *read_trace(const void *bytes, size_t size, bool any_order,
                                  struct trace_reading *reading);

/* Appends the event's line. */
void describe_event(struct buffer *text, const struct catalog *catalog, const struct event *event);

/* Ends the sketch and reads it in time order. It gives these lines, and only loss may be amiss. */
void assert_reads_as(struct trace_sketch *sketch, const char *lines);
