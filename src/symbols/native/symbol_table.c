#include "symbols/native/symbol_table.h"

void symbol_table_deinit(struct symbol_table *table)
{
    vec_deinit(&table->symbols);
    map_deinit(&table->native_calls);
    arena_deinit(&table->names);
}

/* Of aliases, read comes after __libc_read, and is the one that is found. */
static int compare_symbols(const void *left, const void *right)
{
    const struct native_symbol *a = left;
    const struct native_symbol *b = right;

    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
               ?: COMPARE(strlen(b->name), strlen(a->name))
                      ?: strcmp(b->name, a->name);
}

void symbol_table_sort(struct symbol_table *table)
{
    vec_sort(&table->symbols, compare_symbols);
}

const struct native_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    size_t low = 0;

    for (size_t high = table->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < table->symbols.items[low - 1].end ? &table->symbols.items[low - 1]
                                                                  : NULL;
}
