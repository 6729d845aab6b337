#include <inttypes.h>

#include "formats/gcdump/decoder.h"
#include "formats/gcdump/gcdump.h"
#include "formats/gcdump/stored.h"
#include "formats/gcdump/type_names.h"
#include "model/heap_assembly.h"

/* dotnet-gcdump stops at this many nodes, and says nothing of it in the file. */
#define PEER_NODE_LIMIT 10000000

/* The sizes of what PerfView records about COM objects. */
enum {
    CALLABLE_WRAPPER_SIZE = 40,
    COM_WRAPPER_SIZE = 32,
    INTERFACE_SIZE = 33,
    MODULE_SIZE = 16,
};

enum {
    GRAPH_VERSION = 1,
    PDB_ID_SIZE = 20,
    ADDRESSES_AT_ONCE = 8192,
};

bool gcdump_probe(struct cursor start)
{
    size_t size = MIN(cursor_left(&start), GCDUMP_PROBE_SIZE);

    return memmem(start.at, size, SIGNATURE, strlen(SIGNATURE)) == start.at + sizeof(uint32_t) &&
           memmem(start.at, size, DUMP_CLASS, strlen(DUMP_CLASS));
}

static void stored_graph_deinit(struct stored_graph *stored)
{
    arena_deinit(&stored->names);
    vec_deinit(&stored->types);
    buffer_deinit(&stored->offsets);
    buffer_deinit(&stored->node_data);
    extras_deinit(&stored->extras);
}

static struct error *read_type(struct decoder *decoder, struct arena *names,
                               struct stored_type *type)
{
    TRY_ALLOC(type->name = arena_string(names, decode_string(decoder)));
    TRY(check_limit(MAX_CODE_NAME_SIZE, strlen(type->name)));
    type->name_length = length_without_bucket(type->name);
    type->size = decode_u32(decoder);
    TRY_ALLOC(type->module = arena_string(names, decode_string(decoder)));
    return check_limit(MAX_PATH_SIZE, strlen(type->module));
}

static struct error *read_types(struct decoder *decoder, struct stored_graph *stored)
{
    for (uint32_t left = decode_count(decoder); left > 0 && !decoder->error; left--) {
        struct stored_type type;
        TRY(read_type(decoder, &stored->names, &type));
        TRY(vec_push(&stored->types, type));
    }
    return NULL;
}

/* A process has one Native AOT runtime, so one module. Its later uses refer to the first. */
static bool read_module(struct decoder *decoder, struct heap_graph *graph)
{
    struct aot_image *image = &graph->origin.image;
    struct class_version version;

    if (decode_tag_if(decoder, TAG_REFERENCE)) {
        decode_u32(decoder);
        return true;
    }
    if (!decode_begin(decoder, MODULE_CLASS, &version))
        return false;
    decoder_fail(decoder, heap_keep_string(graph, decode_string(decoder), &image->path));
    image->base = decode_u64(decoder);
    decode_skip(decoder, sizeof(uint32_t) + sizeof(uint64_t)); /* its size, and when it was built */
    decode_string(decoder);                                    /* the name of its PDB */
    decode_skip(decoder, PDB_ID_SIZE);
    decode_end(decoder);
    return true;
}

/* The types of a native program have no name, but an offset in it. */
static struct error *read_native_types(struct decoder *decoder, struct stored_graph *stored,
                                       struct heap_graph *graph)
{
    decode_u32(decoder); /* the index of the region's end */

    uint32_t count = decode_count(decoder);
    if (count > stored->types.count)
        decoder_reject(decoder, "more native types than types");
    for (struct stored_type *type = stored->types.items; count > 0 && !decoder->error;
         count--, type++) {
        uint32_t offset = decode_u32(decoder);
        bool is_native = read_module(decoder, graph);
        decode_string(decoder); /* its bucket */
        if (!is_native)
            continue;
        TRY_ALLOC(type->name = arena_printf(&stored->names, UNNAMED_TYPE_PREFIX "%" PRIx64 ")",
                                            graph->origin.image.base + offset));
        type->name_length = strlen(type->name);
    }
    decode_end(decoder);
    return NULL;
}

