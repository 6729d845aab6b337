/* Aligned text. Rows wait in a batch until the widths of their columns are known. */
#include "output/render.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/units.h"
#include "base/vec.h"
#include "base/wording.h"
#include "model/frame.h"
#include "output/font_style.h"
#include "output/text_cell.h"
#include "output/text_layout.h"

enum {
    GAP = 2,
    LIST_INDENT = 4,
    NARROWEST_TEXT = 16,
    READABLE_TEXT = 36,
    LOG_BATCH_ROWS = 256,
    DEEPEST_INDENT = 32
};

struct text_column {
    size_t width;  /* 0 if it has no place in the row's line */
    double rest;   /* the sum over the rows left out */
    bool has_rest; /* false while all of their cells are null */
};

struct text_table {
    struct table table;
    struct outfile *file;
    struct text_style style;
    VEC(struct text_column) columns;
    VEC(const char *) batch; /* for each row its cells, then the lines below it */
    struct arena strings;
    struct buffer scratch;
    bool has_heading;
};

static struct text_table *text_table_of(struct table *table)
{
    return CONTAINER_OF(table, struct text_table, table);
}

static bool is_list(const struct column *column)
{
    return column->kind == COLUMN_PATH || column->kind == COLUMN_STACK;
}

static bool is_in_line(const struct column *column)
{
    return !(column->flags & COLUMN_HIDDEN) && !is_list(column) && column->kind != COLUMN_DEPTH;
}

static bool is_left_aligned(const struct column *column)
{
    return column->kind == COLUMN_TEXT || column->kind == COLUMN_FIELDS;
}

static struct error *text_begin(struct table *table)
{
    struct text_table *text = text_table_of(table);
    size_t usual = table->spec->shape == TABLE_LOG ? SIZE_MAX : DEFAULT_TOP;

    table->row_limit = text->style.top ?: table->spec->top ?: usual;
    text->has_heading = false;
    text->columns.count = 0;
    for (size_t i = 0; i < table->spec->column_count; i++) {
        const struct column *column = &table->spec->columns[i];
        size_t width = is_in_line(column) ? MAX(text_width(column->name), 1) : 0;
        TRY(vec_push(&text->columns, (struct text_column){width}));
    }
    return NULL;
}

static void write_line(struct text_table *text, const char *const *cells)
{
    struct buffer *out = &text->file->pending;
    size_t owed = 0; /* spaces, which are written only if something follows them */

    for (size_t i = 0; i < text->columns.count; i++) {
        size_t width = text->columns.items[i].width;
        size_t used = width > 0 ? text_width(cells[i]) : 0;
        size_t padding = excess(width, used);
        bool is_left = is_left_aligned(&text->table.spec->columns[i]);
        if (used > 0) {
            buffer_repeat(out, ' ', owed + (is_left ? 0 : padding));
            text_fit(out, cells[i], width);
            owed = is_left ? padding + GAP : GAP;
        } else if (width > 0) {
            owed += width + GAP;
        }
    }
}

static bool is_cramped(const struct text_table *text)
{
    size_t total = 0;

    for (size_t i = 0; i < text->columns.count; i++) {
        size_t width = text->columns.items[i].width;
        total += width > 0 ? MIN(width, READABLE_TEXT) + GAP : 0;
    }
    return total > text->style.width + GAP;
}

static void drop_spare_columns(struct text_table *text)
{
    for (size_t i = text->columns.count; i-- > 0 && is_cramped(text);) {
        if (text->table.spec->columns[i].flags & COLUMN_SPARE)
            text->columns.items[i].width = 0;
    }
}

/* Takes from the widest text, a column at a time, until the line fits. A log is never cut. */
static void fit_terminal(struct text_table *text)
{
    const struct table_spec *spec = text->table.spec;
    size_t total = 0;

    if (text->style.width == 0 || spec->shape == TABLE_LOG)
        return;
    drop_spare_columns(text);
    vec_for_each (column, &text->columns) {
        column->width = MIN(column->width, text->style.width);
        total += column->width > 0 ? column->width + GAP : 0;
    }
    for (; total > text->style.width + GAP; total--) {
        struct text_column *widest = NULL;
        for (size_t i = 0; i < spec->column_count; i++) {
            struct text_column *column = &text->columns.items[i];
            if (is_left_aligned(&spec->columns[i]) &&
                column->width > (widest ? widest->width : NARROWEST_TEXT))
                widest = column;
        }
        if (!widest)
            return;
        widest->width--;
    }
}

