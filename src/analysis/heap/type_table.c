#include "analysis/heap/type_table.h"

#include <inttypes.h>

#include "analysis/heap/static_roots.h"
#include "base/limits.h"
#include "base/unicode.h"
#include "clr/names.h"
#include "clr/providers.h"

enum {
    TYPE_IS_ARRAY = 0x8,
    DEEPEST_ARRAY = 32,
};

struct key {
    uint64_t process;
    uint64_t id; /* of a type, a slot, or a field's name */
};

void type_table_deinit(struct type_table *table)
{
    vec_deinit(&table->types);
    vec_deinit(&table->statics);
    vec_deinit(&table->slots);
    vec_deinit(&table->generics);
    module_list_deinit(&table->modules);
    interner_deinit(&table->type_keys);
    interner_deinit(&table->static_keys);
    interner_deinit(&table->slot_keys);
    interner_deinit(&table->names);
    map_deinit(&table->declared);
    buffer_deinit(&table->scratch);
}

static struct reported_type *find_type(const struct type_table *table, uint32_t process,
                                       uint64_t id)
{
    struct key key = {process, id};
    uint32_t index;

    return interner_find(&table->type_keys, &key, sizeof(key), &index) ? &table->types.items[index]
                                                                       : NULL;
}

struct reported_static *type_table_static(const struct type_table *table, uint32_t process,
                                          const char *name)
{
    uint32_t index;

    if (!interner_find(&table->names, name, strlen(name), &index))
        return NULL;
    struct key key = {process, index};
    return interner_find(&table->static_keys, &key, sizeof(key), &index)
               ? &table->statics.items[index]
               : NULL;
}

/* A session without the keyword for names reports empty ones, which replace nothing. */
static struct error *learn_type(struct type_table *table, struct reported_type type)
{
    struct key key = {type.process, type.id};
    uint32_t index;

    if (!*type.name)
        return NULL;
    TRY(check_limit(MAX_CODE_NAME_SIZE, strlen(type.name)));
    TRY(intern_text(&table->names, type.name, &type.name));
    TRY(intern(&table->type_keys, &key, sizeof(key), &index));
    TRY(vec_extend_to(&table->types, (size_t)index + 1));
    table->types.items[index] = type;
    return NULL;
}

/* Valid until the next call. */
static const char *take_text(struct type_table *table, struct cursor *payload)
{
    size_t units;
    const uint8_t *text = cursor_utf16(payload, &units);

    buffer_clear(&table->scratch);
    if (!payload->overrun)
        utf8_from_utf16(&table->scratch, text, units);
    return buffer_string(&table->scratch);
}

static struct error *on_types(void *context, const struct event *event, const struct value *fields)
{
    struct type_table *table = context;
    struct cursor payload = event_payload(event);
    uint32_t count = cursor_u32(&payload);

    (void)fields;
    cursor_u16(&payload); /* ClrInstanceID */
    for (; count > 0; count--) {
        struct reported_type type = {event->process, .id = cursor_u64(&payload)};
        type.module_id = cursor_u64(&payload);
        type.token = cursor_u32(&payload);
        uint32_t flags = cursor_u32(&payload);
        cursor_u8(&payload); /* CorElementType */
        type.name = take_text(table, &payload);
        struct cursor parameters = cursor_slice(&payload, cursor_u32(&payload) * sizeof(uint64_t));
        type.element_id = flags & TYPE_IS_ARRAY ? cursor_u64(&parameters) : 0;
        if (payload.overrun)
            break;
        TRY(learn_type(table, type));
    }
    return buffer_check(&table->scratch);
}

static struct error *learn_static(struct type_table *table, uint32_t process,
                                  const struct static_root *root)
{
    uint32_t name, index, slot;

    TRY(intern_string(&table->names, root->field, &name));
    TRY(intern(&table->static_keys, &(struct key){process, name}, sizeof(struct key), &index));
    if (index == table->statics.count)
        TRY(vec_push(&table->statics,
                     (struct reported_static){process, root->id,
                                              .name = interner_get(&table->names, name)}));
    table->statics.items[index].is_shared |= table->statics.items[index].id != root->id;
    TRY(intern(&table->slot_keys, &(struct key){process, root->id}, sizeof(struct key), &slot));
    TRY(vec_extend_to(&table->slots, (size_t)slot + 1));
    table->slots.items[slot] = (struct static_slot){index, root->value_type};
    return NULL;
}

