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

struct error *folded_write_line(const struct frame_table *frames, struct frame_stack stack,
                                const uint64_t *weights, size_t weight_count, struct outfile *file)
{
    for (size_t i = stack.depth; i-- > 0;) {
        append_name(&file->pending, frame_get(frames, stack.frames[i])->name);
        buffer_repeat(&file->pending, ';', i > 0);
    }
    for (size_t i = 0; i < weight_count; i++) {
        buffer_putc(&file->pending, ' ');
        buffer_decimal(&file->pending, weights[i]);
    }
    buffer_putc(&file->pending, '\n');
    return outfile_drain(file);
}

struct error *folded_write(const struct export_subject *subject, struct outfile *file)
{
    const struct call_tree *tree = subject->tree;
    CLEANUP(vec_deinit) call_path path = {0};

    for (uint32_t node = 0; (node = next_weighted(tree, node)) != CALL_TREE_ROOT;) {
        TRY(call_tree_path(tree, node, &path));
        TRY(folded_write_line(tree->frames, (struct frame_stack){path.items, path.count},
                              &tree->nodes.items[node].self, 1, file));
    }
    return NULL;
}