/* They go straight into the graph, as codes of half their size. Labels have one for now too. */
static struct error *read_addresses(struct decoder *decoder, uint32_t left,
                                    struct heap_graph *graph)
{
    TRY(heap_begin_objects(graph));
    while (left > 0 && !decoder->error) {
        uint32_t count = MIN(left, ADDRESSES_AT_ONCE);
        struct cursor addresses = decode_bytes(decoder, count * sizeof(uint64_t));
        while (cursor_left(&addresses) > 0)
            TRY(heap_add_address(graph, cursor_u64(&addresses)));
        left -= count;
        TRY(observer_check(decoder->observer));
    }
    return NULL;
}

static void read_graph(struct decoder *decoder, struct stored_graph *stored,
                       struct heap_graph *graph)
{
    struct class_version version;

    if (!decode_begin(decoder, GRAPH_CLASS, &version))
        decoder_reject(decoder, "no graph");
    if (version.oldest_reader > GRAPH_VERSION)
        decoder_reject(decoder, "a graph of a later version");
    decode_u64(decoder); /* the sum of all sizes */
    stored->root = decode_u32(decoder);
    decoder_fail(decoder, read_types(decoder, stored));
    stored->node_count = decode_count(decoder);
    decode_block(decoder, stored->node_count * sizeof(uint32_t), &stored->offsets);

    uint32_t size = decode_u32(decoder);
    decode_block(decoder, (int32_t)size == LONG_NODE_DATA ? decode_u64(decoder) : size,
                 &stored->node_data);
    if (version.oldest_reader > 0)
        decoder_fail(decoder, read_native_types(decoder, stored, graph));
    if (decode_count(decoder) != stored->node_count)
        decoder_reject(decoder, "not an address for each object");
    decoder_fail(decoder, read_addresses(decoder, stored->node_count, graph));
    decode_end(decoder);
    graph->origin.pointer_size = decode_u8(decoder) ? 8 : 4;
}

/* Within a segment the oldest generation lies first, and one that is absent ends at 0. */
static void read_segment(struct decoder *decoder, uint32_t version, struct heap_graph *graph)
{
    uint64_t start = decode_u64(decoder);
    uint64_t segment_end = decode_u64(decoder);
    uint64_t ends[SEGMENT_GENERATIONS] = {0};

    for (int generation = 0; generation < SEGMENT_GENERATIONS - (version == 0); generation++)
        ends[generation] = decode_u64(decoder);
    for (int generation = SEGMENT_GENERATIONS; generation-- > 0;) {
        struct heap_range range = {start, MIN(ends[generation], segment_end), generation};
        if (range.end > start) {
            decoder_fail(decoder, vec_push(&graph->ranges, range));
            start = range.end;
        }
    }
    decode_end(decoder);
}

static void read_heap_info(struct decoder *decoder, struct heap_graph *graph)
{
    struct class_version version;

    if (decode_begin(decoder, "JSHeapInfo", &version))
        decode_end(decoder);
    if (!decode_begin(decoder, HEAP_INFO_CLASS, &version))
        return;
    decode_u64(decoder); /* the size of all segments */
    for (uint32_t left = decode_count(decoder); left > 0 && !decoder->error; left--) {
        if (decode_begin(decoder, SEGMENT_CLASS, &version))
            read_segment(decoder, version.version, graph);
    }
    decode_end(decoder);
}

static void read_name(struct decoder *decoder, struct heap_graph *graph, const char **name)
{
    const char *text = decode_string(decoder);

    if (*text)
        decoder_fail(decoder, heap_keep_string(graph, text, name));
}

static void read_process(struct decoder *decoder, struct heap_graph *graph)
{
    struct heap_origin *origin = &graph->origin;

    decode_string(decoder); /* the collector's log */

    uint64_t ticks = decode_u64(decoder) - TICKS_BEFORE_1970;
    if (ticks < INT64_MAX / NANOSECONDS_PER_TICK)
        origin->time_utc = (int64_t)ticks * NANOSECONDS_PER_TICK;
    read_name(decoder, graph, &origin->machine_name);
    read_name(decoder, graph, &origin->process_name);
    origin->pid = decode_u32(decoder);
    decode_u64(decoder); /* committed memory */
    origin->resident_bytes = decode_u64(decoder);
}

