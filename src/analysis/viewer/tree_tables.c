#include "analysis/viewer/tree_tables.h"

#include <stdio.h>

#include "base/file.h"

static const struct column frame_columns[] = {
    {"name", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"module", COLUMN_TEXT},
    {"file", COLUMN_TEXT}, {"line", COLUMN_ID},   {"owner", COLUMN_TEXT},
};

static const struct column node_columns[] = {
    {"parent", COLUMN_ID},
    {"frame", COLUMN_ID},
    {"self", COLUMN_COUNT},
    {"count", COLUMN_COUNT},
};

static struct error *add_frame(const struct frame *frame, struct table *table)
{
    struct value cells[] = {
        value_text(frame->name),
        value_text(frame_kind_name(frame->kind)),
        value_text(path_base_name(frame->module)),
        value_text(path_base_name(frame->file)),
        value_uint(frame->line),
        value_text(owner_name(frame->owner)),
    };

    return table_row(table, cells);
}

struct error *call_tree_tabulate(const struct call_tree *tree, const char *name,
                                 struct table *table)
{
    CLEANUP(map_deinit) struct map rows = {0}; /* by frame */
    char frames_name[64];
    const struct table_spec frames = {frames_name, "frames", TABLE_COLUMNS(frame_columns)};
    const struct table_spec nodes = {name, "nodes", TABLE_COLUMNS(node_columns)};

    snprintf(frames_name, sizeof(frames_name), "%s_frames", name);
    TRY(table_begin(table, &frames));
    for (size_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        uint32_t frame = tree->nodes.items[node].frame;
        if (map_find(&rows, frame))
            continue;
        TRY(map_put(&rows, frame, table->row_count));
        TRY(add_frame(frame_get(tree->frames, frame), table));
    }
    TRY(table_end(table));

    TRY(table_begin(table, &nodes));
    vec_for_each (node, &tree->nodes) {
        struct value cells[] = {value_uint(node->parent),
                                value_uint(map_get(&rows, node->frame, 0)), value_uint(node->self),
                                value_uint(node->count)};
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
