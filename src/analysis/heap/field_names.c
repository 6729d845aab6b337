#include "analysis/heap/field_names.h"

#include "model/heap_assembly.h"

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
    if (fields->is_closed)
        return NULL;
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
    /* A later recording numbers the fields afresh, and may do so before its walk. */
    if (fields->is_closed || map_find(&fields->name_ids, values[0].uint))
        return NULL;
    TRY(intern_string(&fields->names, "", &id));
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
    pin_set(&fields->pin);
    return dispatcher_subscribe(dispatcher, subscriptions, fields);
}

void field_names_deinit(struct field_names *fields)
{
    pin_check(&fields->pin);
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

struct error *field_names_assign(const struct field_names *fields, struct heap_graph *graph)
{
    struct cursor all = cursor_over(fields->numbers.data, fields->numbers.size);
    uint32_t field;

    /* In a walk with gaps, objects are not where their numbers are. */
    if (graph->why_incomplete || cursor_left(&all) == 0)
        return NULL;
    /* In their order, and from "" on, so that the graph numbers the names as they are here. */
    for (uint32_t id = 0; id < interner_count(&fields->names); id++)
        TRY(heap_intern_field(graph, interner_get(&fields->names, id), &field));
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        struct cursor own = all;
        size_t named = skip_object(&all);
        size_t count = heap_object_references(graph, object).count;
        for (size_t i = 0; i < count; i++) {
            uint64_t id = i < named && named <= count
                              ? map_get(&fields->name_ids, cursor_varuint(&own), NO_FIELD)
                              : NO_FIELD;
            TRY(packed_push(&graph->reference_fields, id));
        }
    }
    return NULL;
}
