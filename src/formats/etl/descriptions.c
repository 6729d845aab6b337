#include "formats/etl/descriptions.h"

#include <strings.h>

#include "base/limits.h"
#include "base/match.h"

void descriptions_deinit(struct descriptions *descriptions)
{
    interner_deinit(&descriptions->keys);
    vec_deinit(&descriptions->items);
    interner_deinit(&descriptions->providers);
    vec_deinit(&descriptions->provider_names);
}

struct error *descriptions_add(struct descriptions *descriptions, const struct description_key *key,
                               const struct description *description)
{
    uint32_t id;

    TRY(intern(&descriptions->keys, key, sizeof(*key), &id));
    TRY(vec_extend_to(&descriptions->items, (size_t)id + 1));
    descriptions->items.items[id] = *description;
    return NULL;
}

struct error *descriptions_name_provider(struct descriptions *descriptions, const struct guid *guid,
                                         const char *name)
{
    uint32_t id;

    TRY(intern(&descriptions->providers, guid, sizeof(*guid), &id));
    TRY(vec_extend_to(&descriptions->provider_names, (size_t)id + 1));
    descriptions->provider_names.items[id] = name;
    return NULL;
}

const struct description *descriptions_find(const struct descriptions *descriptions,
                                            const struct description_key *key)
{
    uint32_t id;

    return interner_find(&descriptions->keys, key, sizeof(*key), &id)
               ? &descriptions->items.items[id]
               : NULL;
}

const char *descriptions_provider(const struct descriptions *descriptions, const struct guid *guid)
{
    uint32_t id;

    return interner_find(&descriptions->providers, guid, sizeof(*guid), &id)
               ? descriptions->provider_names.items[id]
               : NULL;
}

bool descriptions_find_provider(const struct descriptions *descriptions, const char *name,
                                struct guid *guid)
{
    for (uint32_t id = 0; id < descriptions->provider_names.count; id++) {
        if (strcasecmp(descriptions->provider_names.items[id], name) == 0) {
            *guid = *(const struct guid *)interner_get(&descriptions->providers, id);
            return true;
        }
    }
    return false;
}

struct error *name_by_task(struct arena *arena, const char *task, const char *opcode,
                           const char **name)
{
    *name = NULL;
    opcode += starts_with(opcode, "win:") ? strlen("win:") : 0;
    if (strcmp(opcode, "Info") == 0 || ends_with(task, opcode))
        opcode = "";
    TRY(check_limit(MAX_NAME_SIZE, strlen(task) + strlen(opcode)));
    if (*task || *opcode)
        TRY_ALLOC(*name = arena_printf(arena, "%s%s", task, opcode));
    return NULL;
}
