#include "api/list.h"

#include <clrlens/base.h>

struct finished_list {
    struct arena arena;
    void *items[];
};

void list_deinit(struct list *list)
{
    arena_deinit(&list->arena);
    vec_deinit(&list->items);
}

void *list_add(struct list *list, size_t item_size)
{
    void *item = arena_array(&list->arena, 1, item_size);
    CLEANUP(error_cleanup) struct error *error = item ? vec_push(&list->items, item) : NULL;

    return error ? NULL : item;
}

struct error *list_keep_text(struct list *list, const char *text, const char **copy)
{
    TRY_ALLOC(*copy = arena_string(&list->arena, text ?: ""));
    return NULL;
}

void *list_finish(struct list *list)
{
    size_t count = list->items.count;
    struct finished_list *finished = calloc(1, sizeof(*finished) + (count + 1) * sizeof(void *));

    if (!finished)
        return NULL;
    finished->arena = TAKE_AND_RESET(list->arena, (struct arena){0});
    for (size_t i = 0; i < count; i++)
        finished->items[i] = list->items.items[i];
    return finished->items;
}

void clrlens_list_free(void *list)
{
    if (!list)
        return;
    struct finished_list *finished = CONTAINER_OF(list, struct finished_list, items);
    arena_deinit(&finished->arena);
    free(finished);
}

struct error *list_keep_texts(struct list *list, const struct value *texts,
                              const char *const **copy)
{
    const char **array;

    TRY_ALLOC(*copy = array = list_pointers(&list->arena, texts->count));
    for (size_t i = 0; i < texts->count; i++)
        TRY(list_keep_text(list, texts->items[i].text, &array[i]));
    return NULL;
}

static struct error *keep_cell(struct list *list, enum column_kind kind, const struct value *cell,
                               void *member)
{
    if (kind == COLUMN_TEXT)
        return list_keep_text(list, value_as_text(cell), member);
    if (kind == COLUMN_PATH)
        return list_keep_texts(list, cell, member);
    *(uint64_t *)member = cell->uint;
    return NULL;
}

static struct error *add_row(struct table *table, const struct value *cells)
{
    struct list_table *rows = CONTAINER_OF(table, struct list_table, table);
    char *item;

    if (!table_shows_next(table))
        return NULL;
    TRY_ALLOC(item = list_add(&rows->list, rows->item_size));
    for (size_t i = 0; i < table->spec->column_count; i++) {
        const struct column *column = &table->spec->columns[i];
        for (const struct binding *binding = rows->bindings; binding->column; binding++) {
            if (strcmp(binding->column, column->name) == 0)
                TRY(keep_cell(&rows->list, column->kind, &cells[i], item + binding->offset));
        }
    }
    return NULL;
}

static struct error *do_nothing(struct table *table)
{
    (void)table;
    return NULL;
}

struct list_table list_table_for(const struct binding *bindings, size_t item_size, size_t limit)
{
    return (struct list_table){
        .table = {.begin = do_nothing, .row = add_row, .end = do_nothing, .row_cap = limit},
        .bindings = bindings,
        .item_size = item_size,
    };
}
