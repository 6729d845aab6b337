#include "capture/snapshot/walk_events.h"

#include "base/clock.h"
#include "base/unicode.h"
#include "capture/backlog.h"
#include "clr/providers.h"
#include "formats/nettrace/writer.h"

/* As the runtime's are, which other readers may count on. */
#define LARGEST_PAYLOAD (56 * KB)
#define BATCH_SIZE (256 * KB)

enum kind {
    MODULE,
    TYPE,
    FIELD_NAME,
    NODES,
    EDGES,
    FIELDS,
    ROOTS,
    STATICS,
    WEAK_PAIRS,
    RANGE,
    END,
    KIND_COUNT
};

static const struct field name_fields[] = {{"Field", FIELD_U64}, {"Name", FIELD_STRING16}};
static const struct field number_fields[] = {{"Index", FIELD_U32},
                                             {"Fields", FIELD_BYTE, REPEAT_COUNTED}};

#define OWN_EVENT(number, its_name)                                                                \
    .provider = OWN_PROVIDER, .id = (number), .name = (its_name), .level = LEVEL_INFORMATIONAL

/* The first two of our own are the agent's too; see docs/internals/file-formats.md. */
static const struct event_type types[KIND_COUNT] = {
    [MODULE] = {.provider = CLR_RUNDOWN, .id = 154},
    [TYPE] = {.provider = CLR_RUNTIME, .id = 15},
    [ROOTS] = {.provider = CLR_RUNTIME, .id = 16},
    [WEAK_PAIRS] = {.provider = CLR_RUNTIME, .id = 17},
    [NODES] = {.provider = CLR_RUNTIME, .id = 18},
    [EDGES] = {.provider = CLR_RUNTIME, .id = 19},
    [RANGE] = {.provider = CLR_RUNTIME, .id = 23},
    [STATICS] = {.provider = CLR_RUNTIME, .id = 38},
    [FIELDS] = {OWN_EVENT(104, "ReferenceFields"), .layout = {number_fields, 2}},
    [FIELD_NAME] = {OWN_EVENT(105, "FieldNamed"), .layout = {name_fields, 2}},
    [END] = {OWN_EVENT(120, "SnapshotEnd")},
};

/* The items of a bulk event that is being filled. */
struct bulk {
    struct buffer items;
    uint32_t count;
    uint32_t index;
};

struct walk_events {
    struct stream stream;
    const struct heap_graph *graph;
    struct backlog out;
    struct nettrace_writer *writer;
    struct nettrace_thread thread;
    uint32_t numbers[KIND_COUNT];
    struct bulk bulks[KIND_COUNT];
    struct buffer payload;
    uint32_t next_object;
    bool has_ended;
};

/* Writes the payload, and clears it. The walk lasts as long as the process was paused. */
static void emit(struct walk_events *events, enum kind kind)
{
    nettrace_write_event(events->writer,
                         &(struct nettrace_event){
                             .type = events->numbers[kind],
                             .time = kind == END ? events->graph->origin.pause : 0,
                             .thread = events->thread,
                             .payload = events->payload.data,
                             .size = (uint32_t)TAKE_AND_RESET(events->payload.size, 0),
                         });
}

static void flush_bulk(struct walk_events *events, enum kind kind)
{
    struct bulk *bulk = &events->bulks[kind];
    struct buffer *payload = &events->payload;

    if (bulk->count == 0)
        return;
    buffer_u32(payload, bulk->index++);
    if (kind != FIELDS)
        buffer_u32(payload, bulk->count);
    buffer_u16(payload, kind == FIELDS ? (uint16_t)bulk->items.size : 0); /* else ClrInstanceID */
    buffer_append(payload, bulk->items.data, bulk->items.size);
    payload->failed |= bulk->items.failed;
    bulk->items.size = bulk->count = 0;
    emit(events, kind);
}

/* Gives the buffer to append one more item to. */
static struct buffer *add_item(struct walk_events *events, enum kind kind)
{
    struct bulk *bulk = &events->bulks[kind];

    if (bulk->items.size >= LARGEST_PAYLOAD)
        flush_bulk(events, kind);
    bulk->count++;
    return &bulk->items;
}

/* Ids of our own making are too small to be the runtime's, which are addresses. */
static uint64_t id_of(size_t number)
{
    return (number + 1) * sizeof(uint64_t);
}

static void write_module(struct walk_events *events, uint64_t id, const char *path)
{
    buffer_u64(&events->payload, id);
    buffer_repeat(&events->payload, 0, 8 + 4 + 4); /* AssemblyID, ModuleFlags, Reserved1 */
    utf16_from_utf8(&events->payload, path);
    utf16_from_utf8(&events->payload, "");
    emit(events, MODULE);
}

static struct error *write_names(struct walk_events *events)
{
    CLEANUP(interner_deinit) struct interner modules = {0};
    const struct heap_graph *graph = events->graph;
    struct buffer *payload = &events->payload;

    vec_for_each (class, &graph->classes) {
        uint32_t known = interner_count(&modules), module;
        TRY(intern_string(&modules, class->module, &module));
        if (module == known)
            write_module(events, id_of(module), class->module);
        buffer_u32(payload, 1);
        buffer_u16(payload, 0); /* ClrInstanceID */
        buffer_u64(payload, id_of((size_t)(class - graph->classes.items)));
        buffer_u64(payload, id_of(module));
        buffer_repeat(payload, 0, 4 + 4 + 1); /* TypeNameID, Flags, CorElementType */
        utf16_from_utf8(payload, heap_type_name(graph, class->type));
        buffer_u32(payload, 0); /* TypeParameters */
        emit(events, TYPE);
    }
    for (uint32_t field = 0; field < interner_count(&graph->field_names); field++) {
        buffer_u64(payload, (uint64_t)field + 1);
        utf16_from_utf8(payload, heap_field_name(graph, field));
        emit(events, FIELD_NAME);
    }
    return NULL;
}

