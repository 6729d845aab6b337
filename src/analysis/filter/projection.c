#include "analysis/filter/projection.h"

#include <assert.h>

#include "analysis/filter/spelling.h"
#include "base/match.h"

struct projection_plan {
    const struct event_type *type; /* NULL until an event of it comes */
    size_t first_probe;            /* one for each name */
    size_t fields_needed;
    bool is_relevant;
};

void projection_deinit(struct projection *projection)
{
    vec_deinit(&projection->names);
    vec_deinit(&projection->plans);
    vec_deinit(&projection->probes);
    payload_decoder_deinit(&projection->decoder);
    arena_deinit(&projection->strings);
}

struct error *projection_add(struct projection *projection, const char *list)
{
    char *rest;

    assert(projection->plans.count == 0);
    TRY_ALLOC(rest = arena_string(&projection->strings, list));
    while (rest) {
        struct projected name = {.comparison = {{trim(strsep(&rest, ","))}, {""}}};
        if (!*name.comparison.name.text)
            return error_usage("a name is missing in '%s'", list);
        name.is_column =
            probe_bind(&name.comparison, &(struct event_type){0}).subject >= SUBJECT_TIME;
        projection->field_count += !name.is_column;
        TRY(vec_push(&projection->names, name));
    }
    return NULL;
}

static struct error *make_plan(struct projection *projection, const struct event_type *type,
                               struct projection_plan *plan)
{
    *plan = (struct projection_plan){type, projection->probes.count,
                                     .is_relevant = projection->field_count == 0};
    vec_for_each (name, &projection->names) {
        struct probe probe = probe_bind(&name->comparison, type);
        plan->fields_needed = MAX(plan->fields_needed, probe_fields_needed(&probe));
        name->was_found |= probe.subject != SUBJECT_ABSENT;
        plan->is_relevant |= !name->is_column && probe.subject != SUBJECT_ABSENT;
        TRY(vec_push(&projection->probes, probe));
    }
    return NULL;
}

/* Follows the probe's path from `step` on, through every item of each array on the way. */
static struct error *follow(struct arena *arena, const struct probe *probe, size_t step,
                            const struct value *from, struct value *to)
{
    struct value *items;

    *to = value_if(step >= probe->depth, *from);
    if (step >= probe->depth)
        return NULL;
    if (from->kind == VALUE_RECORD && probe->path[step] < from->count)
        return follow(arena, probe, step + 1, &from->items[probe->path[step]], to);
    if (from->kind != VALUE_LIST)
        return NULL;
    TRY_ALLOC(items = arena_array(arena, (size_t)from->count + 1, sizeof(*items)));
    for (size_t i = 0; i < from->count; i++)
        TRY(follow(arena, probe, step, &from->items[i], &items[i]));
    *to = value_list(items, from->count);
    return NULL;
}

struct error *project(struct projection *projection, const struct event *event, bool *is_relevant)
{
    struct payload_decoder *decoder = &projection->decoder;
    struct value record = value_null();

    TRY(vec_extend_to(&projection->plans, (size_t)event->type->index + 1));
    struct projection_plan *plan = &projection->plans.items[event->type->index];
    if (UNLIKELY(!plan->type))
        TRY(make_plan(projection, event->type, plan));
    if (!(*is_relevant = plan->is_relevant))
        return NULL;

    TRY(decode_needed_fields(decoder, event, plan->fields_needed, &record));
    for (size_t i = 0; i < projection->names.count; i++) {
        const struct probe *probe = &projection->probes.items[plan->first_probe + i];
        struct value *value = &projection->names.items[i].value;
        const struct value *field;
        if (probe->subject >= SUBJECT_TIME)
            *value =
                probe_column(probe, projection->catalog, event, &projection->names.items[i].text);
        else if (probe->subject != SUBJECT_ABSENT && (field = probe_outer_field(probe, &record)))
            TRY(follow(&decoder->arena, probe, 1, field, value));
        else
            *value = value_null();
    }
    return NULL;
}

struct error *projection_review(const struct projection *projection, struct observer *observer)
{
    CLEANUP(vocabulary_deinit) struct vocabulary vocabulary = {0};

    vec_for_each (plan, &projection->plans) {
        if (plan->type)
            TRY(vec_push(&vocabulary.types, *plan->type));
    }
    if (vocabulary.types.count == 0)
        return NULL;
    TRY(vocabulary_add_runtime(&vocabulary));
    vec_for_each (name, &projection->names) {
        if (name->was_found)
            continue;
        TRY(check_comparison(&vocabulary, &name->comparison));
        notify(observer, NOTICE_WARNING, "none of the events picked has the field '%s'",
               name->comparison.name.text);
    }
    return NULL;
}
