/* Keeps nested types apart whose outer ones are not known, and which would share a name. */
#pragma once

#include "analysis/heap/type_table.h"

/* Each gets an outer type such as "Type(App.dll:0x2000012)", from its module and its own token. */
MUST_USE struct error *separate_namesakes(struct type_table *table, uint32_t process);
