#include "snapshot/types.h"

#include <inttypes.h>

#include "base/limits.h"
#include "clr/names.h"

enum {
    DEEPEST_INHERITANCE = 256,
    DEEPEST_STRUCT = 16,
};

struct description {
    struct snapshot *snapshot;
    struct snapshot_type *type;
    uint64_t parent;
    uint64_t slots_end;
    bool is_impossible;
    struct buffer text;
};

static void description_deinit(struct description *description)
{
    buffer_deinit(&description->text);
}

void snapshot_type_deinit(struct snapshot_type *type)
{
    vec_deinit(&type->slots);
    vec_deinit(&type->fields);
    vec_deinit(&type->constants);
}

static struct error *take_type(struct description *description, const struct dac_type *facts,
                               const char *name)
{
    struct snapshot_type *type = description->type;

    description->parent = facts->parent;
    type->element = facts->element;
    type->loader = facts->loader;
    type->base_size = facts->base_size;
    type->element_size = facts->element_size;
    type->is_struct = facts->is_struct;
    if (*name)
        clr_append_type_name(&description->text, name);
    else
        buffer_printf(&description->text, "Type(0x%" PRIx64 ")", type->address);
    return arena_take_text(&description->snapshot->arena, &description->text, &type->name);
}

static struct error *take_slots(struct description *description, uint64_t offset, uint64_t count)
{
    struct snapshot_type *type = description->type;

    if (offset > UINT32_MAX || count > UINT32_MAX) {
        description->is_impossible = true;
        return NULL;
    }
    description->slots_end = MAX(description->slots_end, offset + count * sizeof(uint64_t));
    return vec_push(&type->slots, (struct snapshot_slots){(uint32_t)offset, (uint32_t)count});
}

static struct error *on_type(void *context, const struct dac_record *record, const char *text)
{
    struct description *description = context;
    struct snapshot_type *type = description->type;
    struct arena *arena = &description->snapshot->arena;
    const char *name;

    switch (record->kind) {
    case DAC_TYPE:
        return take_type(description, &record->type, text);
    case DAC_MODULE:
        TRY(check_limit(MAX_PATH_SIZE, strlen(text)));
        TRY_ALLOC(type->module = arena_string(arena, text));
        return NULL;
    case DAC_SLOTS:
        return take_slots(description, record->slots.offset, record->slots.count);
    case DAC_FIELD:
        clr_append_field_name(&description->text, *text ? text : "?");
        TRY(arena_take_text(arena, &description->text, &name));
        return vec_push(&type->fields,
                        (struct snapshot_field){name, record->field.place, record->field.type,
                                                record->field.element_type});
    case DAC_CONSTANT:
        type->is_flags = record->constant.is_flag;
        TRY_ALLOC(name = arena_string(arena, text));
        return vec_push(&type->constants, (struct snapshot_constant){name, record->constant.bits});
    default:
        return NULL;
    }
}

/* A string's base size is the one that is below the smallest, since it has a NUL's room in it. */
static bool is_possible(const struct description *description)
{
    const struct snapshot_type *type = description->type;

    return type->name && !description->is_impossible &&
           (type->element_size || type->base_size % sizeof(uint64_t) == 0) &&
           type->base_size > SMALLEST_OBJECT - sizeof(uint64_t) &&
           description->slots_end <= (type->element_size ?: type->base_size - OBJECT_HEADER);
}

static struct error *find_type(struct snapshot *snapshot, uint64_t address, unsigned depth,
                               const struct snapshot_type **found)
{
    CLEANUP(description_deinit) struct description description = {snapshot};
    const uint64_t *known = map_find(&snapshot->type_numbers, address);
    struct snapshot_type *type;

    *found = known && *known ? snapshot->types.items[*known - 1] : NULL;
    if (known || !address || depth > DEEPEST_INHERITANCE)
        return NULL;
    TRY_ALLOC(description.type = type = arena_new(&snapshot->arena, struct snapshot_type));
    *type = (struct snapshot_type){address, .module = ""};
    TRY(vec_push(&snapshot->types, type));

    /* It is unknown until its parents are known, so that none is its own. */
    size_t number = snapshot->types.count;
    TRY(map_put(&snapshot->type_numbers, address, 0));
    TRY(snapshot_ask(snapshot, (struct dac_question){ASK_TYPE, address}, on_type, &description));
    if (!is_possible(&description))
        return NULL;
    TRY(find_type(snapshot, description.parent, depth + 1, &type->parent));
    *found = type;
    return map_put(&snapshot->type_numbers, address, number);
}

struct error *snapshot_find_type(struct snapshot *snapshot, uint64_t address,
                                 const struct snapshot_type **type)
{
    return find_type(snapshot, address, 0, type);
}

const struct snapshot_field *snapshot_type_field(const struct snapshot_type *type, const char *name)
{
    for (; type; type = type->parent) {
        vec_for_each (field, &type->fields) {
            if (strcmp(field->name, name) == 0)
                return field;
        }
    }
    return NULL;
}

/* The last that starts at or before the place, of those that can hold a reference. */
static const struct snapshot_field *field_around(const struct snapshot_type *type, uint64_t place)
{
    const struct snapshot_field *last = NULL;

    for (; type; type = type->parent) {
        vec_for_each (field, &type->fields) {
            if ((field->element_type == ELEMENT_CLASS || field->element_type == ELEMENT_STRUCT) &&
                field->place <= place && (!last || field->place > last->place))
                last = field;
        }
    }
    return last;
}

struct error *snapshot_name_slot(struct snapshot *snapshot, const struct snapshot_type *type,
                                 uint32_t offset, struct buffer *name)
{
    uint64_t place = type->element_size ? offset : offset - OBJECT_FIELDS;

    if (type->element_size) {
        TRY(snapshot_find_type(snapshot, type->element, &type));
        type = type && type->is_struct ? type : NULL;
    }
    for (unsigned depth = 0; depth < DEEPEST_STRUCT; depth++) {
        const struct snapshot_field *field = field_around(type, place);
        if (!field)
            break;
        buffer_printf(name, "%s%s", depth > 0 ? "." : "", field->name);
        place -= field->place;
        TRY(snapshot_find_type(snapshot, field->element_type == ELEMENT_STRUCT ? field->type : 0,
                               &type));
    }
    return buffer_check(name);
}

struct static_search {
    static_visitor *visit;
    void *context;
    struct buffer name;
    size_t class_size;
    uint64_t loader;
};

static struct error *on_static(void *context, const struct dac_record *record, const char *text)
{
    struct static_search *search = context;
    const struct dac_field *field = &record->field;

    if (record->kind == DAC_CLASS) {
        buffer_clear(&search->name);
        clr_append_type_name(&search->name, text);
        buffer_puts(&search->name, *text ? "." : "");
        search->class_size = search->name.size;
        search->loader = record->type.loader;
    }
    if (record->kind != DAC_STATIC)
        return NULL;
    search->name.size = search->class_size;
    clr_append_field_name(&search->name, text);
    TRY(buffer_check(&search->name));
    struct snapshot_static found = {
        {buffer_string(&search->name), field->place, field->type, field->element_type},
        field->tid,
        search->loader};
    return search->visit(search->context, &found);
}

struct error *snapshot_visit_statics(struct snapshot *snapshot, static_visitor *visit,
                                     void *context)
{
    struct static_search search = {visit, context};
    struct error *error =
        snapshot_ask(snapshot, (struct dac_question){ASK_STATICS}, on_static, &search);

    buffer_deinit(&search.name);
    return error;
}
