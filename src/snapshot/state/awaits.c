/*
 * The chains of async methods. At its first await that does not end at once, a method moves into
 * a box on the heap, which is also its task. That box has its caller's as a continuation.
 *
 * With the runtime async of .NET 11, which ASP.NET Core uses, one task has a list of suspended
 * frames instead, from the innermost method on.
 */
#include "base/match.h"
#include "snapshot/collections.h"
#include "snapshot/state/reader.h"

#define TASK "System.Threading.Tasks.Task"
#define NO_CALL UINT32_MAX

enum {
    TASK_HAS_ENDED = 0x1600000, /* well, with a fault, or cancelled */
    STATE_RUNNING = -1,         /* lower ones have ended, or are iterators between two items */
    DEEPEST_CONTINUATION = 16,
    MOST_CONTINUATIONS = 64,      /* objects that are looked at for one caller */
    MOST_SUSPENDED_FRAMES = 4096, /* ends a damaged list that is a ring */
};

struct call {
    struct object box;
    struct place machine;
    const struct snapshot_type *type; /* of the machine */
    struct object suspended;          /* the frame that the runtime keeps, if there is no machine */
    uint32_t frame;
    uint32_t caller;
    uint32_t chain; /* the latest to pass it, from 1 */
    bool is_running;
    bool has_callee;
};

struct awaits {
    struct state_reader *reader;
    VEC(struct call) calls;
    struct map indices;     /* of the calls, by box */
    struct interner groups; /* of the state's chains */
    VEC(uint32_t) frames;
    uint32_t chain_count;
    unsigned budget;
};

static void awaits_deinit(struct awaits *awaits)
{
    vec_deinit(&awaits->calls);
    map_deinit(&awaits->indices);
    interner_deinit(&awaits->groups);
    vec_deinit(&awaits->frames);
}

/* A pooled box is no task. It is emptied when its method ends. */
static bool is_pending(struct state_reader *reader, struct object box)
{
    return object_is(box, TASK) ? !(follow_number(reader, box, "m_stateFlags") & TASK_HAS_ENDED)
                                : follow_number(reader, box, "StateMachine.<>t__builder.m_task");
}

/* The machine is a struct, but a class in an iterator and in a debug build. */
static struct error *add_call(struct awaits *awaits, struct object box)
{
    struct state_reader *reader = awaits->reader;
    struct call call = {box, object_field(box, "StateMachine"), .caller = NO_CALL};
    int32_t state = (int32_t)follow_number(reader, box, "StateMachine.<>1__state");

    call.type = call.machine.element_type == ELEMENT_STRUCT
                    ? read_type(&reader->objects, call.machine.type)
                    : read_object(&reader->objects, call.machine).type;
    if (!call.type || state < STATE_RUNNING || !is_pending(reader, box))
        return NULL;
    call.is_running = state == STATE_RUNNING;
    TRY(name_await(reader, call.type->address, state, &call.frame));
    if (call.frame == NO_METHOD)
        return NULL;
    TRY(map_put(&awaits->indices, box.address, awaits->calls.count));
    return vec_push(&awaits->calls, call);
}

/* That of precompiled code lies in its assembly, most of which createdump leaves out. */
struct resume_info {
    uint64_t stub;
    uint64_t code; /* at the await; 0 if the runtime hides the method */
};

/* The runtime's own entries in the list are no methods. */
static struct error *name_suspended(struct state_reader *reader, struct object suspended,
                                    uint32_t *frame)
{
    struct resume_info info = {0};

    *frame = NO_METHOD;
    if (read_bytes(&reader->objects, follow_number(reader, suspended, "ResumeInfo"), &info,
                   sizeof(info)) &&
        info.code)
        TRY(name_code(reader, ASK_CODE, info.code, frame));
    if (*frame != NO_METHOD || (info.stub && !info.code) ||
        starts_with(suspended.type->name, "System."))
        return NULL;
    return frame_label(&reader->state->frames, UNKNOWN_ASYNC_LABEL, frame);
}