static struct error *on_statics(void *context, const struct event *event,
                                const struct value *fields)
{
    struct type_table *table = context;
    struct static_roots roots = static_roots_in(event);

    (void)fields;
    for (struct static_root root; static_roots_next(&roots, &table->scratch, &root);)
        TRY(learn_static(table, event->process, &root));
    return buffer_check(&table->scratch);
}

static struct error *on_declaration(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct type_table *table = context;
    struct reported_type *type = find_type(table, event->process, fields[0].uint);
    struct reported_static *field =
        type_table_static(table, event->process, value_as_text(&fields[1]));
    const char *declarer;

    TRY(check_limit(MAX_NAME_SIZE, fields[2].count));
    TRY(intern_text(&table->names, value_as_text(&fields[2]), &declarer));
    if (type)
        type->outer = declarer;
    else if (field)
        field->owner = declarer;
    return map_put(&table->declared, event->process, true);
}

struct error *type_table_add_generic(struct type_table *table, struct generic_static field)
{
    TRY(check_limit(MAX_CODE_NAME_SIZE, MAX(strlen(field.name), strlen(field.type))));
    TRY(intern_text(&table->names, field.name, &field.name));
    TRY(intern_text(&table->names, field.type, &field.type));
    return vec_push(&table->generics, field);
}

static struct error *on_generic(void *context, const struct event *event,
                                const struct value *fields)
{
    bool is_own = strcmp(value_as_text(&fields[2]), owner_name(OWNER_USER)) == 0;

    return type_table_add_generic(context, (struct generic_static){event->process, is_own,
                                                                   value_as_text(&fields[0]),
                                                                   value_as_text(&fields[1])});
}

struct error *type_table_subscribe(struct type_table *table, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "BulkType", on_types},
        {CLR_RUNTIME, "GCBulkRootStaticVar", on_statics},
        {OWN_PROVIDER, "Declaration", on_declaration, {"TypeID", "FieldName", "DeclaringType"}},
        {OWN_PROVIDER, "GenericStatic", on_generic, {"Name", "FieldType", "Owner"}},
        {0},
    };

    TRY(module_list_subscribe(&table->modules, dispatcher));
    return dispatcher_subscribe(dispatcher, subscriptions, table);
}

/* An array's name begins with that of its elements. Type arguments come with full names. */
static const char *find_outer(const struct type_table *table, const struct reported_type *type)
{
    for (unsigned depth = 0; type && type->element_id && depth < DEEPEST_ARRAY; depth++)
        type = find_type(table, type->process, type->element_id);
    return type && type->outer ? type->outer : "";
}

const char *type_table_describe(const struct type_table *table, uint32_t process, uint64_t type_id,
                                struct buffer *name)
{
    const struct reported_type *type = find_type(table, process, type_id);
    CLEANUP(buffer_deinit) struct buffer full = {0};

    if (!type) {
        buffer_printf(name, UNNAMED_TYPE_PREFIX "%" PRIx64 ")", type_id);
        return "";
    }
    const char *outer = find_outer(table, type);
    buffer_printf(&full, "%s%s%s", outer, *outer ? "+" : "", type->name);
    clr_append_type_name(name, buffer_string(&full));
    name->failed |= full.failed;
    return module_list_latest(&table->modules, process, type->module_id)->path;
}

void type_table_describe_static(const struct type_table *table, uint32_t process, uint64_t slot,
                                const char *field, struct buffer *name)
{
    const struct reported_static *known = type_table_static(table, process, field);
    const char *owner = known ? known->owner : NULL;
    uint32_t index;

    if (known && !owner &&
        interner_find(&table->slot_keys, &(struct key){process, slot}, sizeof(struct key),
                      &index) &&
        &table->statics.items[table->slots.items[index].name] == known)
        owner = table->slots.items[index].owner;
    clr_append_method_name(name, owner ?: "", field);
}