/* Moves the scratch text into the batch. */
static struct error *add_string(struct text_table *text)
{
    const char *string;

    TRY(arena_take_text(&text->strings, &text->scratch, &string));
    return vec_push(&text->batch, string);
}

static struct error *write_heading(struct text_table *text)
{
    size_t first = text->batch.count;

    for (size_t i = 0; i < text->columns.count; i++) {
        struct value name = value_text(text->table.spec->columns[i].name);
        text_cell(&text->scratch, COLUMN_TEXT, &name);
        TRY(add_string(text));
    }
    font_style_begin(&text->file->pending, STYLE_BOLD, text->style.has_color);
    write_line(text, &text->batch.items[first]);
    font_style_end(&text->file->pending, STYLE_BOLD, text->style.has_color);
    buffer_putc(&text->file->pending, '\n');
    text->batch.count = first;
    text->has_heading = true;
    return NULL;
}

static struct error *write_batch(struct text_table *text)
{
    size_t stride = text->columns.count + 1;

    if (text->batch.count == 0)
        return NULL;
    fit_terminal(text);
    if (!text->has_heading)
        TRY(write_heading(text));
    for (size_t row = 0; row < text->batch.count; row += stride) {
        write_line(text, &text->batch.items[row]);
        buffer_putc(&text->file->pending, '\n');
        buffer_puts(&text->file->pending, text->batch.items[row + stride - 1]);
    }
    text->batch.count = 0;
    arena_reset(&text->strings);
    return outfile_drain(text->file);
}

static void append_source_line(struct buffer *out, const struct frame *frame)
{
    struct value file = value_text(path_base_name(frame->file));

    buffer_puts(out, " in ");
    text_cell(out, COLUMN_TEXT, &file);
    buffer_putc(out, ':');
    buffer_decimal(out, frame->line);
}

/* What is not the user's recedes. */
static enum font_style style_of(const struct frame *frame)
{
    bool may_be_users = frame && frame->kind == FRAME_MANAGED &&
                        (frame->owner == OWNER_USER || frame->owner == OWNER_UNKNOWN);

    return may_be_users ? STYLE_PLAIN : STYLE_DIM;
}

static void append_list(struct text_table *text, enum column_kind kind, const struct value *list)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    for (size_t i = 0; list->kind == VALUE_LIST && i < list->count; i++) {
        buffer_clear(&line);
        buffer_repeat(&line, ' ', LIST_INDENT);
        buffer_puts(&line, kind == COLUMN_STACK ? "at " : i > 0 ? "→ " : "");
        text_cell(&line, COLUMN_TEXT, &list->items[i]);
        if (kind == COLUMN_STACK && list->items[i].frame && list->items[i].frame->line > 0)
            append_source_line(&line, list->items[i].frame);
        enum font_style style = kind == COLUMN_STACK ? style_of(list->items[i].frame) : STYLE_PLAIN;
        font_style_begin(&text->scratch, style, text->style.has_color);
        text_fit(&text->scratch, buffer_string(&line), text->style.width ?: SIZE_MAX);
        font_style_end(&text->scratch, style, text->style.has_color);
        buffer_putc(&text->scratch, '\n');
    }
    text->scratch.failed |= line.failed;
}

static struct error *add_row(struct text_table *text, const struct value *cells)
{
    const struct column *columns = text->table.spec->columns;
    size_t indent = 0;

    for (size_t i = 0; i < text->columns.count; i++) {
        if (columns[i].kind == COLUMN_DEPTH)
            indent = GAP * MIN(cells[i].uint, DEEPEST_INDENT);
    }
    for (size_t i = 0; i < text->columns.count; i++) {
        if (is_in_line(&columns[i])) {
            if (columns[i].kind == COLUMN_TEXT)
                buffer_repeat(&text->scratch, ' ', TAKE_AND_RESET(indent, 0));
            text_cell(&text->scratch, columns[i].kind, &cells[i]);
        }
        TRY(add_string(text));
        size_t width = text_width(*vec_last(&text->batch));
        text->columns.items[i].width = MAX(text->columns.items[i].width, width);
    }
    for (size_t i = 0; i < text->columns.count; i++) {
        if (is_list(&columns[i]) && !(columns[i].flags & COLUMN_HIDDEN))
            append_list(text, columns[i].kind, &cells[i]);
    }
    return add_string(text);
}