static struct error *add_suspended_calls(struct awaits *awaits, struct object task)
{
    struct state_reader *reader = awaits->reader;
    struct object at = follow_object(reader, task, "m_stateObject");
    size_t first = awaits->calls.count;

    if (!is_pending(reader, task))
        return NULL;
    for (size_t left = MOST_SUSPENDED_FRAMES; left > 0 && at.type;
         left--, at = follow_object(reader, at, "Next")) {
        struct call call = {task, .suspended = at, .caller = (uint32_t)awaits->calls.count + 1,
                            .has_callee = awaits->calls.count > first};
        TRY(name_suspended(reader, at, &call.frame));
        if (call.frame != NO_METHOD)
            TRY(vec_push(&awaits->calls, call));
    }
    if (awaits->calls.count == first)
        return NULL;
    vec_last(&awaits->calls)->caller = NO_CALL;
    return map_put(&awaits->indices, task.address, first);
}

static uint32_t find_call(struct awaits *awaits, struct object continuation, unsigned depth);

struct list_search {
    struct awaits *awaits;
    unsigned depth;
    uint32_t found;
};

static bool search_entry(void *context, struct entry entry)
{
    struct list_search *search = context;

    search->found = find_call(
        search->awaits, read_object(&search->awaits->reader->objects, entry.value), search->depth);
    return search->found == NO_CALL && search->awaits->budget > 0;
}

/* The way leads through delegates, lists of continuations, and tasks such as that of WhenAll. */
static uint32_t find_call(struct awaits *awaits, struct object continuation, unsigned depth)
{
    static const char *const links[] = {
        "m_continuationObject", "m_action", "_continuation", "_target", "m_task",
        "RuntimeAsyncTask"};
    struct state_reader *reader = awaits->reader;
    struct list_search search = {
        awaits, depth + 1, (uint32_t)map_get(&awaits->indices, continuation.address, NO_CALL)};

    awaits->budget -= awaits->budget > 0;
    if (search.found != NO_CALL || !continuation.type || depth > DEEPEST_CONTINUATION ||
        awaits->budget == 0 || !starts_with(continuation.type->name, "System."))
        return search.found;
    collection_visit(&reader->objects, continuation, search_entry, &search);
    for (size_t i = 0; search.found == NO_CALL && i < ARRAY_SIZE(links); i++) {
        if (object_field(continuation, links[i]).address)
            return find_call(awaits, follow_object(reader, continuation, links[i]), depth + 1);
    }
    return search.found;
}

static void link_caller(struct awaits *awaits, struct call *call)
{
    static const char *const paths[] = {
        "m_continuationObject",
        "_valueTaskSource._continuationState",
        "StateMachine.<>v__promiseOfValueOrEnd._continuationState",
    };

    awaits->budget = MOST_CONTINUATIONS;
    for (size_t i = 0; call->caller == NO_CALL && i < ARRAY_SIZE(paths); i++)
        call->caller = find_call(awaits, follow_object(awaits->reader, call->box, paths[i]), 0);
    if (call->caller != NO_CALL)
        awaits->calls.items[call->caller].has_callee = true;
}

/*
 * An awaiter is a struct around what it waits for, and is emptied when the wait is over. The DAC
 * may not find its type, so this takes the machine's first reference that lies within the field.
 */
static struct object object_in_awaiter(struct object_reader *objects, const struct call *call,
                                       const struct snapshot_field *awaiter)
{
    uint64_t start = place_field(objects, call->machine, awaiter->name).address - awaiter->place;
    uint64_t first = UINT64_MAX, end = UINT64_MAX;

    vec_for_each (field, &call->type->fields)
        end = field->place > awaiter->place ? MIN(end, field->place) : end;
    vec_for_each (slots, &call->type->slots) {
        uint64_t from = slots->offset - OBJECT_FIELDS;
        if (from + slots->count * sizeof(uint64_t) > awaiter->place)
            first = MIN(first, MAX(from, awaiter->place));
    }
    return read_object(objects, (struct place){first < end ? start + first : 0, ELEMENT_CLASS});
}

