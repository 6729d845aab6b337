/* The GUID that ties an assembly, its PDB and the runtime's module events to one build. */
#pragma once

#include "base/cursor.h"

struct pdb_id {
    char digits[32 + 1]; /* as the GUID is written, without dashes; "" if there is none */
};

struct pdb_id pdb_id_take(struct cursor *guid);
struct pdb_id pdb_id_parse(const char *text);

static inline bool pdb_id_equals(const struct pdb_id *a, const struct pdb_id *b)
{
    return strcmp(a->digits, b->digits) == 0;
}
