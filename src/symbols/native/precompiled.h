/*
 * The methods that a ReadyToRun assembly has code for. The runtime's events name nearly all of
 * them, but not the marshalling of a P/Invoke, which lies under every sample in a system call.
 */
#pragma once

#include "symbols/native/symbol_table.h"

/*
 * Fills an empty table with those that are not generic, and with the stubs that resume async ones.
 * Its addresses are offsets in the file. Only images for x86-64 and arm64 give any.
 */
MUST_USE struct error *symbol_table_add_precompiled(struct symbol_table *table, int fd);
