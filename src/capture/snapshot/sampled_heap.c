#include "capture/snapshot/sampled_heap.h"

#include "capture/snapshot/forked_memory.h"
#include "snapshot/graph.h"

static struct error *read_graph(struct forked_memory *forked,
                                const struct snapshot_options *options, struct heap_graph *graph)
{
    CLEANUP(snapshot_cleanup) struct snapshot *snapshot = NULL;

    TRY(snapshot_open(&forked->memory, options, &snapshot));
    TRY(snapshot_build_graph(snapshot, RELEASE_HEAP, graph));
    return graph->why_incomplete ? error_new("%s", graph->why_incomplete) : NULL;
}

struct error *sampled_heap_take(struct sampled_heap *heap, struct agent_session *session,
                                const char *dac)
{
    const struct snapshot_options options = {dac, .observer = session->client->observer};
    CLEANUP(forked_memory_cleanup) struct forked_memory *forked = NULL;

    TRY(forked_memory_create_at_stop(session, &forked));
    pin_set(&heap->pin);
    struct error *error =
        read_graph(forked, &options, &heap->graph) ?: heap_index_init(&heap->index, &heap->graph);
    if (error)
        sampled_heap_deinit(heap);
    else
        heap->is_taken = forked_memory_confirm(forked);
    return error;
}

void sampled_heap_deinit(struct sampled_heap *heap)
{
    pin_check(&heap->pin);
    heap_index_deinit(&heap->index);
    heap_graph_deinit(&heap->graph);
    *heap = (struct sampled_heap){0};
}

bool sampled_heap_refutes(const struct sampled_heap *heap, const struct event *event)
{
    if (!heap->is_taken || strcmp(event->type->name, "ObjectSurvived") != 0 ||
        strcmp(event->type->provider, OWN_PROVIDER) != 0)
        return false;
    struct cursor payload = event_payload(event);
    cursor_take(&payload, 4 + 4 + 1 + 4); /* Slot, Age, WasExamined, Scale */
    return heap_index_find(&heap->index, cursor_u64(&payload)) == NO_OBJECT;
}