/* One of the references in a suspended frame, which have no names. Nowhere beyond the last. */
static struct place suspended_variable(const struct call *call, size_t index)
{
    vec_for_each (slots, &call->suspended.type->slots) {
        if (index < slots->count)
            return (struct place){
                call->suspended.address + slots->offset + index * sizeof(uint64_t), ELEMENT_CLASS};
        index -= slots->count;
    }
    return (struct place){0};
}

/* The head of the list tells what is awaited, unless that has an awaiter of its own. */
static struct error *find_awaited_by_runtime(struct state_reader *reader, const struct call *call,
                                             struct object *awaited)
{
    struct object head = follow_object(reader, call->box, "m_stateObject");
    struct place place;

    *awaited = follow_object(reader, head, object_field(head, "Task").address ? "Task" : "Source");
    for (size_t i = 0; (place = suspended_variable(call, i)).address; i++)
        TRY(note_holder(reader, read_number(&reader->objects, place)));
    return NULL;
}

/* Its arguments and variables may have fields that give the object a name. */
static struct error *find_awaited(struct state_reader *reader, const struct call *call,
                                  struct object *awaited)
{
    vec_for_each (field, &call->type->fields) {
        struct place place = place_field(&reader->objects, call->machine, field->name);
        if (starts_with(field->name, "<>u__") && !awaited->type)
            *awaited = object_in_awaiter(&reader->objects, call, field);
        else if (place.element_type == ELEMENT_CLASS)
            TRY(note_holder(reader, read_number(&reader->objects, place)));
    }
    return NULL;
}

static struct error *describe_awaited(struct state_reader *reader, struct object awaited,
                                      struct await_chain *chain)
{
    static const struct {
        const char *type; /* a glob */
        const char *kind;
        bool ends_by_itself;
    } kinds[] = {
        {"System.Threading.SemaphoreSlim.TaskNode", "SemaphoreSlim"},
        {TASK ".DelayPromise*", "Task.Delay", true},
        {TASK ".WhenAll*", "Task.WhenAll"},
        {"System.Threading.Tasks.TaskFactory.CompleteOnInvokePromise*", "Task.WhenAny"},
        {TASK ".TwoTaskWhenAnyPromise*", "Task.WhenAny"},
        {TASK ".CancellationPromise*", "Task.WaitAsync", true},
        {"System.Threading.PeriodicTimer.*", "PeriodicTimer", true},
        {"System.Threading.Channels.*", "Channel", true},
        {"System.IO.Pipelines.*", "Pipe", true},
        {"*Socket*EventArgs", "Socket", true},
        {"*.Sockets.Internal.*", "Socket", true},
    };
    const char *type = awaited.type->name;

    chain->target.object = awaited.address;
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (glob_match(kinds[i].type, type)) {
            chain->target.kind = kinds[i].kind;
            chain->ends_by_itself = kinds[i].ends_by_itself;
            return NULL;
        }
    }
    /* A plain task without a delegate is one that some code has promised to complete. */
    bool is_plain = strcmp(type, TASK) == 0 || starts_with(type, TASK "<");
    chain->ends_by_itself = !is_plain || follow_number(reader, awaited, "m_action");
    return intern_text(&reader->state->texts,
                       !chain->ends_by_itself     ? "TaskCompletionSource"
                       : object_is(awaited, TASK) ? "Task"
                                                  : type,
                       &chain->target.kind);
}

static struct error *describe_innermost(struct state_reader *reader, const struct call *call,
                                        struct await_chain *chain)
{
    struct object awaited = {0};

    if (call->is_running)
        return NULL;
    TRY(call->type ? find_awaited(reader, call, &awaited)
                   : find_awaited_by_runtime(reader, call, &awaited));
    if (!awaited.type) {
        chain->target.kind = "awaiter without an object, such as Task.Yield's";
        return NULL;
    }
    TRY(describe_awaited(reader, awaited, chain));
    return name_target(reader, &chain->target);
}

