#include "snapshot/values.h"

#include <inttypes.h>

#include "base/match.h"
#include "base/units.h"
#include "snapshot/collections.h"
#include "snapshot/scalars.h"

enum {
    LONGEST_INNER_STRING = 1000,
    LONGEST_STRING = 1 << 20,
    MOST_VALUES = 1 << 18, /* in all; after them nothing more is opened */
    DEEPEST_NESTING = 4 * DEEPEST_VALUE,
};

typedef VEC(struct value) value_vec;

struct builder {
    struct object_reader *reader;
    struct value_limits limits;
    struct arena *arena;
    struct buffer text;
    uint64_t open_objects[DEEPEST_VALUE];
    size_t depth;
    size_t nesting; /* of objects and structs */
    size_t value_count;
};

static void builder_deinit(struct builder *builder)
{
    buffer_deinit(&builder->text);
}

static struct error *build_value(struct builder *builder, struct place place, struct value *value);

static struct error *take_text(struct builder *builder, enum value_kind kind, struct value *value)
{
    *value = (struct value){kind, (uint32_t)builder->text.size};
    return arena_take_text(builder->arena, &builder->text, &value->text);
}

static struct error *take_items(struct builder *builder, enum value_kind kind,
                                const value_vec *items, struct value *value)
{
    *value = (struct value){kind, (uint32_t)items->count};
    TRY_ALLOC(value->items = arena_copy(builder->arena, items->items ?: (void *)"",
                                        items->count * sizeof(*items->items)));
    return NULL;
}

static struct error *add_member(value_vec *members, const char *name, struct value value)
{
    value.name = name;
    return vec_push(members, value);
}

static struct error *add_place(struct builder *builder, value_vec *members, const char *name,
                               struct place place)
{
    struct value value;

    TRY(build_value(builder, place, &value));
    return add_member(members, name, value);
}

/* A parent's come first. One that a later field hides has its class before its name. */
static struct error *add_fields(struct builder *builder, value_vec *members,
                                const struct snapshot_type *whole, const struct snapshot_type *type,
                                uint64_t start)
{
    if (type->parent)
        TRY(add_fields(builder, members, whole, type->parent, start));
    vec_for_each (field, &type->fields) {
        const char *name = field->name;
        if (type != whole && snapshot_type_field(whole, name) != field)
            TRY_ALLOC(name = arena_printf(builder->arena, "%s.%s", type->name, name));
        TRY(add_place(builder, members, name, place_of_field(start, field)));
    }
    return NULL;
}

struct item_list {
    struct builder *builder;
    value_vec items;
    struct error *error;
};

static void item_list_deinit(struct item_list *list)
{
    vec_deinit(&list->items);
}

static struct error *add_entry(struct item_list *list, struct entry entry)
{
    CLEANUP(vec_deinit) value_vec pair = {0};
    struct value record;

    if (!entry.key.address)
        return add_place(list->builder, &list->items, NULL, entry.value);
    TRY(add_place(list->builder, &pair, "key", entry.key));
    TRY(add_place(list->builder, &pair, "value", entry.value));
    TRY(take_items(list->builder, VALUE_RECORD, &pair, &record));
    return vec_push(&list->items, record);
}

static bool on_entry(void *context, struct entry entry)
{
    struct item_list *list = context;

    list->error = add_entry(list, entry);
    return !list->error && list->items.count < list->builder->limits.items &&
           list->builder->value_count < MOST_VALUES;
}

static struct error *build_items(struct builder *builder, struct object collection,
                                 struct value *value)
{
    CLEANUP(item_list_deinit) struct item_list list = {builder};
    uint64_t count = collection_count(builder->reader, collection);
    struct value rest;

    collection_visit(builder->reader, collection, on_entry, &list);
    TRY(list.error);
    if (count > list.items.count) {
        buffer_printf(&builder->text, "… %s more", human_count(count - list.items.count).text);
        TRY(take_text(builder, VALUE_NAMED, &rest));
        TRY(vec_push(&list.items, rest));
    }
    return take_items(builder, VALUE_LIST, &list.items, value);
}

static bool is_open(const struct builder *builder, uint64_t address)
{
    for (size_t i = 0; i < builder->depth; i++) {
        if (builder->open_objects[i] == address)
            return true;
    }
    return false;
}

static bool is_spent(const struct builder *builder)
{
    return builder->value_count >= MOST_VALUES || builder->nesting >= DEEPEST_NESTING;
}

static struct place inside_box(struct object box)
{
    return (struct place){box.address + OBJECT_FIELDS, ELEMENT_STRUCT, box.type->address};
}

static struct error *build_string(struct builder *builder, struct object string, size_t most,
                                  struct value *value)
{
    append_string(builder->reader, string, most, &builder->text);
    return take_text(builder, VALUE_TEXT, value);
}

static struct error *build_record(struct builder *builder, struct object object,
                                  struct value *value)
{
    CLEANUP(vec_deinit) value_vec members = {0};
    struct value address;