static void write_object(struct walk_events *events, uint32_t object)
{
    const struct heap_graph *graph = events->graph;
    const struct heap_shape *shape = heap_object_shape(graph, object);
    struct heap_references references = heap_object_references(graph, object);
    const uint64_t node[] = {heap_object_address(graph, object), shape->size, id_of(shape->class),
                             references.count};

    buffer_append(add_item(events, NODES), node, sizeof(node));
    for (const uint32_t *at = references.objects; at < references.objects + references.count;
         at++) {
        struct buffer *edge = add_item(events, EDGES);
        buffer_u64(edge, heap_object_address(graph, *at));
        buffer_u32(edge, 0); /* ReferencingFieldID */
        buffer_varuint(add_item(events, FIELDS), (uint64_t)heap_reference_field(graph, at) + 1);
    }
    buffer_u8(add_item(events, FIELDS), 0);
}

static void write_static(struct walk_events *events, const struct heap_root *root)
{
    struct buffer *payload = &events->payload;

    buffer_u32(payload, 1);
    buffer_repeat(payload, 0, 8 + 2 + 8); /* AppDomainID, ClrInstanceID, GCRootID */
    buffer_u64(payload, heap_object_address(events->graph, root->object));
    buffer_u64(payload, id_of(heap_object_shape(events->graph, root->object)->class));
    buffer_u32(payload, root->kind == ROOT_THREAD_STATIC);
    utf16_from_utf8(payload, root->name);
    emit(events, STATICS);
}

static void write_root(struct walk_events *events, const struct heap_root *root)
{
    /* GCRootKind and GCRootFlag. */
    static const uint8_t codes[ROOT_KIND_COUNT][2] = {
        [ROOT_STACK] = {0, 0},         [ROOT_FINALIZER_QUEUE] = {1, 0},
        [ROOT_STRONG_HANDLE] = {2, 0}, [ROOT_PINNED_HANDLE] = {2, 1},
        [ROOT_WEAK_HANDLE] = {2, 2},   [ROOT_COUNTED_HANDLE] = {2, 8},
        [ROOT_OTHER] = {3, 0},         [ROOT_WEAK_TABLE_VALUE] = {3, 0},
    };
    struct buffer *item = add_item(events, ROOTS);

    buffer_u64(item, heap_object_address(events->graph, root->object));
    buffer_u8(item, codes[root->kind][0]);
    buffer_u32(item, codes[root->kind][1]);
    buffer_u64(item, 0); /* GCRootID */
}

/* Readers take what lies in no range for frozen. */
static void write_range(struct walk_events *events, const struct heap_range *range)
{
    const uint64_t bounds[] = {range->start, range->end - range->start, range->end - range->start};

    if (range->generation > GENERATION_PINNED)
        return;
    buffer_u8(&events->payload, (uint8_t)range->generation);
    buffer_append(&events->payload, bounds, sizeof(bounds));
    buffer_u16(&events->payload, 0); /* ClrInstanceID */
    emit(events, RANGE);
}

static void write_ending(struct walk_events *events)
{
    const struct heap_graph *graph = events->graph;

    vec_for_each (root, &graph->roots)
        (root->kind <= ROOT_THREAD_STATIC ? write_static : write_root)(events, root);
    vec_for_each (pair, &graph->weak_pairs) {
        const uint64_t item[] = {heap_object_address(graph, pair->key),
                                 heap_object_address(graph, pair->value), 0};
        buffer_append(add_item(events, WEAK_PAIRS), item, sizeof(item));
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        flush_bulk(events, kind);
    vec_for_each (range, &graph->ranges)
        write_range(events, range);
    emit(events, END);
    nettrace_writer_finish(events->writer);
    events->has_ended = true;
}

static struct error *read_events(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct walk_events *events = CONTAINER_OF(stream, struct walk_events, stream);

    if (backlog_size(&events->out) == 0)
        events->out = (struct backlog){{events->out.bytes.data, 0, events->out.bytes.capacity}};
    while (events->out.bytes.size < BATCH_SIZE && !events->has_ended) {
        if (events->next_object < heap_object_count(events->graph))
            write_object(events, events->next_object++);
        else
            write_ending(events);
        TRY(buffer_check(&events->payload) ?: buffer_check(&events->out.bytes));
    }
    return backlog_read(&events->out, events->has_ended, into, capacity, size);
}

static void destroy(struct stream *stream)
{
    struct walk_events *events = CONTAINER_OF(stream, struct walk_events, stream);

    nettrace_writer_destroy(events->writer);
    backlog_deinit(&events->out);
    buffer_deinit(&events->payload);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        buffer_deinit(&events->bulks[kind].items);
    free(events);
}

struct error *walk_events_create(const struct heap_graph *graph, uint32_t pid,
                                 struct stream **stream)
{
    const struct nettrace_header header = {clock_utc(), clock_monotonic(), .pid = pid};
    struct walk_events *events;

    TRY_ALLOC(events = malloc(sizeof(*events)));
    *events = (struct walk_events){
        {.read = read_events, .destroy = destroy}, graph, .thread = {.tid = pid, .pid = pid}};
    *stream = &events->stream;
    TRY_ALLOC(events->writer = nettrace_writer_create(&events->out.bytes, &header));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        events->numbers[kind] = nettrace_define_type(events->writer, &types[kind]);
    return write_names(events);
}