static void skip_interop_info(struct decoder *decoder)
{
    struct class_version version;

    decode_u32(decoder); /* the index of the region's end in a table that comes last */
    if (!decode_begin(decoder, "InteropInfo", &version))
        return;
    if (decode_count(decoder) > 0) {
        uint64_t size = (uint64_t)decode_count(decoder) * CALLABLE_WRAPPER_SIZE;
        size += (uint64_t)decode_count(decoder) * COM_WRAPPER_SIZE;
        size += (uint64_t)decode_count(decoder) * INTERFACE_SIZE;

        uint32_t modules = decode_count(decoder);
        decode_skip(decoder, size);
        for (; modules > 0 && !decoder->error; modules--) {
            decode_skip(decoder, MODULE_SIZE);
            decode_string(decoder);
        }
    }
    decode_end(decoder);
}

static void read_tagged_fields(struct decoder *decoder, struct stored_graph *stored,
                               struct heap_graph *graph)
{
    if (decode_tag_if(decoder, TAG_REGION))
        skip_interop_info(decoder);
    if (decode_tag_if(decoder, TAG_STRING))
        read_name(decoder, graph, &graph->origin.tool);
    if (decode_tag_if(decoder, TAG_BLOB)) {
        struct cursor field = decode_bytes(decoder, decode_count(decoder));
        stored->is_ours = extras_are_ours(field);
        if (stored->is_ours)
            decoder_fail(decoder, extras_decode(field, &stored->extras, graph));
    }
}

static void read_dump(struct decoder *decoder, struct stored_graph *stored,
                      struct heap_graph *graph)
{
    struct class_version version;

    if (strcmp(decode_string(decoder), SIGNATURE) != 0 ||
        !decode_begin(decoder, DUMP_CLASS, &version))
        decoder_fail(decoder, error_new("not a .gcdump file"));
    else if (version.version < OLDEST_DUMP_VERSION || version.oldest_reader > DUMP_VERSION)
        decoder_fail(decoder, error_new("this .gcdump has version %u, but clrlens reads %d and %d",
                                        version.version, OLDEST_DUMP_VERSION, DUMP_VERSION));
    read_graph(decoder, stored, graph);
    graph->origin.count_multiplier = decode_float(decoder);
    graph->origin.size_multiplier = decode_float(decoder);
    read_heap_info(decoder, graph);
    read_process(decoder, graph);
    decode_skip(decoder, decode_count(decoder) * sizeof(float)); /* a multiplier for each type */
    read_tagged_fields(decoder, stored, graph);
    decode_end(decoder);

    /* The objects end. Then come the regions' ends, and two offsets by which to find those. */
    decode_end(decoder);
    decode_skip(decoder, (decode_count(decoder) + UINT64_C(2)) * sizeof(uint32_t));
}

struct error *gcdump_read(struct input *input, struct observer *observer, struct heap_graph *graph)
{
    CLEANUP(decoder_deinit) struct decoder decoder = {.input = input, .observer = observer};
    CLEANUP(stored_graph_deinit) struct stored_graph stored = {0};

    read_dump(&decoder, &stored, graph);
    if (decoder.error && decoder.error->kind == ERROR_TRUNCATED)
        return error_hint(error_context(TAKE(decoder.error), "the heap dump is not whole"),
                          "A part of a .gcdump cannot be read. Copy or collect it again.");
    TRY(TAKE(decoder.error));

    const char *tool = graph->origin.tool;
    stored.file_size = input->offset;
    stored.is_from_dotnet_gcdump = tool && strcmp(tool, "dotnet-gcdump") == 0;
    if (stored.is_from_dotnet_gcdump && stored.node_count >= PEER_NODE_LIMIT)
        TRY(heap_mark_incomplete(graph, "dotnet-gcdump stops at 10 million objects"));
    graph->origin.format = "gcdump";
    return stored_graph_translate(&stored, observer, graph);
}
