#include "analysis/heap/generations.h"

static const struct column columns[] = {
    {"generation", COLUMN_TEXT},   {"count", COLUMN_COUNT},
    {"bytes", COLUMN_BYTES},       {"percent", COLUMN_PERCENT, COLUMN_SPARE},
    {"largest_type", COLUMN_TEXT},
};

static const struct table_spec spec = {"generations", "generations", TABLE_COLUMNS(columns)};

struct generation_size {
    uint64_t count;
    uint64_t bytes;
    uint64_t largest_bytes;
    const char *largest_type;
};

static struct error *measure(const struct heap_graph *graph, const bool *is_wanted,
                             struct generation_size *sizes, uint64_t *total)
{
    CLEANUP(free_pointer) uint64_t(*by_type)[GENERATION_COUNT] = NULL;

    TRY_ALLOC(by_type = calloc((size_t)heap_type_count(graph) + 1, sizeof(*by_type)));
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (is_wanted && !is_wanted[object])
            continue;
        enum heap_generation generation = heap_object_generation(graph, object);
        struct generation_size *size = &sizes[generation];
        uint32_t type = heap_object_type(graph, object);
        uint64_t bytes = heap_object_size(graph, object);
        size->count++;
        size->bytes += bytes;
        *total += bytes;
        if ((by_type[type][generation] += bytes) > size->largest_bytes) {
            size->largest_bytes = by_type[type][generation];
            size->largest_type = heap_type_name(graph, type);
        }
    }
    return NULL;
}

struct error *heap_generations_tabulate(const struct heap_graph *graph, const bool *is_wanted,
                                        struct table *table)
{
    struct generation_size sizes[GENERATION_COUNT] = {0};
    uint64_t total = 0;

    TRY(measure(graph, is_wanted, sizes, &total));
    TRY(table_begin(table, &spec));
    for (enum heap_generation generation = 0; generation < GENERATION_COUNT; generation++) {
        const struct generation_size *size = &sizes[generation];
        bool is_known_empty = generation <= GENERATION_PINNED && graph->ranges.count > 0;
        struct value cells[] = {
            value_text(heap_generation_name(generation)),
            value_uint(size->count),
            value_uint(size->bytes),
            value_percent(size->bytes, total),
            value_text(size->largest_type),
        };
        if (size->count > 0 || is_known_empty)
            TRY(table_row(table, cells));
    }
    return table_end(table);
}
