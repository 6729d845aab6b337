#include "jobs/heap_strings.h"

#include <xxhash.h>

#include "analysis/heap/type_names.h"
#include "base/large_array.h"
#include "base/units.h"
#include "snapshot/objects.h"

enum {
    WINDOW_SIZE = 64 * KB,
    LONGEST_VALUE = 1000,
    OBJECTS_BETWEEN_CHECKS = 1 << 16,
};

static const struct column columns[] = {
    {"wasted_bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    {"bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"example", COLUMN_ADDRESS, COLUMN_HIDDEN},
    {"holder", COLUMN_TEXT},
    {"value", COLUMN_TEXT},
};

static const struct table_spec spec = {"strings", "strings", TABLE_COLUMNS(columns)};

/* Two or more strings with equal contents. */
struct group {
    uint64_t wasted_bytes;
    uint32_t first; /* an object */
    uint32_t count;
    uint32_t holder_type; /* with `holder_field`, what has the most references to them */
    uint32_t holder_field;
    uint64_t holder_count;
};

struct survey {
    const struct heap_graph *graph;
    struct window window;
    struct map firsts;  /* by hash: 1 more than the first object with those contents */
    uint32_t *group_of; /* by object: 1 more than its group's index, or 0 */
    VEC(struct group) groups;
    struct map holders;    /* by type and field: a number */
    struct map references; /* by group and that number: a count */
    uint64_t count;
    uint64_t bytes;
    uint64_t wasted_bytes;
};

static void survey_deinit(struct survey *survey)
{
    window_deinit(&survey->window);
    map_deinit(&survey->firsts);
    free(survey->group_of);
    vec_deinit(&survey->groups);
    map_deinit(&survey->holders);
    map_deinit(&survey->references);
}

/* Of its length and characters. False if the memory lacks some. */
static bool hash_string(struct survey *survey, uint32_t object, uint64_t *hash)
{
    uint64_t address = heap_object_address(survey->graph, object);
    uint64_t end = address + heap_object_size(survey->graph, object) - OBJECT_HEADER;

    *hash = 0;
    for (uint64_t at = address + OBJECT_LENGTH; at < end; at += WINDOW_SIZE) {
        size_t size = MIN(end - at, WINDOW_SIZE);
        const uint8_t *bytes = window_at(&survey->window, at, size);
        if (!bytes)
            return false;
        *hash = XXH3_64bits_withSeed(bytes, size, *hash);
    }
    return true;
}

static struct error *add_string(struct survey *survey, uint32_t object)
{
    uint64_t size = heap_object_size(survey->graph, object);
    uint64_t hash, *known;

    survey->count++;
    survey->bytes += size;
    if (!hash_string(survey, object, &hash))
        return window_check(&survey->window);
    TRY_ALLOC(known = map_entry(&survey->firsts, hash));
    if (*known == 0) {
        *known = (uint64_t)object + 1;
        return NULL;
    }

    uint32_t first = (uint32_t)(*known - 1);
    if (survey->group_of[first] == 0) {
        TRY(vec_push(&survey->groups, (struct group){.first = first, .count = 1}));
        survey->group_of[first] = (uint32_t)survey->groups.count;
    }
    struct group *group = &survey->groups.items[survey->group_of[first] - 1];
    survey->group_of[object] = survey->group_of[first];
    group->count++;
    group->wasted_bytes += size;
    survey->wasted_bytes += size;
    return NULL;
}

static struct error *count_reference(struct survey *survey, uint32_t number, uint32_t type,
                                     uint32_t field)
{
    struct group *group = &survey->groups.items[number - 1];
    uint64_t *holder, *count;

    TRY_ALLOC(holder = map_entry(&survey->holders, map_pair(type, field)));
    *holder = *holder ?: survey->holders.count + 1;
    TRY_ALLOC(count = map_entry(&survey->references, map_pair(number, (uint32_t)*holder)));
    if (++*count > group->holder_count) {
        group->holder_count = *count;
        group->holder_type = type;
        group->holder_field = field;
    }
    return NULL;
}

/* Each copy counts once, however many refer to it, for the first that does. */
static struct error *find_holders(struct survey *survey)
{
    const struct heap_graph *graph = survey->graph;

    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        struct heap_references held = heap_object_references(graph, object);
        for (const uint32_t *at = held.objects; at < held.objects + held.count; at++) {
            if (survey->group_of[*at])
                TRY(count_reference(survey, TAKE_AND_RESET(survey->group_of[*at], 0),
                                    heap_object_type(graph, object),
                                    heap_reference_field(graph, at)));
        }
    }
    return NULL;
}

static struct error *take_survey(struct survey *survey, struct snapshot *snapshot)
{
    const struct heap_graph *graph = survey->graph;
    uint32_t string_type;

    if (!heap_find_type(graph, "System.String", &string_type))
        return NULL;
    TRY_ALLOC(survey->group_of = large_array(heap_object_count(graph), sizeof(*survey->group_of)));
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (object % OBJECTS_BETWEEN_CHECKS == 0)
            TRY(observer_check(snapshot->observer));
        if (heap_object_type(graph, object) == string_type)
            TRY(add_string(survey, object));
    }
    map_deinit(&survey->firsts);
    return find_holders(survey);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;

    return COMPARE(b->wasted_bytes, a->wasted_bytes) ?: COMPARE(a->first, b->first);
}

static struct error *add_row(struct object_reader *reader, const struct heap_graph *graph,
                             const struct group *group, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer value = {0};
    CLEANUP(buffer_deinit) struct buffer holder = {0};
    uint64_t address = heap_object_address(graph, group->first);
    const char *field = heap_field_name(graph, group->holder_field);

    if (table_shows_next(table))
        append_string(reader, object_at(reader, address), LONGEST_VALUE, &value);
    if (table_shows_next(table) && group->holder_count > 0) {
        type_append_short_name(&holder, heap_type_name(graph, group->holder_type));
        buffer_printf(&holder, "%s%s", *field ? "." : "", field);
    }
    TRY(object_reader_check(reader) ?: buffer_check(&value) ?: buffer_check(&holder));
    struct value cells[] = {
        value_uint(group->wasted_bytes),
        value_uint(group->count),
        value_uint(group->wasted_bytes + heap_object_size(graph, group->first)),
        value_uint(address),
        value_if(holder.size > 0, value_text(buffer_string(&holder))),
        {VALUE_TEXT, (uint32_t)value.size, .text = buffer_string(&value)},
    };
    return table_row(table, cells);
}

struct error *heap_strings(struct snapshot *snapshot, const struct heap_graph *graph,
                           struct table *table)
{
    CLEANUP(survey_deinit) struct survey survey = {graph, {snapshot->memory, WINDOW_SIZE}};
    CLEANUP(object_reader_deinit) struct object_reader reader = {snapshot};

    TRY(take_survey(&survey, snapshot));
    vec_sort(&survey.groups, compare_groups);
    TRY(table_remark(
        table, "Duplicates waste %s of the %s in %s strings, which is %s of the heap.\n",
        human_bytes(survey.wasted_bytes).text, human_bytes(survey.bytes).text,
        human_count(survey.count).text, human_share(survey.wasted_bytes, graph->bytes).text));
    TRY(table_begin(table, &spec));
    vec_for_each (group, &survey.groups)
        TRY(add_row(&reader, graph, group, table));
    return table_end(table);
}
