/* Prints the offset, size and name of each precompiled method that clrlens finds in an assembly. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "symbols/native/precompiled.h"

int main(int argc, char **argv)
{
    struct symbol_table table = {0};

    if (symbol_table_add_precompiled(&table, open(argv[argc - 1], O_RDONLY)))
        return EXIT_FAILURE;
    vec_for_each (symbol, &table.symbols)
        printf("%" PRIu64 " %" PRIu64 " %s\n", symbol->start, symbol->end - symbol->start,
               symbol->name);
    return EXIT_SUCCESS;
}
