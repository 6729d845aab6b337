#include "analysis/heap/field_names.h"

/* A young collection may have walked the heap first. The last walk is the one that counts. */
static struct error *on_numbers(void *context, const struct event *event,
                                const struct value *values)
{
    struct field_names *fields = context;
    struct cursor payload = event_payload(event);
    uint32_t index = cursor_u32(&payload);
    uint16_t size = cursor_u16(&payload);
    const uint8_t *bytes = cursor_take(&payload, size);

    (void)values;
    if (index == 0) {
        buffer_clear(&fields->numbers);
        fields->next_index = fields->has_gap = 0;
    }
    fields->has_gap |= index != fields->next_index++ || payload.overrun;
    if (!fields->has_gap)
        buffer_append(&fields->numbers, bytes, size);
    return buffer_check(&fields->numbers);
}

static struct error *on_name(void *context, const struct event *event, const struct value *values)
{
    struct field_names *fields = context;
    uint32_t id;

    (void)event;
    TRY(intern_string(&fields->names, value_as_text(&values[1]), &id));
    return map_put(&fields->name_ids, values[0].uint, id);
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, "ReferenceFields", on_numbers},
    {OWN_PROVIDER, "FieldNamed", on_name, {"Field", "Name"}},
    {0},
};

struct error *field_names_subscribe(struct field_names *fields, struct dispatcher *dispatcher)
{
    return dispatcher_subscribe(dispatcher, subscriptions, fields);
}

void field_names_deinit(struct field_names *fields)
{
    buffer_deinit(&fields->numbers);
    interner_deinit(&fields->names);
    map_deinit(&fields->name_ids);
}

static size_t skip_object(struct cursor *numbers)
{
    size_t count = 0;

    while (cursor_varuint(numbers) != 0)
        count++;
    return count;
}

void field_names_assign(const struct field_names *fields, const struct shortest_paths *paths,
                        uint32_t *numbers)
{
    const struct heap_graph *graph = paths->roots->graph;
    struct cursor all = cursor_over(fields->numbers.data, fields->numbers.size);

    /* In a walk with gaps, objects are not where their numbers are. */
    if (graph->why_incomplete)
        return;
    for (uint32_t object = 0; object < heap_object_count(graph) && cursor_left(&all); object++) {
        struct cursor own = all;
        size_t count = skip_object(&all);
        struct heap_references references = heap_object_references(graph, object);
        if (!numbers[object] || count > references.count)
            continue;
        for (size_t i = 0; i < count; i++) {
            uint32_t number = (uint32_t)cursor_varuint(&own);
            uint32_t held = references.objects[i];
            if (numbers[held] == UNKNOWN_FIELD && shortest_path_holder(paths, held) == object)
                numbers[held] = number ?: UNKNOWN_FIELD;
        }
    }
}

const char *field_name(const struct field_names *fields, uint32_t number)
{
    const uint64_t *id = map_find(&fields->name_ids, number);

    return id ? interner_get(&fields->names, (uint32_t)*id) : "";
}
