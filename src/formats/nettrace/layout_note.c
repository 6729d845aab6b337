#include "formats/nettrace/layout_note.h"

#include "formats/layouts.h"

/* No field or enumerator takes fewer bytes, which bounds their counts. */
enum {
    MIN_ITEM_SIZE = 4
};

static uint64_t number_up_to(struct cursor *note, uint64_t limit)
{
    bool is_there = cursor_left(note) > 0;
    uint64_t number = text_number(note);

    if (is_there && number <= limit)
        return number;
    cursor_fail(note);
    return 0;
}

static struct error *parse_name(struct cursor *note, struct arena *arena, const char **name)
{
    struct cursor text = cursor_slice(note, text_number(note));

    return keep_name_bytes(arena, text.at, cursor_left(&text), name);
}

static struct error *parse_enumeration(struct cursor *note, struct arena *arena,
                                       struct field *field)
{
    size_t count = number_up_to(note, cursor_left(note) / MIN_ITEM_SIZE);
    bool is_flags = number_up_to(note, 1);
    struct enumerator *items;

    if (count == 0)
        return NULL;
    TRY(new_enumerators(arena, count, &items));
    for (size_t i = 0; i < count; i++) {
        items[i].value = number_up_to(note, UINT64_MAX);
        TRY(parse_name(note, arena, &items[i].name));
    }
    struct enumeration enumeration = {items, count, is_flags};
    TRY_ALLOC(field->enumeration = arena_copy(arena, &enumeration, sizeof(enumeration)));
    return NULL;
}

static struct error *parse_layout(struct cursor *note, struct arena *arena, unsigned depth,
                                  struct layout *layout)
{
    size_t count =
        number_up_to(note, depth < MAX_LAYOUT_DEPTH ? cursor_left(note) / MIN_ITEM_SIZE : 0);
    CLEANUP(vec_deinit) field_list fields = {0};

    while (fields.count < count && !note->overrun) {
        TRY(field_list_extend(&fields));
        struct field *field = vec_last(&fields);
        TRY(parse_name(note, arena, &field->name));
        field->type = (enum field_type)number_up_to(note, LAST_FIELD_TYPE);
        field->repeat = (enum field_repeat)number_up_to(note, REPEAT_TO_END);
        field->count = (uint32_t)number_up_to(note, UINT32_MAX);
        field->is_hex = number_up_to(note, 1);
        field->is_aligned = number_up_to(note, 1);
        TRY(parse_enumeration(note, arena, field));
        TRY(parse_layout(note, arena, depth + 1, &field->members));
    }
    return count > 0 ? field_list_keep(&fields, arena, layout) : NULL;
}

struct error *layout_note_parse(struct cursor note, struct arena *arena, struct event_type *type)
{
    struct event_type noted = *type;
    enum note_fit fit = (enum note_fit)number_up_to(&note, FIT_LOOSE_END);

    noted.is_built_in = fit == FIT_BUILT_IN;
    noted.has_loose_end = fit == FIT_LOOSE_END;
    noted.has_doubtful_bools = number_up_to(&note, 1);
    noted.layout = (struct layout){0};
    TRY(parse_layout(&note, arena, 0, &noted.layout));
    if (!note.overrun && cursor_left(&note) == 0)
        *type = noted;
    return NULL;
}
