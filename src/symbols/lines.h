/* The source lines of managed code: from the trace, or else from the PDB of the build that ran. */
#pragma once

#include "symbols/il_maps.h"
#include "symbols/locator.h"
#include "symbols/managed.h"

/* Zero-initialised, it knows none. */
struct source_lines {
    struct il_maps maps;
    struct interner places;         /* whose lines the trace gives */
    VEC(struct source_line) stated; /* by place */
    struct interner builds;
    VEC(struct build_files) files; /* by build */
    struct arena arena;
    struct buffer file;
};

void source_lines_deinit(struct source_lines *lines);

MUST_USE struct error *source_lines_subscribe(struct source_lines *lines,
                                              struct dispatcher *dispatcher);

/* Grows with all that it learns. */
static inline uint64_t source_lines_revision(const struct source_lines *lines)
{
    return lines->maps.revision + lines->stated.count;
}

/* The line of an instruction of the method, valid until the next call. */
MUST_USE struct error *source_lines_find(struct source_lines *lines, const struct locator *locator,
                                         const struct managed_method *method,
                                         const struct code_place *place, int64_t time,
                                         struct source_line *line);

/* The same for a method as a whole, which has a line only if it all stands on one. */
MUST_USE struct error *source_lines_of_method(struct source_lines *lines,
                                              const struct locator *locator,
                                              const struct managed_module *module, uint32_t token,
                                              struct source_line *line);

/* The same for a place in its IL, which may be ANY_IL_OFFSET. */
MUST_USE struct error *source_lines_of_il(struct source_lines *lines, const struct locator *locator,
                                          const struct managed_method *method, uint32_t il_offset,
                                          struct source_line *line);

/* The same for the `await` at which an async method's MoveNext of that state is suspended. */
MUST_USE struct error *source_lines_of_await(struct source_lines *lines,
                                             const struct locator *locator,
                                             const struct managed_method *method, uint32_t state,
                                             struct source_line *line);
