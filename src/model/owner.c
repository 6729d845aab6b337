#include "model/owner.h"

const char *owner_name(enum owner owner)
{
    static const char *const names[OWNER_COUNT] = {"unknown", "runtime", "package", "user"};

    return names[owner];
}

void owner_table_deinit(struct owner_table *table)
{
    interner_deinit(&table->names);
    vec_deinit(&table->owners);
}

struct error *owner_table_add(struct owner_table *table, const char *name, enum owner owner)
{
    uint32_t number;

    if (owner == OWNER_UNKNOWN)
        return NULL;
    TRY(intern_string(&table->names, name, &number));
    return number == table->owners.count ? vec_push(&table->owners, owner) : NULL;
}

enum owner owner_table_find(const struct owner_table *table, const char *name)
{
    uint32_t number;

    return interner_find(&table->names, name, strlen(name), &number) && number < table->owners.count
               ? table->owners.items[number]
               : OWNER_UNKNOWN;
}
