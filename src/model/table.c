#include "model/table.h"

#include "base/buffer.h"

struct error *table_begin(struct table *table, const struct table_spec *spec)
{
    table->spec = spec;
    table->row_count = 0;
    table->row_limit = table->row_cap ?: SIZE_MAX;
    return table->begin(table);
}

struct error *table_row(struct table *table, const struct value *cells)
{
    TRY(table->row(table, cells));
    table->row_count++;
    return NULL;
}

struct error *table_end(struct table *table)
{
    return table->end(table);
}

struct error *table_remark(struct table *table, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    va_list arguments;

    if (!table->remark)
        return NULL;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    TRY(buffer_check(&text));
    return table->remark(table, buffer_string(&text));
}

struct error *table_flush(struct table *table)
{
    return table->flush ? table->flush(table) : NULL;
}

void table_cleanup(struct table **table)
{
    if (*table)
        (*table)->destroy(*table);
}
