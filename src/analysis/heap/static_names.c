#include "analysis/heap/static_names.h"

#include "base/match.h"
#include "clr/names.h"

#define AMBIGUOUS UINT32_MAX

static struct error *on_name(void *context, const struct event *event, const struct value *values)
{
    CLEANUP(buffer_deinit) struct buffer class = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct static_names *statics = context;
    const char *given = value_as_text(&values[1]);
    const char *dot = strrchr(given, '.');
    uint32_t id, field;

    (void)event;
    if (!dot)
        return NULL;
    buffer_append(&class, given, (size_t)(dot - given));
    clr_append_type_name(&name, buffer_string(&class));
    buffer_puts(&name, dot);
    TRY(buffer_check(&class) ?: buffer_check(&name));
    TRY(intern_string(&statics->names, buffer_string(&name), &id));
    if (values[0].uint)
        return map_put(&statics->by_slot, values[0].uint, id);

    TRY(intern_string(&statics->fields, dot + 1, &field));
    if (field == statics->by_field.count)
        return vec_push(&statics->by_field, id);
    if (statics->by_field.items[field] != id)
        statics->by_field.items[field] = AMBIGUOUS;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, "StaticNamed", on_name, {"GCRootID", "Name"}},
    {0},
};

struct error *static_names_subscribe(struct static_names *statics, struct dispatcher *dispatcher)
{
    pin_set(&statics->pin);
    return dispatcher_subscribe(dispatcher, subscriptions, statics);
}

void static_names_deinit(struct static_names *statics)
{
    pin_check(&statics->pin);
    interner_deinit(&statics->names);
    map_deinit(&statics->by_slot);
    interner_deinit(&statics->fields);
    vec_deinit(&statics->by_field);
}

const char *static_names_find(const struct static_names *statics, uint64_t slot, const char *field)
{
    const uint64_t *id = map_find(&statics->by_slot, slot);
    uint32_t known;

    if (id && ends_with(interner_get(&statics->names, (uint32_t)*id), field))
        return interner_get(&statics->names, (uint32_t)*id);
    if (interner_find(&statics->fields, field, strlen(field), &known) &&
        statics->by_field.items[known] != AMBIGUOUS)
        return interner_get(&statics->names, statics->by_field.items[known]);
    return field;
}