static struct error *count_chain(struct awaits *awaits, const struct await_chain *chain)
{
    struct process_state *state = awaits->reader->state;
    const void *key[] = {chain->stack.frames, chain->target.kind, chain->target.name};
    uint32_t group;

    TRY(intern(&awaits->groups, key, sizeof(key), &group));
    if (group == state->chains.count)
        TRY(vec_push(&state->chains, *chain));
    state->chains.items[group].count++;
    return NULL;
}

/* NULL unless the call is the loop in which Kestrel serves a connection's requests. */
static struct request_state *request_of(struct state_reader *reader, const struct call *call)
{
    const struct frame *frame = frame_get(&reader->state->frames, call->frame);
    const uint64_t *index = NULL;
    struct place place;

    if (call->type && strstr(call->type->name, ".<ProcessRequests>"))
        index = map_find(&reader->connections,
                         follow_number(reader, call->box, "StateMachine.<>4__this"));
    if (!call->type && (frame->kind == FRAME_LABEL ||
                        strstr(frame->runtime_name, ".HttpProtocol.ProcessRequests"))) {
        for (size_t i = 0; !index && (place = suspended_variable(call, i)).address; i++)
            index = map_find(&reader->connections, read_number(&reader->objects, place));
    }
    return index ? &reader->state->requests.items[*index] : NULL;
}

/* While a task of runtime async runs, it has no suspended frames, so its caller is innermost. */
static uint32_t find_runner(struct state_reader *reader, const struct call *innermost,
                            uint64_t awaited)
{
    const struct snapshot_type *type = object_at(&reader->objects, awaited).type;

    if (innermost->is_running)
        return thread_with_local(reader, innermost->box.address);
    return type && starts_with(type->name, RUNTIME_ASYNC_TASK) ? thread_with_local(reader, awaited)
                                                               : NO_THREAD;
}

static struct error *add_chain(struct awaits *awaits, struct call *innermost)
{
    struct state_reader *reader = awaits->reader;
    struct await_chain chain = {.ends_by_itself = true};
    struct request_state *request = NULL;
    uint32_t id;

    awaits->frames.count = 0;
    awaits->chain_count++;
    for (uint32_t at = (uint32_t)(innermost - awaits->calls.items);
         at != NO_CALL && awaits->calls.items[at].chain != awaits->chain_count;
         at = awaits->calls.items[at].caller) {
        struct call *call = &awaits->calls.items[at];
        call->chain = awaits->chain_count;
        request = request ?: request_of(reader, call);
        if (awaits->frames.count == 0 || *vec_last(&awaits->frames) != call->frame ||
            frame_get(&reader->state->frames, call->frame)->kind != FRAME_LABEL)
            TRY(vec_push(&awaits->frames, call->frame));
    }
    chain.stack = (struct frame_stack){awaits->frames.items, awaits->frames.count};
    TRY(frame_stack_intern(&reader->state->stacks, &chain.stack, &id));
    TRY(describe_innermost(reader, innermost, &chain));
    if (request) {
        request->stack = chain.stack;
        request->target = chain.target;
        request->thread = find_runner(reader, innermost, chain.target.object);
    }
    return count_chain(awaits, &chain);
}

struct error *read_awaits(struct state_reader *reader, const uint64_t *boxes, size_t count)
{
    CLEANUP(awaits_deinit) struct awaits awaits = {reader};

    for (size_t i = 0; i < count; i++) {
        struct object box = object_at(&reader->objects, boxes[i]);
        TRY(box.type && starts_with(box.type->name, RUNTIME_ASYNC_TASK)
                ? add_suspended_calls(&awaits, box)
                : add_call(&awaits, box));
    }
    vec_for_each (call, &awaits.calls)
        link_caller(&awaits, call);
    vec_for_each (call, &awaits.calls) {
        TRY(observer_check(reader->objects.snapshot->observer));
        TRY(call->has_callee ? NULL : add_chain(&awaits, call));
    }
    /* What is left are methods that await each other. */
    vec_for_each (call, &awaits.calls)
        TRY(call->chain ? NULL : add_chain(&awaits, call));
    return NULL;
}
