/* The few shapes that the manual is made of. Each takes plain text, and escapes it. */
#pragma once

#include "base/buffer.h"

enum heading_level {
    HEADING_SECTION,
    HEADING_SUBSECTION
};

struct markup {
    void (*title)(struct buffer *out, const char *purpose);
    void (*heading)(struct buffer *out, enum heading_level level, const char *text);
    void (*paragraph)(struct buffer *out, const char *text);
    void (*code)(struct buffer *out, const char *lines);

    /* A list's head, with a word for each of its columns, comes before its items. */
    void (*list)(struct buffer *out, const char *terms, const char *meanings);
    void (*item)(struct buffer *out, const char *term, const char *meaning);
    void (*linked_item)(struct buffer *out, const char *heading, const char *meaning);

    /* A sentence that ends with the names of other headings. */
    void (*links)(struct buffer *out, const char *opening, const char *const *headings,
                  size_t count);
};

extern const struct markup roff_markup, markdown_markup;

/* What comes before an item of "a, b and c". */
static inline const char *list_joint(size_t index, size_t count)
{
    return index == 0 ? " " : index + 1 < count ? ", " : " and ";
}
