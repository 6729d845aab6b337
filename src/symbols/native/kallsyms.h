/* The functions of the running kernel. */
#pragma once

#include "symbols/native/symbol_table.h"

/* Adds those in the text of /proc/kallsyms, which it cuts up. Hidden addresses give none. */
MUST_USE struct error *symbol_table_add_kallsyms(struct symbol_table *table, struct buffer *text);
