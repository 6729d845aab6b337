/*
 * Puts a command's own tables into a page, where their names might clash with others: in the
 * section "threads", the table `findings` becomes `threads_findings`.
 */
#pragma once

#include "base/buffer.h"
#include "model/table.h"

/* For the next commands of findings. Whoever reads the page may have the file under any name. */
#define ANY_FILE "FILE"

struct section {
    struct table rows;   /* it is given what programs get */
    struct table prose;  /* and this what people get */
    const char *omitted; /* the name of a column to leave empty, or NULL */

    const char *name;
    struct table *page;
    struct table_spec spec;
    char table_name[64];
    struct buffer remarks;
};

void section_init(struct section *section, const char *name, struct table *page);
void section_deinit(struct section *section);

/* The table NAME_remarks has one row, with all that was remarked. */
MUST_USE struct error *section_write_remarks(struct section *section);
