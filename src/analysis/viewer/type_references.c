#include "analysis/viewer/type_references.h"

#include "base/large_array.h"
#include "base/units.h"
#include "clr/names.h"

enum {
    MAX_PAIRS = 200000,
    MAX_FIELDS = 4,
    RECENT_PAIRS = 4096,
};

/* Sources are numbered by their places among the types, and root groups count on from there. */
struct pair {
    uint32_t source;
    uint32_t target;
    uint64_t count;
    uint32_t
        fields[MAX_FIELDS + 1]; /* the first that were met; the last only shows there are more */
};

struct references {
    const struct root_set *roots;
    uint32_t type_count; /* also the place of a type that is not listed */
    uint32_t *places;    /* by type */
    VEC(struct pair) pairs;
    struct map numbers;
    uint32_t recent[RECENT_PAIRS];
};

static void references_deinit(struct references *references)
{
    free(references->places);
    vec_deinit(&references->pairs);
    map_deinit(&references->numbers);
}

static uint32_t place_of(const struct references *references, uint32_t object)
{
    return references->places[heap_object_type(references->roots->graph, object)];
}

static void note_field(struct pair *pair, uint32_t field)
{
    size_t i = 0;

    while (i < MAX_FIELDS && pair->fields[i] != field && pair->fields[i] != NO_FIELD)
        i++;
    pair->fields[i] = field;
}

static struct error *add(struct references *references, uint32_t source, uint32_t object,
                         uint32_t field)
{
    uint32_t target = place_of(references, object);
    uint32_t *recent = &references->recent[(source * 31 + target) % RECENT_PAIRS];
    struct pair *pair = references->pairs.count > 0 ? &references->pairs.items[*recent] : NULL;

    if (target == references->type_count)
        return NULL;
    if (!pair || pair->source != source || pair->target != target) {
        TRY(vec_entry(&references->pairs, &references->numbers, map_pair(source, target), &pair));
        *recent = (uint32_t)(pair - references->pairs.items);
        pair->source = source;
        pair->target = target;
    }
    pair->count++;
    if (field != NO_FIELD)
        note_field(pair, field);
    return NULL;
}

static struct error *add_objects(struct references *references)
{
    const struct heap_graph *graph = references->roots->graph;

    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        struct heap_references held = heap_object_references(graph, object);
        uint32_t source = place_of(references, object);
        for (size_t i = 0; i < held.count && source != references->type_count; i++)
            TRY(add(references, source, held.objects[i],
                    heap_reference_field(graph, &held.objects[i])));
    }
    return NULL;
}

static struct error *add_roots(struct references *references)
{
    const struct root_set *roots = references->roots;
    uint32_t source = references->type_count;

    vec_for_each (group, &roots->groups) {
        source++;
        for (size_t i = group->first; i < group->end && !group->is_unreachable; i++)
            TRY(add(references, source, roots->objects.items[i], NO_FIELD));
    }
    return NULL;
}

static int most_first(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    int order = COMPARE(b->count, a->count) ?: COMPARE(a->target, b->target);

    return order ?: COMPARE(a->source, b->source);
}

static struct error *add_row(const struct references *references, const struct pair *pair,
                             struct table *table)
{
    const struct root_set *roots = references->roots;
    CLEANUP(buffer_deinit) struct buffer fields = {0};
    bool is_root = pair->source > references->type_count;

    for (size_t i = 0; i < MAX_FIELDS && pair->fields[i] != NO_FIELD; i++) {
        buffer_puts(&fields, i > 0 ? ", " : "");
        clr_append_field_name(&fields, heap_field_name(roots->graph, pair->fields[i]));
    }
    buffer_puts(&fields, pair->fields[MAX_FIELDS] != NO_FIELD ? ", …" : "");
    TRY(buffer_check(&fields));
    struct value cells[] = {
        value_if(!is_root, value_uint(pair->source)),
        value_text(is_root ? roots->groups.items[pair->source - references->type_count - 1].label
                           : NULL),
        value_uint(pair->target),
        value_uint(pair->count),
        value_text(buffer_string(&fields)),
    };
    return table_row(table, cells);
}

struct error *type_references_write(const struct root_set *roots, const struct type_total *types,
                                    size_t count, struct observer *observer, struct table *table)
{
    static const struct column columns[] = {
        {"source", COLUMN_ID}, {"root"}, {"target", COLUMN_ID}, {"count", COLUMN_COUNT}, {"fields"},
    };
    static const struct table_spec spec = {"references", "pairs", TABLE_COLUMNS(columns)};
    CLEANUP(references_deinit) struct references references = {roots, (uint32_t)count};
    size_t all = heap_type_count(roots->graph);

    TRY_ALLOC(references.places = large_array(all + 1, sizeof(*references.places)));
    for (size_t type = 0; type < all; type++)
        references.places[type] = references.type_count;
    for (uint32_t place = 0; place < count; place++)
        references.places[types[place].type] = place;
    TRY(add_objects(&references));
    TRY(add_roots(&references));
    vec_sort(&references.pairs, most_first);
    if (references.pairs.count > MAX_PAIRS)
        notify(observer, NOTICE_INFO,
               "Of %s pairs of types that refer to each other, the page has the %s most frequent.",
               human_count(references.pairs.count).text, human_count(MAX_PAIRS).text);

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < MIN(references.pairs.count, MAX_PAIRS); i++)
        TRY(add_row(&references, &references.pairs.items[i], table));
    return table_end(table);
}
