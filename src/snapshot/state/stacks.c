/* The frames of each thread, and the objects that they refer to. */
#include "base/match.h"
#include "clr/names.h"
#include "snapshot/state/reader.h"

enum {
    LONGEST_THREAD = 2048
};

struct found_local {
    uint64_t position;
    uint64_t object;
};

struct walk {
    struct thread_state thread;
    uint64_t exception;
    bool is_cooperative;
    VEC(struct dac_frame) found;
    VEC(struct found_local) locals;
    VEC(uint32_t) frames;
    struct map depths; /* by position */
};

static void walk_deinit(struct walk *walk)
{
    vec_deinit(&walk->found);
    vec_deinit(&walk->locals);
    vec_deinit(&walk->frames);
    map_deinit(&walk->depths);
}

static struct error *on_stack(void *context, const struct dac_record *record, const char *text)
{
    struct walk *walk = context;

    (void)text;
    if (record->kind == DAC_FRAME)
        return vec_push(&walk->found, record->frame);
    if (record->kind == DAC_LOCAL)
        return vec_push(&walk->locals,
                        (struct found_local){record->local.position, record->local.object});
    if (record->kind == DAC_THREAD_STATE) {
        walk->exception = record->thread_state.exception;
        walk->is_cooperative = record->thread_state.is_cooperative;
        walk->thread.is_finalizer = record->thread_state.is_finalizer;
    }
    return NULL;
}

static const char *name_of(const struct state_reader *reader, uint32_t frame)
{
    return frame == NO_METHOD ? "" : frame_get(&reader->state->frames, frame)->runtime_name;
}

static bool repeats_last(const struct state_reader *reader, const struct walk *walk, uint32_t frame)
{
    return name_of(reader, *vec_last(&walk->frames)) == name_of(reader, frame);
}

/* The descriptor of the action that MVC's nearest invoker beyond the position runs, or 0. */
static uint64_t find_action(struct state_reader *reader, const struct walk *walk, uint64_t position)
{
    vec_for_each (local, &walk->locals) {
        struct object invoker =
            object_at(&reader->objects, local->position > position ? local->object : 0);
        uint64_t method =
            follow_number(reader, invoker, "_cacheEntry.ObjectMethodExecutor.MethodInfo.m_handle");
        if (method)
            return method;
    }
    return 0;
}

/* MVC calls an action through a compiled stub, into which the JIT inlines a short one. */
static struct error *add_inlined_action(struct state_reader *reader, struct walk *walk,
                                        const struct dac_frame *stub)
{
    static const char *const executors[] = {
        "Microsoft.*.ActionMethodExecutor.*", "Microsoft.*.ObjectMethodExecutor.Execute*",
        "Microsoft.*.ControllerActionInvoker.*InvokeActionMethodAsync*", NULL};
    uint32_t caller, action;

    if (stub == vec_last(&walk->found) || walk->frames.count == 0)
        return NULL;
    TRY(name_code(reader, ASK_CODE, stub[1].code, &caller));
    uint64_t method = glob_match_any(executors, name_of(reader, caller))
                          ? find_action(reader, walk, stub->position)
                          : 0;
    if (!method)
        return NULL;
    TRY(name_code(reader, ASK_METHOD, method, &action));
    return action == NO_METHOD || repeats_last(reader, walk, action)
               ? NULL
               : vec_push(&walk->frames, action);
}

static struct error *name_frames(struct state_reader *reader, struct walk *walk)
{
    bool follows_mark = false;

    vec_for_each (found, &walk->found) {
        uint32_t frame = NO_METHOD;
        if (found->code || found->method)
            TRY(name_code(reader, found->code ? ASK_CODE : ASK_METHOD, found->code ?: found->method,
                          &frame));
        /* The runtime may mark a method that has a frame as well, or mark it twice. */
        if (frame != NO_METHOD && follows_mark && repeats_last(reader, walk, frame))
            walk->frames.count--;
        if (starts_with(name_of(reader, frame), DYNAMIC_TYPE ".lambda_method"))
            TRY(add_inlined_action(reader, walk, found));
        TRY(map_put(&walk->depths, found->position, walk->frames.count));
        if (frame == NO_METHOD)
            continue;
        TRY(vec_push(&walk->frames, frame));
        follows_mark = !found->code;
    }
    return NULL;
}

/* What native code protects has no frame, and counts to the leaf. */
static struct error *add_locals(struct state_reader *reader, const struct walk *walk)
{
    size_t first = reader->locals.count;

    vec_for_each (local, &walk->locals)
        TRY(vec_push(&reader->locals,
                     (struct local){local->object, (uint32_t)reader->threads.count,
                                    (uint32_t)map_get(&walk->depths, local->position, 0)}));
    return vec_push(&reader->threads,
                    (struct thread_locals){first, reader->locals.count, walk->exception});
}

/* Its place in the runtime's thread differs by version, but the object points back at that. */
static struct object find_thread_object(struct state_reader *reader, uint64_t thread)
{
    for (size_t tries = LONGEST_THREAD / sizeof(uint64_t); tries > 0; tries--) {
        uint64_t handle =
            read_number(&reader->objects,
                        (struct place){thread + reader->thread_handle_place, ELEMENT_POINTER});
        struct object object = read_object(&reader->objects, (struct place){handle, ELEMENT_CLASS});
        if (follow_number(reader, object, "_DONT_USE_InternalThread") == thread)
            return object;
        reader->thread_handle_place =
            (reader->thread_handle_place + sizeof(uint64_t)) % LONGEST_THREAD;
    }
    return (struct object){0};
}

static struct error *read_stack(struct state_reader *reader, const struct snapshot_thread *thread)
{
    CLEANUP(walk_deinit) struct walk walk = {{thread->tid, thread->managed_id, .owner = NO_THREAD}};
    uint32_t id;

    TRY(snapshot_ask(reader->objects.snapshot, (struct dac_question){ASK_STACK, thread->address},
                     on_stack, &walk));
    TRY(name_frames(reader, &walk));
    TRY(add_locals(reader, &walk));
    if (!walk.is_cooperative && (walk.frames.count == 0 || walk.found.items[0].calls_native_code))
        walk.thread.activity = THREAD_NATIVE;
    TRY(keep_string(reader,
                    follow_object(reader, find_thread_object(reader, thread->address), "_name"),
                    &walk.thread.name));
    walk.thread.name = walk.thread.name ?: walk.thread.is_finalizer ? ".NET Finalizer" : NULL;
    walk.thread.stack = (struct frame_stack){walk.frames.items, walk.frames.count};
    TRY(frame_stack_intern(&reader->state->stacks, &walk.thread.stack, &id));
    return vec_push(&reader->state->threads, walk.thread);
}

struct error *read_stacks(struct state_reader *reader)
{
    vec_for_each (thread, &reader->objects.snapshot->threads) {
        TRY(observer_check(reader->objects.snapshot->observer));
        TRY(read_stack(reader, thread));
    }
    return NULL;
}

uint32_t thread_with_local(const struct state_reader *reader, uint64_t object)
{
    vec_for_each (local, &reader->locals) {
        if (local->object == object)
            return local->thread;
    }
    return NO_THREAD;
}
