/* The notes of an ELF core: its process, threads and mapped files. */
#pragma once

#include "base/cursor.h"
#include "snapshot/memory.h"

/* Adds what they tell. The mappings are left in the notes' order, and without their access. */
MUST_USE struct error *core_read_notes(struct cursor notes, struct memory *memory);
