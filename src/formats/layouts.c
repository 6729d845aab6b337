#include "formats/layouts.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"

struct error *name_if_nameless(struct arena *arena, struct event_type *type)
{
    if (!type->name || !*type->name)
        TRY_ALLOC(type->name = arena_printf(arena, NAMELESS_EVENT "(%" PRIu32 ")", type->id));
    return NULL;
}

struct error *keep_name_bytes(struct arena *arena, const void *text, size_t size, const char **name)
{
    TRY(check_limit(MAX_NAME_SIZE, size));
    TRY_ALLOC(*name = arena_copy(arena, text, size));
    return NULL;
}

struct error *keep_name(struct arena *arena, const char *text, const char **name)
{
    return keep_name_bytes(arena, text, strlen(text), name);
}

struct error *field_list_extend(field_list *fields)
{
    TRY(check_limit(MAX_MEMBERS, fields->count + 1));
    return vec_push(fields, (struct field){0});
}

struct error *field_list_keep(const field_list *fields, struct arena *arena, struct layout *layout)
{
    TRY_ALLOC(layout->fields =
                  arena_copy(arena, fields->items, fields->count * sizeof(*fields->items)));
    layout->count = fields->count;
    return NULL;
}

struct error *field_make_array(struct field *field, enum field_repeat repeat, uint32_t count,
                               struct arena *arena)
{
    struct field *element;

    /* The elements of an array of arrays are structs of one nameless member. */
    if (field->repeat != REPEAT_ONCE) {
        TRY_ALLOC(element = arena_copy(arena, field, sizeof(*field)));
        element->name = "";
        *field = (struct field){field->name, FIELD_STRUCT, .members = {element, 1}};
    }
    field->repeat = repeat;
    field->count = count;
    return NULL;
}

struct error *new_enumerators(struct arena *arena, size_t count, struct enumerator **items)
{
    TRY(check_limit(MAX_ENUMERATORS, count));
    TRY_ALLOC(*items = arena_array(arena, count, sizeof(**items)));
    return NULL;
}
