#include "snapshot/state/state.h"

#include "base/match.h"
#include "snapshot/state/reader.h"
#include "snapshot/walk.h"

enum role {
    ROLE_NONE,
    ROLE_BOX, /* of an async method, or the task of several that the runtime has suspended */
    ROLE_REQUEST,
};

static void reader_deinit(struct state_reader *reader)
{
    object_reader_deinit(&reader->objects);
    vec_deinit(&reader->locals);
    vec_deinit(&reader->threads);
    map_deinit(&reader->frames);
    map_deinit(&reader->names);
    map_deinit(&reader->holders);
    vec_deinit(&reader->static_holders);
    map_deinit(&reader->connections);
    map_deinit(&reader->monitors);
    buffer_deinit(&reader->text);
}

static struct error *on_root(void *context, const struct dac_record *record, const char *text)
{
    struct process_state *state = context;

    (void)text;
    state->queued_finalizers +=
        record->kind == DAC_ROOT && record->root.kind == DAC_ROOT_FINALIZING;
    return NULL;
}

static struct error *count_finalizers(struct snapshot *snapshot, struct process_state *state)
{
    vec_for_each (thread, &state->threads) {
        if (thread->is_finalizer && thread->stack.depth > 0)
            return snapshot_ask(snapshot, (struct dac_question){ASK_ROOTS}, on_root, state);
    }
    return NULL;
}

static enum role role_of(const char *type)
{
    if (glob_match("System.Runtime.CompilerServices.*MethodBuilder<*StateMachineBox<*>", type) ||
        starts_with(type, RUNTIME_ASYNC_TASK))
        return ROLE_BOX;
    return strcmp(type, "Microsoft.AspNetCore.Hosting.HostingApplication.Context") == 0
               ? ROLE_REQUEST
               : ROLE_NONE;
}

/* Garbage counts too: a method that awaits what nobody can complete any more is garbage. */
static struct error *read_heap(struct state_reader *reader)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(vec_deinit) VEC(enum role) roles = {0};
    CLEANUP(vec_deinit) VEC(uint64_t) boxes = {0};
    struct snapshot *snapshot = reader->objects.snapshot;
    struct walk_outcome walk;

    TRY(snapshot_walk(snapshot, KEEP_HEAP, &graph, &walk));
    if (walk.missing_bytes > 0 || walk.first_damage)
        snapshot->defect = snapshot->defect ?: "a part of the heap is missing or damaged";
    for (uint32_t type = 0; type < heap_type_count(&graph); type++)
        TRY(vec_push(&roles, role_of(heap_type_name(&graph, type))));
    for (uint32_t object = 0; object < heap_object_count(&graph); object++) {
        uint32_t type = heap_object_type(&graph, object);
        enum role role = type < roles.count ? roles.items[type] : ROLE_NONE;
        if (role == ROLE_BOX)
            TRY(vec_push(&boxes, heap_object_address(&graph, object)));
        else if (role == ROLE_REQUEST)
            TRY(read_request(reader,
                             object_at(&reader->objects, heap_object_address(&graph, object))));
    }
    return read_awaits(reader, boxes.items, boxes.count);
}

static void place_requests_on_threads(struct process_state *state)
{
    vec_for_each (request, &state->requests) {
        if (request->thread == NO_THREAD)
            continue;
        request->stack = state->threads.items[request->thread].stack;
        request->target = state->threads.items[request->thread].target;
    }
}

struct error *snapshot_read_state(struct snapshot *snapshot, struct frame_namer *namer,
                                  enum state_extent extent, struct process_state *state)
{
    CLEANUP(reader_deinit) struct state_reader reader = {{snapshot}, namer, state};

    TRY(read_stacks(&reader));
    TRY(read_statics(&reader));
    TRY(read_waits(&reader));
    TRY(read_crash(&reader));
    TRY(count_finalizers(snapshot, state));
    if (extent == WITH_ASYNC)
        TRY(read_heap(&reader));
    place_requests_on_threads(state);
    return object_reader_check(&reader.objects);
}
