/*
 * Typed access to what objects hold. Whatever is null, missing or damaged gives a place that is
 * nowhere, and all that is asked of such a place gives another, or 0. So a caller follows a whole
 * chain of fields, and checks once with object_reader_check() for a failure of the snapshot itself.
 */
#pragma once

#include "snapshot/types.h"
#include "snapshot/window.h"

enum {
    READER_PAGES = 64
};

/* Set `snapshot`, and leave the rest zero. */
struct object_reader {
    struct snapshot *snapshot;
    struct window pages[READER_PAGES];
    struct error *error;
};

void object_reader_deinit(struct object_reader *reader);

static inline MUST_USE struct error *object_reader_check(struct object_reader *reader)
{
    return TAKE(reader->error);
}

/* Where a value lies: a field, an element, a static or the inside of a box. Zero is nowhere. */
struct place {
    uint64_t address;
    enum element_type element_type;
    uint64_t type; /* a method table, or 0 */
};

/* An object on the heap. It has no type if the reference was null, or led to no object. */
struct object {
    uint64_t address;
    const struct snapshot_type *type;
    uint32_t length; /* of an array or string */
};

bool read_bytes(struct object_reader *reader, uint64_t address, void *into, size_t size);

/* NULL for what is no type. */
const struct snapshot_type *read_type(struct object_reader *reader, uint64_t address);

struct object object_at(struct object_reader *reader, uint64_t address);

/* The object that the place refers to. */
struct object read_object(struct object_reader *reader, struct place place);

/* 0 for a struct. */
size_t element_type_size(enum element_type element_type);

/* The bits of a number, enum or reference; a signed one has its sign extended. */
uint64_t read_number(struct object_reader *reader, struct place place);

static inline struct place place_of_field(uint64_t start, const struct snapshot_field *field)
{
    return (struct place){start + field->place, field->element_type, field->type};
}

struct place object_field(struct object object, const char *name);
struct place object_element(struct object_reader *reader, struct object array, uint64_t index);

/* The field of the struct that is in the place, or of the object that the place refers to. */
struct place place_field(struct object_reader *reader, struct place place, const char *name);

/* Appends at most so many UTF-16 units of a string as UTF-8, and then "…" if it has more. */
void append_string(struct object_reader *reader, struct object string, size_t most,
                   struct buffer *out);
