#include "analysis/viewer/section.h"

#include <assert.h>
#include <stdio.h>

enum {
    MAX_COLUMNS = 32
};

static struct section *section_of(struct table *table)
{
    return table->remark ? CONTAINER_OF(table, struct section, prose)
                         : CONTAINER_OF(table, struct section, rows);
}

static struct error *begin(struct table *table)
{
    struct section *section = section_of(table);

    assert(table->spec->column_count <= MAX_COLUMNS);
    snprintf(section->table_name, sizeof(section->table_name), "%s_%s", section->name,
             table->spec->name);
    section->spec = *table->spec;
    section->spec.name = section->table_name;
    return table_begin(section->page, &section->spec);
}

static struct error *row(struct table *table, const struct value *cells)
{
    struct section *section = section_of(table);
    struct value kept[MAX_COLUMNS];

    for (size_t i = 0; i < section->spec.column_count; i++)
        kept[i] = value_if(!section->omitted ||
                               strcmp(section->spec.columns[i].name, section->omitted) != 0,
                           cells[i]);
    section->page->row_limit = table->row_limit;
    return table_row(section->page, kept);
}

static struct error *end(struct table *table)
{
    return table_end(section_of(table)->page);
}

static struct error *remark(struct table *table, const char *text)
{
    struct buffer *remarks = &section_of(table)->remarks;

    buffer_printf(remarks, "%s\n", text);
    return buffer_check(remarks);
}

void section_init(struct section *section, const char *name, struct table *page)
{
    *section = (struct section){{begin, row, end}, {begin, row, end, remark}, NULL, name, page};
}

void section_deinit(struct section *section)
{
    buffer_deinit(&section->remarks);
}

struct error *section_write_remarks(struct section *section)
{
    static const struct column columns[] = {{"text"}};
    static const struct table_spec spec = {"remarks", "remarks", TABLE_COLUMNS(columns)};
    struct value text = value_text(buffer_string(&section->remarks));

    TRY(table_begin(&section->rows, &spec));
    TRY(table_row(&section->rows, &text));
    return table_end(&section->rows);
}
