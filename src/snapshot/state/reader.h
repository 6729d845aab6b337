/* What the parts of snapshot_read_state() share. They know .NET's types by their private fields. */
#pragma once

#include "snapshot/objects.h"
#include "snapshot/state/state.h"

#define NO_METHOD UINT32_MAX
#define RUNTIME_ASYNC_TASK "System.Runtime.CompilerServices.AsyncHelpers.RuntimeAsyncTask<"

/* An object that a thread's frame refers to. Those of a thread are together. */
struct local {
    uint64_t object;
    uint32_t thread;
    uint32_t depth;
};

struct thread_locals {
    size_t first;
    size_t end;
    uint64_t exception;
};

struct state_reader {
    struct object_reader objects;
    struct frame_namer *namer;
    struct process_state *state;

    VEC(struct local) locals;
    VEC(struct thread_locals) threads; /* as in the state */
    struct map frames;                 /* by the address of code or of a method */
    struct map names;                  /* of objects, by address */
    struct map holders;                /* whose fields have given names */
    VEC(uint64_t) static_holders;      /* whose fields have yet to */
    struct map connections;            /* the indices of their requests */
    struct map monitors;               /* objects, by the Lock that each has as its monitor */
    bool has_read_monitors;
    uint32_t thread_handle_place; /* where the last thread had that of its object */
    struct buffer text;
};

/* A path of fields, such as "_features.Collection". */
struct place follow(struct state_reader *reader, struct object object, const char *path);

static inline struct object follow_object(struct state_reader *reader, struct object object,
                                          const char *path)
{
    return read_object(&reader->objects, follow(reader, object, path));
}

static inline uint64_t follow_number(struct state_reader *reader, struct object object,
                                     const char *path)
{
    return read_number(&reader->objects, follow(reader, object, path));
}

/* Whether its type, or a parent of that, has the name. */
bool object_is(struct object object, const char *type);

/* These two intern in the state. The first empties `text`; the second gives NULL for no string. */
MUST_USE struct error *keep_text(struct state_reader *reader, const char **kept);
MUST_USE struct error *keep_string(struct state_reader *reader, struct object string,
                                   const char **kept);

/* methods.c: gives NO_METHOD for a stub of the runtime's, and for what is no method. */
MUST_USE struct error *name_code(struct state_reader *reader, enum dac_question_kind kind,
                                 uint64_t address, uint32_t *frame);

/* A negative state is that of a method that runs. */
MUST_USE struct error *name_await(struct state_reader *reader, uint64_t state_machine,
                                  int32_t state, uint32_t *frame);

/* names.c: a lock or task is called by a field that refers to it, and best by a static one. */
MUST_USE struct error *note_static(struct state_reader *reader, const char *name, uint64_t object);
MUST_USE struct error *note_holder(struct state_reader *reader, uint64_t object);
MUST_USE struct error *name_target(struct state_reader *reader, struct wait_target *target);

/* The steps, in their order. */
MUST_USE struct error *read_stacks(struct state_reader *reader);
MUST_USE struct error *read_statics(struct state_reader *reader);
MUST_USE struct error *read_waits(struct state_reader *reader);
MUST_USE struct error *read_crash(struct state_reader *reader);
MUST_USE struct error *read_request(struct state_reader *reader, struct object context);
MUST_USE struct error *read_awaits(struct state_reader *reader, const uint64_t *boxes,
                                   size_t count);

/* The thread that has the object in a frame, or NO_THREAD. */
uint32_t thread_with_local(const struct state_reader *reader, uint64_t object);
