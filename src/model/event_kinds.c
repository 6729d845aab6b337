#include "model/event_kinds.h"

void event_kinds_deinit(struct event_kinds *kinds)
{
    interner_deinit(&kinds->names);
    vec_deinit(&kinds->by_type);
}

struct error *event_kinds_learn(struct event_kinds *kinds, const struct event_type *type)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    uint32_t kind;

    buffer_append(&key, type->provider, strlen(type->provider) + 1);
    buffer_puts(&key, type->name);
    TRY(buffer_check(&key));
    TRY(intern(&kinds->names, key.data, key.size, &kind));
    TRY(vec_extend_to(&kinds->by_type, (size_t)type->index + 1));
    kinds->by_type.items[type->index] = kind + 1;
    return NULL;
}
