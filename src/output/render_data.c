/* JSON Lines and CSV: every row, as a line of plain values. */
#include "output/render.h"

#include <inttypes.h>

#include "base/vec.h"
#include "output/escape.h"
#include "output/json.h"

struct data_table {
    struct table table;
    struct outfile *file;
    struct buffer cell;
    struct buffer keys; /* in JSON Lines: what comes before each cell of a row */
    VEC(size_t) key_ends;
};

static struct data_table *data_table_of(struct table *table)
{
    return CONTAINER_OF(table, struct data_table, table);
}

static bool is_address(const struct column *column, const struct value *cell)
{
    return column->kind == COLUMN_ADDRESS && value_is_number(cell);
}

static struct error *jsonl_begin(struct table *table)
{
    struct data_table *data = data_table_of(table);

    buffer_clear(&data->keys);
    data->key_ends.count = 0;
    for (size_t i = 0; i < table->spec->column_count; i++) {
        buffer_puts(&data->keys, i > 0 ? "," : "");
        json_string(&data->keys, table->spec->columns[i].name);
        buffer_putc(&data->keys, ':');
        TRY(vec_push(&data->key_ends, data->keys.size));
    }
    return buffer_check(&data->keys);
}

static struct error *jsonl_row(struct table *table, const struct value *cells)
{
    const struct data_table *data = data_table_of(table);
    struct buffer *out = &data->file->pending;

    buffer_putc(out, '{');
    for (size_t i = 0, key = 0; i < data->key_ends.count; key = data->key_ends.items[i++]) {
        const struct column *column = &table->spec->columns[i];
        buffer_append(out, data->keys.data + key, data->key_ends.items[i] - key);
        if (is_address(column, &cells[i]))
            buffer_printf(out, "\"0x%" PRIx64 "\"", cells[i].uint);
        else
            json_value(out, &cells[i]);
    }
    buffer_puts(out, "}\n");
    return outfile_drain(data->file);
}

/* Spreadsheets run a cell that starts like this, also after white space. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, " \n");
    return *text && strchr("=+-@\t", *text);
}

static void csv_text(struct data_table *data, const char *text, size_t size)
{
    struct buffer *out = &data->file->pending;
    size_t start = out->size;

    /* Escaped in place first, since only the result tells whether it needs quotes. */
    escape_controls(out, text, size, "\n\t");
    const char *escaped = buffer_string(out) + start;
    bool is_formula = looks_like_formula(escaped);
    if (!is_formula && !strpbrk(escaped, "\",;\n\t"))
        return;

    buffer_clear(&data->cell);
    buffer_puts(&data->cell, escaped);
    out->size = start;
    buffer_puts(out, is_formula ? "\"'" : "\"");
    const char *rest = buffer_string(&data->cell);
    for (const char *quote; (quote = strchr(rest, '"')); rest = quote + 1) {
        buffer_append(out, rest, (size_t)(quote + 1 - rest));
        buffer_putc(out, '"');
    }
    buffer_puts(out, rest);
    buffer_putc(out, '"');
}

static struct error *csv_begin(struct table *table)
{
    struct data_table *data = data_table_of(table);

    for (size_t i = 0; i < table->spec->column_count; i++) {
        const char *name = table->spec->columns[i].name;
        buffer_puts(&data->file->pending, i > 0 ? "," : "");
        csv_text(data, name, strlen(name));
    }
    buffer_putc(&data->file->pending, '\n');
    return NULL;
}

static struct error *csv_row(struct table *table, const struct value *cells)
{
    struct data_table *data = data_table_of(table);
    struct buffer *out = &data->file->pending;

    for (size_t i = 0; i < table->spec->column_count; i++) {
        buffer_puts(out, i > 0 ? "," : "");
        if (is_address(&table->spec->columns[i], &cells[i])) {
            buffer_printf(out, "0x%" PRIx64, cells[i].uint);
        } else if (value_is_number(&cells[i]) && cells[i].kind != VALUE_NAMED) {
            json_value(out, &cells[i]);
        } else {
            buffer_clear(&data->cell);
            json_value_bare(&data->cell, &cells[i]);
            csv_text(data, buffer_string(&data->cell), data->cell.size);
        }
    }
    buffer_putc(out, '\n');
    TRY(buffer_check(&data->cell));
    return outfile_drain(data->file);
}

static struct error *data_flush(struct table *table)
{
    return outfile_flush(data_table_of(table)->file);
}

static void data_destroy(struct table *table)
{
    buffer_deinit(&data_table_of(table)->cell);
    buffer_deinit(&data_table_of(table)->keys);
    vec_deinit(&data_table_of(table)->key_ends);
    free(data_table_of(table));
}

static struct error *data_table_create(struct outfile *file, struct table format,
                                       struct table **table)
{
    struct data_table *data;

    format.end = format.flush = data_flush;
    format.destroy = data_destroy;
    TRY_ALLOC(data = malloc(sizeof(*data)));
    *data = (struct data_table){.table = format, .file = file};
    *table = &data->table;
    return NULL;
}

struct error *jsonl_table_create(struct outfile *file, struct table **table)
{
    return data_table_create(file, (struct table){.begin = jsonl_begin, .row = jsonl_row}, table);
}

struct error *csv_table_create(struct outfile *file, struct table **table)
{
    return data_table_create(file, (struct table){.begin = csv_begin, .row = csv_row}, table);
}
