#include "analysis/heap/type_table.h"

#include <inttypes.h>

#include "base/unicode.h"
#include "clr/names.h"
#include "clr/providers.h"

struct id_key {
    uint64_t process;
    uint64_t id;
};

struct named_id {
    const char *name;
    uint64_t module_id;
};

void type_table_deinit(struct type_table *table)
{
    interner_deinit(&table->keys);
    vec_deinit(&table->entries);
    arena_deinit(&table->names);
    buffer_deinit(&table->scratch);
}

/* A session without the keyword for names reports empty ones, which replace nothing. */
static struct error *learn(struct type_table *table, struct id_key key, const char *name,
                           uint64_t module_id)
{
    uint32_t index;

    if (!*name)
        return NULL;
    TRY(intern(&table->keys, &key, sizeof(key), &index));
    TRY(vec_extend_to(&table->entries, (size_t)index + 1));

    struct named_id *entry = &table->entries.items[index];
    if (!entry->name || strcmp(entry->name, name) != 0)
        TRY_ALLOC(entry->name = arena_string(&table->names, name));
    entry->module_id = module_id;
    return NULL;
}

static struct error *on_types(void *context, const struct event *event,
                              __attribute__((unused)) const struct value *fields)
{
    struct type_table *table = context;
    struct cursor payload = event_payload(event);
    uint32_t count = cursor_u32(&payload);

    cursor_u16(&payload); /* ClrInstanceID */
    for (; count > 0; count--) {
        struct id_key key = {event->process, cursor_u64(&payload)};
        uint64_t module_id = cursor_u64(&payload);
        size_t units;

        cursor_take(&payload, 4 + 4 + 1); /* TypeNameID, Flags, CorElementType */

        const uint8_t *name = cursor_utf16(&payload, &units);
        cursor_take(&payload, cursor_u32(&payload) * sizeof(uint64_t)); /* TypeParameters */
        if (payload.overrun)
            break;
        buffer_clear(&table->scratch);
        utf8_from_utf16(&table->scratch, name, units);
        TRY(buffer_check(&table->scratch));
        TRY(learn(table, key, buffer_string(&table->scratch), module_id));
    }
    return NULL;
}

static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct id_key key = {event->process, fields[0].uint};

    return learn(context, key, value_as_text(&fields[1]), 0);
}

struct error *type_table_subscribe(struct type_table *table, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "BulkType", on_types},
        {CLR_RUNTIME, "ModuleLoad", on_module, {"ModuleID", "ModuleILPath"}},
        {CLR_RUNTIME "*", "ModuleDC*", on_module, {"ModuleID", "ModuleILPath"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, table);
}

static const struct named_id *find(const struct type_table *table, struct id_key key)
{
    uint32_t index;

    return interner_find(&table->keys, &key, sizeof(key), &index) ? &table->entries.items[index]
                                                                  : NULL;
}

const char *type_table_describe(const struct type_table *table, uint32_t process, uint64_t type_id,
                                struct buffer *name)
{
    const struct named_id *type = find(table, (struct id_key){process, type_id});

    if (!type) {
        buffer_printf(name, UNNAMED_TYPE_PREFIX "%" PRIx64 ")", type_id);
        return "";
    }
    clr_append_type_name(name, type->name);

    const struct named_id *module = find(table, (struct id_key){process, type->module_id});
    return module ? module->name : "";
}