    buffer_printf(&builder->text, "0x%" PRIx64, object.address);
    TRY(take_text(builder, VALUE_NAMED, &address));
    TRY(add_member(&members, TYPE_MEMBER, value_text(object.type->name)));
    TRY(add_member(&members, ADDRESS_MEMBER, address));
    TRY(add_fields(builder, &members, object.type, object.type, object.address + OBJECT_FIELDS));
    return take_items(builder, VALUE_RECORD, &members, value);
}

static struct error *build_object(struct builder *builder, struct object object,
                                  struct value *value)
{
    if (!object.address) {
        *value = value_null();
        return NULL;
    }
    if (object.type && object.type->address == builder->reader->snapshot->string_type)
        return build_string(builder, object, LONGEST_INNER_STRING, value);
    if (object.type && object.type->is_struct && !is_spent(builder))
        return build_value(builder, inside_box(object), value);

    bool is_list = is_collection(builder->reader, object);
    if (object.type && builder->depth < builder->limits.depth &&
        !is_open(builder, object.address) && !is_spent(builder)) {
        builder->open_objects[builder->depth++] = object.address;
        TRY(is_list ? build_items(builder, object, value) : build_record(builder, object, value));
        builder->depth--;
        return NULL;
    }
    buffer_printf(&builder->text, "%s 0x%" PRIx64, object.type ? object.type->name : "(unreadable)",
                  object.address);
    if (is_list)
        buffer_printf(&builder->text, " (%s)",
                      human_count(collection_count(builder->reader, object)).text);
    return take_text(builder, VALUE_NAMED, value);
}

static struct error *build_struct(struct builder *builder, struct place place, struct value *value)
{
    const struct snapshot_type *type = read_type(builder->reader, place.type);
    CLEANUP(vec_deinit) value_vec members = {0};

    if (!type || is_spent(builder)) {
        buffer_puts(&builder->text, "…");
        return take_text(builder, VALUE_NAMED, value);
    }
    if (starts_with(type->name, "System.Nullable<")) {
        bool has_value =
            read_number(builder->reader, place_field(builder->reader, place, "hasValue"));
        return build_value(
            builder, has_value ? place_field(builder->reader, place, "value") : (struct place){0},
            value);
    }
    TRY(add_fields(builder, &members, type, type, place.address));
    return take_items(builder, VALUE_RECORD, &members, value);
}

/* What the memory lacks must not pass for a zero. */
static struct error *build_value(struct builder *builder, struct place place, struct value *value)
{
    struct error *error = NULL;

    *value = value_null();
    builder->value_count++;
    builder->nesting++;
    if (place.address && !read_bytes(builder->reader, place.address, &(char){0}, 1)) {
        buffer_puts(&builder->text, "(unreadable)");
        error = take_text(builder, VALUE_NAMED, value);
    } else if (place.address && read_scalar(builder->reader, place, &builder->text, value)) {
        error = value->kind == VALUE_NAMED ? take_text(builder, VALUE_NAMED, value) : NULL;
    } else if (place.element_type == ELEMENT_STRUCT) {
        error = build_struct(builder, place, value);
    } else {
        error = build_object(builder, read_object(builder->reader, place), value);
    }
    builder->nesting--;
    return error;
}

static struct error *add_own_fields(struct builder *builder, struct object object,
                                    value_vec *members)
{
    const struct snapshot_type *type = object.type;
    struct value value;

    if (type->address == builder->reader->snapshot->string_type) {
        TRY(build_string(builder, object, LONGEST_STRING, &value));
        return add_member(members, "value", value);
    }
    if (type->is_struct) {
        TRY(build_value(builder, inside_box(object), &value));
        return value.kind == VALUE_RECORD ? vec_append(members, value.items, value.count)
                                          : add_member(members, "value", value);
    }
    /* A class that extends a collection has fields that are worth seeing too. */
    bool is_list = is_collection(builder->reader, object);
    if (!is_list || !(type->element_size || starts_with(type->name, "System.Collections.")))
        TRY(add_fields(builder, members, type, type, object.address + OBJECT_FIELDS));
    if (!is_list)
        return NULL;
    TRY(add_member(members, "count", value_uint(collection_count(builder->reader, object))));
    TRY(build_items(builder, object, &value));
    return add_member(members, "items", value);
}

static struct builder builder_for(struct object_reader *reader, struct value_limits limits,
                                  struct arena *arena)
{
    return (struct builder){reader, {MIN(limits.depth, DEEPEST_VALUE), limits.items}, arena};
}

struct error *read_fields(struct object_reader *reader, struct object object,
                          struct value_limits limits, struct arena *arena, struct value *fields)
{
    CLEANUP(builder_deinit) struct builder builder = builder_for(reader, limits, arena);
    CLEANUP(vec_deinit) value_vec members = {0};

    builder.open_objects[builder.depth++] = object.address;
    if (object.type)
        TRY(add_own_fields(&builder, object, &members));
    TRY(take_items(&builder, VALUE_RECORD, &members, fields));
    return object_reader_check(reader);
}

struct error *read_value(struct object_reader *reader, struct place place,
                         struct value_limits limits, struct arena *arena, struct value *value)
{
    CLEANUP(builder_deinit) struct builder builder = builder_for(reader, limits, arena);

    TRY(build_value(&builder, place, value));
    return object_reader_check(reader);
}
