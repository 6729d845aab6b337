/* The renderers: one for each output format, each serving every command. They borrow the file. */
#pragma once

#include "base/outfile.h"
#include "model/table.h"

struct text_style {
    size_t width; /* of the terminal; 0 where lines may be of any length */
    size_t top;   /* rows to show; 0 leaves it to the table's shape */
    bool has_color;
};

enum {
    DEFAULT_TOP = 25
};

MUST_USE struct error *text_table_create(struct outfile *file, struct text_style style,
                                         struct table **table);
MUST_USE struct error *jsonl_table_create(struct outfile *file, struct table **table);
MUST_USE struct error *csv_table_create(struct outfile *file, struct table **table);

/* For one table of events. */
MUST_USE struct error *xml_table_create(struct outfile *file, struct table **table);
