#include "capture/record/naming.h"

#include "clr/describe.h"

enum runtime_event_id {
    METHOD_LOAD = 143,
    METHOD_UNLOAD = 144,
    MODULE_LOAD = 152,
    MODULE_UNLOAD = 153,
    ENTRY_POINT = 159,
};

enum rundown_event_id {
    METHOD_AT_START = 143,
    METHOD_AT_END = 144,
    OFFSETS_AT_START = 149,
    OFFSETS_AT_END = 150,
    MODULE_AT_START = 153,
    MODULE_AT_END = 154,
};

static const struct naming_event naming_events[] = {
    {CLR_RUNTIME, MODULE_LOAD, NAMES_MODULE},
    {CLR_RUNTIME, MODULE_UNLOAD, NAMES_MODULE, .is_farewell = true},
    {CLR_RUNTIME, METHOD_LOAD, NAMES_METHOD},
    {CLR_RUNTIME, METHOD_UNLOAD, NAMES_METHOD, .is_farewell = true},
    {CLR_RUNTIME, ENTRY_POINT, NAMES_ENTRY_POINT},
    {CLR_RUNDOWN, MODULE_AT_START, NAMES_MODULE},
    {CLR_RUNDOWN, MODULE_AT_END, NAMES_MODULE, .is_farewell = true},
    {CLR_RUNDOWN, METHOD_AT_START, NAMES_METHOD},
    {CLR_RUNDOWN, METHOD_AT_END, NAMES_METHOD, .is_farewell = true},
};

const struct naming_event *naming_event_of(const struct event_type *type)
{
    /* A ring asks this of every event. */
    if (LIKELY(type->id < METHOD_LOAD))
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(naming_events); i++) {
        if (naming_events[i].id == type->id &&
            strcmp(naming_events[i].provider, type->provider) == 0)
            return &naming_events[i];
    }
    return NULL;
}

bool naming_is_offset_map(const struct event_type *type)
{
    return (type->id == OFFSETS_AT_END || type->id == OFFSETS_AT_START) &&
           strcmp(type->provider, CLR_RUNDOWN) == 0;
}

struct error *opening_types_convert(struct opening_types *types, const struct event_type **type)
{
    static const uint32_t ids[] = {
        [NAMES_MODULE] = MODULE_AT_START, [NAMES_METHOD] = METHOD_AT_START};
    const struct naming_event *naming = naming_event_of(*type);

    if (naming && naming->subject == NAMES_ENTRY_POINT)
        return NULL;
    TRY(vec_extend_to(&types->by_index, (size_t)(*type)->index + 1));
    const struct event_type **known = &types->by_index.items[(*type)->index];
    if (!*known) {
        struct event_type opening = {
            .provider = CLR_RUNDOWN,
            .id = naming ? ids[naming->subject] : OFFSETS_AT_START,
            .version = (*type)->version,
        };
        clr_describe(&opening);
        TRY(catalog_add_type(types->catalog, &opening, known));
    }
    *type = *known;
    return NULL;
}

void opening_types_deinit(struct opening_types *types)
{
    vec_deinit(&types->by_index);
}
