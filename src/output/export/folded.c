/* Folded stacks, as flamegraph.pl reads them: "outer;inner;leaf weight". */
#include "output/escape.h"
#include "output/export/export.h"

/* The format has no quoting, so its separator is written as a control character would be. */
static void append_name(struct buffer *out, const char *name)
{
    for (;;) {
        size_t length = strcspn(name, ";");
        escape_controls(out, name, length, "");
        if (!name[length])
            return;
        buffer_puts(out, "\\x3b");
        name += length + 1;
    }
}

struct error *folded_write(const struct export_subject *subject, struct outfile *file)
{
    const struct call_tree *tree = subject->tree;
    CLEANUP(vec_deinit) call_path path = {0};

    for (uint32_t node = 0; (node = next_weighted(tree, node)) != CALL_TREE_ROOT;) {
        TRY(call_tree_path(tree, node, &path));
        for (size_t i = path.count; i-- > 0;) {
            append_name(&file->pending, frame_get(tree->frames, path.items[i])->name);
            buffer_putc(&file->pending, i > 0 ? ';' : ' ');
        }
        buffer_decimal(&file->pending, tree->nodes.items[node].self);
        buffer_putc(&file->pending, '\n');
        TRY(outfile_drain(file));
    }
    return NULL;
}
