#include "analysis/stack_cell.h"

#include "base/match.h"
#include "base/wording.h"
#include "clr/names.h"

enum {
    LEAF_FRAMES = 3,
    USUAL_LINES = 8,
    MOST_LINES = 1000,
    SHORTEST_FOLD = 2, /* a line for one frame saves nothing */
    NAMED_MODULES = 2,
};

struct filler {
    struct stack_cell *cell;
    const struct frame_table *frames;
    struct frame_stack stack;
    size_t done; /* frames that are shown or folded */
};

void stack_cell_deinit(struct stack_cell *cell)
{
    vec_deinit(&cell->items);
    arena_deinit(&cell->labels);
}

static const struct frame *frame_at(const struct filler *filler, size_t index)
{
    return frame_get(filler->frames, filler->stack.frames[index]);
}

static struct error *show_until(struct filler *filler, size_t end)
{
    for (; filler->done < MIN(end, filler->stack.depth); filler->done++)
        TRY(vec_push(&filler->cell->items, value_frame(frame_at(filler, filler->done))));
    return NULL;
}

static struct error *add_label(struct stack_cell *cell, struct buffer *text)
{
    const char *label;

    TRY(arena_take_text(&cell->labels, text, &label));
    return vec_push(&cell->items, value_text(label));
}

/* "[23 frames in Microsoft.AspNetCore.Mvc.Core, Serilog and others]". Modules are interned. */
static struct error *fold_until(struct filler *filler, size_t end)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *named[NAMED_MODULES] = {0};
    size_t count = 0;

    if (end < filler->done + SHORTEST_FOLD)
        return show_until(filler, end);
    buffer_printf(&text, "[%zu frames", end - filler->done);
    for (size_t i = filler->done; i < end && count <= NAMED_MODULES; i++) {
        const struct frame *frame = frame_at(filler, i);
        if (!*frame->module || starts_with(frame->runtime_name, DYNAMIC_TYPE ".") ||
            frame->module == named[0] || frame->module == named[1])
            continue;
        if (count++ == NAMED_MODULES)
            buffer_puts(&text, " and others");
        else
            buffer_printf(&text, "%s%s", count == 1 ? " in " : ", ",
                          named[count - 1] = frame->module);
    }
    buffer_putc(&text, ']');
    filler->done = end;
    return add_label(filler->cell, &text);
}

/* Code of an unknown owner may be the user's. */
static bool is_library(const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE || frame->kind == FRAME_KERNEL ||
           frame->owner == OWNER_PACKAGE || frame->owner == OWNER_RUNTIME;
}

/* The innermost frames say what happens, down to the managed method that makes it happen. */
static size_t count_leaf_frames(const struct filler *filler, size_t run_end)
{
    size_t native = 0;

    while (native < run_end && frame_at(filler, native)->kind != FRAME_MANAGED)
        native++;
    return MAX(MIN(native + 1, USUAL_LINES), LEAF_FRAMES);
}

static struct error *fold_run(struct filler *filler)
{
    size_t end = filler->done;

    while (end < filler->stack.depth && is_library(frame_at(filler, end)))
        end++;
    bool is_entered = end < filler->stack.depth && frame_at(filler, end)->owner == OWNER_USER;
    if (filler->done == 0)
        TRY(show_until(filler,
                       MIN(end, is_entered ? count_leaf_frames(filler, end) : USUAL_LINES)));
    TRY(fold_until(filler, end - is_entered));
    return show_until(filler, end);
}

/* It goes on until the user's own code, and a little further. */
static struct error *fold(struct filler *filler, size_t lines)
{
    size_t depth = filler->stack.depth;
    size_t user = frame_stack_find_user(filler->frames, filler->stack);

    while (filler->done < depth) {
        bool is_due = user < depth && filler->done <= user;
        if (!is_due && filler->cell->items.count >= lines && filler->done + 1 < depth)
            break;
        TRY(is_library(frame_at(filler, filler->done)) ? fold_run(filler)
                                                       : show_until(filler, filler->done + 1));
    }
    return NULL;
}

struct error *stack_cell_fill(struct stack_cell *cell, const struct frame_table *frames,
                              struct frame_stack stack, size_t limit, struct value *value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct filler filler = {cell, frames, stack};

    cell->items.count = 0;
    arena_reset(&cell->labels);
    if (limit == 0 || limit == FOLDED_FRAMES)
        TRY(fold(&filler, limit ? MOST_LINES : USUAL_LINES));
    else
        TRY(show_until(&filler, limit));
    if (filler.done < stack.depth) {
        buffer_printf(&text, reword("[%zu more]"), stack.depth - filler.done);
        TRY(add_label(cell, &text));
    }
    *value = value_list(cell->items.items, cell->items.count);
    return NULL;
}