static void write_record(struct text_table *text, const struct value *cells)
{
    const struct column *columns = text->table.spec->columns;
    struct buffer *out = &text->file->pending;
    size_t widest = 0;

    vec_for_each (column, &text->columns)
        widest = MAX(widest, column->width);
    for (size_t i = 0; i < text->columns.count; i++) {
        if (!is_in_line(&columns[i]) || cells[i].kind == VALUE_NULL)
            continue;
        font_style_begin(out, STYLE_BOLD, text->style.has_color);
        buffer_printf(out, "%-*s", (int)(widest + GAP), columns[i].name);
        font_style_end(out, STYLE_BOLD, text->style.has_color);
        text_cell(out, columns[i].kind, &cells[i]);
        buffer_putc(out, '\n');
    }
}

static struct error *text_row(struct table *table, const struct value *cells)
{
    struct text_table *text = text_table_of(table);

    if (table->spec->shape == TABLE_RECORD) {
        write_record(text, cells);
    } else if (table_shows_next(table)) {
        TRY(add_row(text, cells));
        if (table->spec->shape == TABLE_LOG && (table->row_count + 1) % LOG_BATCH_ROWS == 0)
            TRY(write_batch(text));
    } else {
        for (size_t i = 0; i < text->columns.count; i++) {
            text->columns.items[i].rest += value_as_real(&cells[i]);
            text->columns.items[i].has_rest |= cells[i].kind != VALUE_NULL;
        }
    }
    return NULL;
}

/* "... and 12 more of 37 types (count 1,204, bytes 3.1 MB)" */
static void write_rest(struct text_table *text)
{
    const struct table *table = &text->table;
    struct buffer *line = &text->scratch;
    size_t sums = 0;

    buffer_printf(line, "... and %s more of %s %s",
                  human_count(table->row_count - table->row_limit).text,
                  human_count(table->row_count).text, table->spec->rows);
    for (size_t i = 0; i < text->columns.count; i++) {
        const struct column *column = &table->spec->columns[i];
        struct value sum = value_real(text->columns.items[i].rest);
        if (!(column->flags & COLUMN_SUMMED) || !is_in_line(column) ||
            !text->columns.items[i].has_rest)
            continue;
        buffer_printf(line, "%s%s ", sums++ ? ", " : " (", column->name);
        text_cell(line, column->kind, &sum);
    }
    buffer_printf(line, "%s; %s shows all", sums ? ")" : "", reword("a row limit of 0"));
    font_style_begin(&text->file->pending, STYLE_DIM, text->style.has_color);
    text_wrap(&text->file->pending, buffer_string(line), text->style.width);
    font_style_end(&text->file->pending, STYLE_DIM, text->style.has_color);
    buffer_clear(line);
}

static struct error *text_flush(struct table *table)
{
    TRY(write_batch(text_table_of(table)));
    return outfile_flush(text_table_of(table)->file);
}

static struct error *text_end(struct table *table)
{
    struct text_table *text = text_table_of(table);

    TRY(write_batch(text));
    if (table->row_count == 0)
        buffer_printf(&text->file->pending, "No %s.\n", table->spec->rows);
    else if (table->row_count > table->row_limit)
        write_rest(text);
    return outfile_flush(text->file);
}

static struct error *text_remark(struct table *table, const char *remark)
{
    struct text_table *text = text_table_of(table);

    TRY(write_batch(text));
    text_wrap(&text->file->pending, remark, text->style.width);
    return outfile_flush(text->file);
}

static void text_destroy(struct table *table)
{
    struct text_table *text = text_table_of(table);

    vec_deinit(&text->columns);
    vec_deinit(&text->batch);
    arena_deinit(&text->strings);
    buffer_deinit(&text->scratch);
    free(text);
}

struct error *text_table_create(struct outfile *file, struct text_style style, struct table **table)
{
    struct text_table *text;

    TRY_ALLOC(text = malloc(sizeof(*text)));
    *text = (struct text_table){
        .table = {text_begin, text_row, text_end, text_remark, text_flush, text_destroy},
        .file = file,
        .style = style,
    };
    *table = &text->table;
    return NULL;
}
