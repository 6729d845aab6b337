/* The thread that ended the process, and its exception. */
#include <signal.h>

#include "snapshot/state/reader.h"

enum {
    MOST_INNER_EXCEPTIONS = 8,
    TRACE_HEADER = 16, /* it starts with the count */
};

struct trace_entry {
    uint64_t code; /* already within the instruction */
    uint64_t stack_pointer;
    uint64_t method;
    uint64_t flags;
};

/* An exception has the trace as bytes, which since .NET 9 may be the first of several objects. */
static struct object find_trace(struct state_reader *reader, struct object exception)
{
    struct object trace = follow_object(reader, exception, "_stackTrace");

    return trace.type && trace.type->element_size > 1
               ? read_object(&reader->objects, object_element(&reader->objects, trace, 0))
               : trace;
}

static struct error *read_trace(struct state_reader *reader, struct object trace,
                                struct frame_stack *stack)
{
    CLEANUP(vec_deinit) VEC(uint32_t) frames = {0};
    uint64_t start = object_element(&reader->objects, trace, 0).address;
    uint64_t count = MIN(read_number(&reader->objects, (struct place){start, ELEMENT_U4}),
                         excess(trace.length, TRACE_HEADER) / sizeof(struct trace_entry));
    struct trace_entry entry;
    uint32_t id;

    for (uint64_t at = start + TRACE_HEADER;
         count > 0 && read_bytes(&reader->objects, at, &entry, sizeof(entry));
         count--, at += sizeof(entry)) {
        TRY(name_code(reader, entry.code ? ASK_CODE : ASK_METHOD, entry.code ?: entry.method, &id));
        if (id != NO_METHOD)
            TRY(vec_push(&frames, id));
    }
    *stack = (struct frame_stack){frames.items, frames.count};
    return frame_stack_intern(&reader->state->stacks, stack, &id);
}

static struct error *read_exceptions(struct state_reader *reader, struct object exception)
{
    struct process_state *state = reader->state;

    for (; exception.type && state->exceptions.count <= MOST_INNER_EXCEPTIONS;
         exception = follow_object(reader, exception, "_innerException")) {
        struct thrown_exception thrown;
        TRY(intern_text(&state->texts, exception.type->name, &thrown.type));
        TRY(keep_string(reader, follow_object(reader, exception, "_message"), &thrown.message));
        TRY(read_trace(reader, find_trace(reader, exception), &thrown.stack));
        TRY(vec_push(&state->exceptions, thrown));
    }
    return NULL;
}

/* A debugger's core has the signal with which it stopped the process. */
static bool is_fatal(int signal)
{
    return signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE;
}

/* The first of a core's threads is the one that had the signal. */
struct error *read_crash(struct state_reader *reader)
{
    const struct memory *memory = reader->objects.snapshot->memory;
    struct process_state *state = reader->state;

    state->crashed_thread = NO_THREAD;
    if (!is_fatal(memory->signal) || memory->threads.count == 0)
        return NULL;
    state->signal = memory->signal;
    for (uint32_t i = 0; i < state->threads.count; i++) {
        if (state->threads.items[i].tid == memory->threads.items[0].tid) {
            state->crashed_thread = i;
            return read_exceptions(reader,
                                   object_at(&reader->objects, reader->threads.items[i].exception));
        }
    }
    return NULL;
}
