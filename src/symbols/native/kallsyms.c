#include "symbols/native/kallsyms.h"

enum {
    LONGEST_KERNEL_FUNCTION = 64 << 10
};

/* Data, and the marks at the ends of the kernel's code, only end the function before them. */
static bool is_kernel_function(char type, const char *name)
{
    return strchr("tTwW", type) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0;
}

/* A line reads "ADDRESS TYPE NAME", and perhaps "\t[MODULE]". It gives no size. */
struct error *symbol_table_add_kallsyms(struct symbol_table *table, struct buffer *text)
{
    char *rest = *buffer_string(text) ? text->data : NULL;

    for (char *line; (line = strsep(&rest, "\n"));) {
        struct native_symbol symbol = {.start = strtoull(line, &line, 16)};
        if (symbol.start < KERNEL_START || strnlen(line, 4) < 4)
            continue;
        TRY_ALLOC(symbol.name = arena_copy(&table->names, line + 3, strcspn(line + 3, " \t")));
        if (is_kernel_function(line[1], symbol.name))
            symbol.end = symbol.start + LONGEST_KERNEL_FUNCTION;
        TRY(vec_push(&table->symbols, symbol));
    }
    symbol_table_sort(table);

    uint64_t next_start = UINT64_MAX;
    for (size_t i = table->symbols.count; i-- > 0;) {
        struct native_symbol *symbol = &table->symbols.items[i];
        symbol->end = MIN(symbol->end, next_start);
        next_start = symbol->start;
    }
    return NULL;
}
