#include "snapshot/state/reader.h"

enum {
    LONGEST_FIELD = 64,
    LONGEST_STRING = 1000,
};

struct place follow(struct state_reader *reader, struct object object, const char *path)
{
    struct place place = {0};

    for (const char *at = path; *at;) {
        char field[LONGEST_FIELD] = "";
        size_t length = strcspn(at, ".");
        memcpy(field, at, MIN(length, sizeof(field) - 1));
        place =
            at == path ? object_field(object, field) : place_field(&reader->objects, place, field);
        at += length + (at[length] == '.');
    }
    return place;
}

bool object_is(struct object object, const char *type)
{
    const struct snapshot_type *at = object.type;

    while (at && strcmp(at->name, type) != 0)
        at = at->parent;
    return at;
}

struct error *keep_text(struct state_reader *reader, const char **kept)
{
    TRY(buffer_check(&reader->text));
    TRY(intern_text(&reader->state->texts, buffer_string(&reader->text), kept));
    buffer_clear(&reader->text);
    return NULL;
}

struct error *keep_string(struct state_reader *reader, struct object string, const char **kept)
{
    *kept = NULL;
    if (!string.type || string.type->address != reader->objects.snapshot->string_type)
        return NULL;
    append_string(&reader->objects, string, LONGEST_STRING, &reader->text);
    return keep_text(reader, kept);
}
