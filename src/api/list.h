/* Makes the lists that the host frees with clrlens_list_free(). */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/table.h"

/* Zero-initialised, it is empty. */
struct list {
    struct arena arena; /* for the items, and all that they point to */
    VEC(void *) items;
};

void list_deinit(struct list *list);

/* Gives a zeroed item, or NULL without memory. */
void *list_add(struct list *list, size_t item_size);

/* A copy of the text, where NULL counts as "". */
MUST_USE struct error *list_keep_text(struct list *list, const char *text, const char **copy);

/* A copy of a list of texts, as an array that ends with NULL. */
MUST_USE struct error *list_keep_texts(struct list *list, const struct value *texts,
                                       const char *const **copy);

/* Room for so many pointers and the NULL after them; NULL without memory. */
static inline void *list_pointers(struct arena *arena, size_t count)
{
    return arena_array(arena, count + 1, sizeof(void *));
}

/* Hands the items over, as the host sees them; NULL without memory. */
void *list_finish(struct list *list);

/*
 * The member of an item that a column goes to: a `const char *` for a text, a `const char *const *`
 * for a path, and otherwise a uint64_t. An array of them ends with a zeroed one.
 */
struct binding {
    const char *column;
    size_t offset;
};

/* A table whose rows become the items of a list. So the commands and the library cannot differ. */
struct list_table {
    struct table table;
    struct list list;
    const struct binding *bindings;
    size_t item_size;
};

/* It keeps the first `limit` rows, or with 0 all. */
struct list_table list_table_for(const struct binding *bindings, size_t item_size, size_t limit);

static inline void list_table_deinit(struct list_table *rows)
{
    list_deinit(&rows->list);
}
