/* A portable PDB: which source line each stretch of a method's IL came from. */
#pragma once

#include "base/buffer.h"
#include "symbols/ecma/metadata.h"
#include "symbols/ecma/pdb_id.h"

/* In place of an IL offset that is not known. A method that is all on one line still has that. */
#define ANY_IL_OFFSET UINT32_MAX

/* Zero-initialised, it has no lines. */
struct pdb {
    struct buffer bytes;
    struct ecma_metadata metadata;
};

void pdb_deinit(struct pdb *pdb);

/* Parses `bytes`. One of another id is an error; after any, it has no lines. */
MUST_USE struct error *pdb_parse(struct pdb *pdb, const struct pdb_id *id);

/* The same for a whole file. */
MUST_USE struct error *pdb_read(struct pdb *pdb, int fd, const struct pdb_id *id);

/*
 * The line, or 0; with one, it appends the file's path. Code that the compiler has hidden counts
 * to the line before it, as in the runtime's own stack traces.
 */
uint32_t pdb_find_line(const struct pdb *pdb, uint32_t method_token, uint32_t il_offset,
                       struct buffer *file);

/* The IL offset of the `await` at which a MoveNext of that state is suspended, or ANY_IL_OFFSET. */
uint32_t pdb_find_await(const struct pdb *pdb, uint32_t method_token, uint32_t state);
