/*
 * Each table is JSON, a column at a time, which compresses best. It is deflated and put into an
 * inert element as base64, in which no text from a trace can be mistaken for markup.
 */
#include "output/html/page.h"

#include <zlib.h>

#include "base/embed.h"
#include "base/vec.h"
#include "output/html/cell.h"
#include "output/json.h"

/* ccache:disable */
EMBED_FILE(viewer_html, VIEWER_FILE);

enum {
    DEFLATE_LEVEL = 4 /* half the time of the default, for a page that is 5 to 10% larger */
};

struct page {
    struct table table;
    struct outfile *file;
    VEC(struct buffer) columns; /* of the table under way: its cells, between commas */
};

static struct page *page_of(struct table *table)
{
    return CONTAINER_OF(table, struct page, table);
}

static void drop_columns(struct page *page)
{
    vec_for_each (column, &page->columns)
        buffer_deinit(column);
    vec_deinit(&page->columns);
}

static struct error *page_begin(struct table *table)
{
    drop_columns(page_of(table));
    return vec_extend_to(&page_of(table)->columns, table->spec->column_count);
}

static struct error *page_row(struct table *table, const struct value *cells)
{
    for (size_t i = 0; table_shows_next(table) && i < table->spec->column_count; i++) {
        struct buffer *column = &page_of(table)->columns.items[i];
        if (column->size > 0)
            buffer_putc(column, ',');
        page_cell(column, table->spec->columns[i].kind, &cells[i]);
    }
    return NULL;
}

static struct error *append_json(const struct page *page, struct buffer *out)
{
    const struct table_spec *spec = page->table.spec;

    buffer_puts(out, "{\"noun\":");
    json_string(out, spec->rows);
    buffer_printf(out, ",\"total\":%zu,\"columns\":[", page->table.row_count);
    for (size_t i = 0; i < spec->column_count; i++) {
        const struct column *column = &spec->columns[i];
        const struct buffer *cells = &page->columns.items[i];
        TRY(buffer_check(cells));
        buffer_puts(out, i > 0 ? ",{\"name\":" : "{\"name\":");
        json_string(out, column->name);
        buffer_printf(out, ",\"kind\":\"%s\",\"hidden\":%s,\"cells\":[",
                      page_kind_name(column->kind),
                      column->flags & COLUMN_HIDDEN ? "true" : "false");
        buffer_append(out, cells->data, cells->size);
        buffer_puts(out, "]}");
    }
    buffer_puts(out, "]}");
    return buffer_check(out);
}

static void append_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, 3);
        uint32_t group = 0;
        char text[] = "====";
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            text[i] = digits[group >> (18 - 6 * i) & 63];
        buffer_append(out, text, 4);
    }
}

static struct error *page_end(struct table *table)
{
    struct page *page = page_of(table);
    struct buffer *out = &page->file->pending;
    CLEANUP(buffer_deinit) struct buffer json = {0};
    CLEANUP(free_pointer) uint8_t *deflated = NULL;

    TRY(append_json(page, &json));

    uLongf size = compressBound(json.size);
    TRY_ALLOC(deflated = malloc(size));
    if (compress2(deflated, &size, (const uint8_t *)json.data, json.size, DEFLATE_LEVEL) != Z_OK)
        return error_no_memory();
    buffer_printf(out, "<script type=\"application/octet-stream\" data-table=\"%s\">",
                  table->spec->name);
    append_base64(out, deflated, size);
    buffer_puts(out, "</script>\n");
    return outfile_drain(page->file);
}

static void page_destroy(struct table *table)
{
    drop_columns(page_of(table));
    free(page_of(table));
}

struct error *page_create(struct outfile *file, struct table **table)
{
    struct page *page;

    TRY_ALLOC(page = malloc(sizeof(*page)));
    *page = (struct page){{page_begin, page_row, page_end, .destroy = page_destroy}, file};
    *table = &page->table;
    buffer_puts(&file->pending, viewer_html);
    return NULL;
}

/* By this mark the viewer tells a whole page from one that was cut on its way. */
struct error *page_finish(struct table *table)
{
    struct outfile *file = page_of(table)->file;

    buffer_puts(&file->pending, "<template id=\"end\"></template>\n</body>\n</html>\n");
    return outfile_flush(file);
}
