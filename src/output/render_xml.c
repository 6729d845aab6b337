/* XML: an Event element for each row, with its cells and fields as attributes. */
#include "output/render.h"

#include <ctype.h>
#include <strings.h>

#include "base/intern.h"
#include "model/frame.h"
#include "output/escape.h"
#include "output/json.h"

struct xml_table {
    struct table table;
    struct outfile *file;
    struct buffer scratch;
    struct interner names;  /* of all attributes so far */
    VEC(size_t) named_rows; /* by name: the last row that had it, counting from 1 */
};

static struct xml_table *xml_table_of(struct table *table)
{
    return CONTAINER_OF(table, struct xml_table, table);
}

/* Only ASCII, since parsers differ on the rest. Names that begin with "xml" are reserved. */
static void append_valid_name(struct buffer *out, const char *name)
{
    if (!*name || strchr("0123456789-.", *name) || strncasecmp(name, "xml", 3) == 0)
        buffer_putc(out, '_');
    for (; *name; name++)
        buffer_append(out, isalnum((unsigned char)*name) || strchr("-.", *name) ? name : "_", 1);
}

/* A name that the element has already is followed by the field's position, or a later free one. */
static struct error *write_unique_name(struct xml_table *xml, const char *name, size_t position)
{
    struct buffer *out = &xml->file->pending;
    size_t row = xml->table.row_count + 1;
    size_t start = out->size;
    uint32_t id;

    append_valid_name(out, name);
    for (size_t stem = out->size;; position++) {
        TRY(buffer_check(out));
        TRY(intern(&xml->names, out->data + start, out->size - start, &id));
        TRY(vec_extend_to(&xml->named_rows, (size_t)id + 1));
        if (TAKE_AND_RESET(xml->named_rows.items[id], row) != row)
            return NULL;
        out->size = stem;
        buffer_printf(out, "_%zu", position);
    }
}

static struct error *write_attribute(struct xml_table *xml, const char *name, size_t position,
                                     const struct value *value)
{
    struct buffer *out = &xml->file->pending;

    buffer_putc(out, ' ');
    TRY(write_unique_name(xml, name, position));
    buffer_puts(out, "=\"");
    buffer_clear(&xml->scratch);
    json_value_bare(&xml->scratch, value);
    escape_markup(out, buffer_string(&xml->scratch), xml->scratch.size);
    buffer_putc(out, '"');
    return buffer_check(&xml->scratch);
}

static void write_stack(struct buffer *out, const struct value *stack)
{
    buffer_puts(out, "    <StackTrace>\n");
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = stack->items[i].frame;
        buffer_puts(out, "      <CodeAddress FullMethodName=\"");
        escape_markup(out, stack->items[i].text, stack->items[i].count);
        if (frame && frame->line > 0) {
            buffer_puts(out, "\" SourceFile=\"");
            escape_markup(out, frame->file, strlen(frame->file));
            buffer_puts(out, "\" Line=\"");
            buffer_decimal(out, frame->line);
        }
        buffer_puts(out, "\"/>\n");
    }
    buffer_puts(out, "    </StackTrace>\n");
}

static struct error *xml_row(struct table *table, const struct value *cells)
{
    struct xml_table *xml = xml_table_of(table);
    struct buffer *out = &xml->file->pending;
    const struct value *stack = NULL;

    buffer_puts(out, "  <Event");
    for (size_t i = 0; i < table->spec->column_count; i++) {
        const struct column *column = &table->spec->columns[i];
        if (column->kind == COLUMN_STACK) {
            stack = &cells[i];
        } else if (column->kind == COLUMN_FIELDS) {
            for (size_t j = 0; j < cells[i].count; j++)
                TRY(write_attribute(xml, cells[i].items[j].name, j + 1, &cells[i].items[j]));
        } else if (cells[i].kind != VALUE_NULL || !(column->flags & COLUMN_HIDDEN)) {
            TRY(write_attribute(xml, column->name, i + 1, &cells[i]));
        }
    }
    if (stack && stack->count > 0) {
        buffer_puts(out, ">\n");
        write_stack(out, stack);
        buffer_puts(out, "  </Event>\n");
    } else {
        buffer_puts(out, "/>\n");
    }
    return outfile_drain(xml->file);
}

static struct error *xml_begin(struct table *table)
{
    struct xml_table *xml = xml_table_of(table);

    xml->named_rows.count = 0;
    buffer_puts(&xml->file->pending, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Events>\n");
    return NULL;
}

static struct error *xml_flush(struct table *table)
{
    return outfile_flush(xml_table_of(table)->file);
}

static struct error *xml_end(struct table *table)
{
    buffer_puts(&xml_table_of(table)->file->pending, "</Events>\n");
    return xml_flush(table);
}

static void xml_destroy(struct table *table)
{
    struct xml_table *xml = xml_table_of(table);

    buffer_deinit(&xml->scratch);
    interner_deinit(&xml->names);
    vec_deinit(&xml->named_rows);
    free(xml);
}

struct error *xml_table_create(struct outfile *file, struct table **table)
{
    struct xml_table *xml;

    TRY_ALLOC(xml = malloc(sizeof(*xml)));
    *xml = (struct xml_table){
        .table = {xml_begin, xml_row, xml_end, .flush = xml_flush, .destroy = xml_destroy},
        .file = file,
    };
    *table = &xml->table;
    return NULL;
}
