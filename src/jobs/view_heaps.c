#include "jobs/view_heaps.h"

#include <assert.h>

#include "analysis/heap/growth.h"
#include "analysis/heap/type_totals.h"
#include "base/file.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/heap_strings.h"
#include "jobs/suspect_samples.h"
#include "snapshot/values.h"

enum {
    MAX_STRINGS = 300,
    TYPES_WITH_OBJECTS = 300,
    OBJECTS_OF_A_TYPE = 3,
};

void view_heaps_deinit(struct view_heaps *heaps)
{
    for (size_t i = 0; i < MAX_VIEWED_HEAPS; i++)
        rooted_heap_deinit(&heaps->heaps[i]);
}

static struct heap_graph *next_graph(struct view_heaps *heaps)
{
    assert(heaps->count < MAX_VIEWED_HEAPS);
    return &heaps->heaps[heaps->count].graph;
}

static struct error *keep(struct view_heaps *heaps, const char *name)
{
    struct rooted_heap *heap = &heaps->heaps[heaps->count];

    TRY(rooted_heap_find_roots(heap, heaps->observer));
    heaps->named[heaps->count++] = (struct named_heap){path_base_name(name), &heap->roots,
                                                       gcdump_totals(&heap->graph).objects};
    return NULL;
}

struct error *view_heaps_read(struct view_heaps *heaps, struct data_file *file, uint32_t pid,
                              const struct symbol_settings *symbols)
{
    TRY(heap_read(file, pid, symbols, heaps->observer, next_graph(heaps)));
    return keep(heaps, file->name);
}

struct error *view_heaps_read_snapshot(struct view_heaps *heaps, struct snapshot_input *input)
{
    TRY(heap_read_contents(input, next_graph(heaps)));
    return keep(heaps, input->name);
}

static int own_and_largest_first(const void *left, const void *right, void *graph)
{
    const struct type_total *a = left, *b = right;

    return COMPARE(b->count > 0, a->count > 0)
               ?: COMPARE(heap_type_owner(graph, b->type) == OWNER_USER,
                          heap_type_owner(graph, a->type) == OWNER_USER)
               ?: COMPARE(b->bytes, a->bytes) ?: COMPARE(a->type, b->type);
}

static struct error *add_object(struct object_reader *reader, uint64_t address, const char *type,
                                struct table *page)
{
    CLEANUP(arena_deinit) struct arena values = {0};
    struct value cells[] = {value_uint(address), value_text(type), value_null()};

    TRY(observer_check(reader->snapshot->observer));
    TRY(read_fields(reader, object_at(reader, address), USUAL_VALUE_LIMITS, &values, &cells[2]));
    return table_row(page, cells);
}

/* The first few objects of the user's types and of the largest, as `heap show` gives them. */
static struct error *write_objects(struct snapshot *snapshot, const struct heap_graph *graph,
                                   struct table *page)
{
    static const struct column columns[] = {
        {"address", COLUMN_ADDRESS}, {"type"}, {"fields", COLUMN_FIELDS}};
    static const struct table_spec spec = {"objects", "objects", TABLE_COLUMNS(columns)};
    CLEANUP(object_reader_deinit) struct object_reader reader = {snapshot};
    CLEANUP(free_pointer) struct type_total *totals = NULL;
    CLEANUP(free_pointer) uint8_t *wanted = NULL; /* by type */
    size_t types = heap_type_count(graph);

    TRY(heap_type_totals(graph, &totals));
    qsort_r(totals, types, sizeof(*totals), own_and_largest_first, (void *)graph);
    TRY_ALLOC(wanted = calloc(types + 1, sizeof(*wanted)));
    for (size_t i = 0; i < MIN(types, TYPES_WITH_OBJECTS); i++)
        wanted[totals[i].type] = OBJECTS_OF_A_TYPE;

    TRY(table_begin(page, &spec));
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        uint32_t type = heap_object_type(graph, object);
        if (wanted[type] == 0)
            continue;
        wanted[type]--;
        TRY(add_object(&reader, heap_object_address(graph, object), heap_type_name(graph, type),
                       page));
    }
    return table_end(page);
}

static struct error *write_contents(struct snapshot *snapshot, const struct heap_graph *graph,
                                    struct table *page)
{
    page->row_cap = MAX_STRINGS;
    TRY(heap_strings(snapshot, graph, page));
    page->row_cap = 0;
    return write_objects(snapshot, graph, page);
}

struct error *view_heaps_write(struct view_heaps *heaps, struct snapshot *contents,
                               struct table *page)
{
    if (heaps->count == 0)
        return NULL;

    const struct rooted_heap *last = &heaps->heaps[heaps->count - 1];
    if (heaps->count > 1)
        heap_warn_if_unrelated(&heaps->heaps[0].graph, &last->graph, heaps->observer);
    if (contents) {
        notify(heaps->observer, NOTICE_WARNING,
               "this page holds contents of objects, which may be secret");
        heaps->named[heaps->count - 1].take_samples = suspects_take_samples;
        heaps->named[heaps->count - 1].contents = contents;
        TRY(write_contents(contents, &last->graph, page));
    }
    return heap_summary_write(heaps->named, heaps->count, heaps->observer, page);
}
