#include "model/frame.h"

void frame_table_deinit(struct frame_table *table)
{
    interner_deinit(&table->strings);
    interner_deinit(&table->frames);
    interner_deinit(&table->stacks);
}

struct error *frame_intern(struct frame_table *table, struct frame frame, uint32_t *id)
{
    _Static_assert(sizeof(frame) == 5 * sizeof(char *) + 8, "a key must have no padding");

    /* With their strings shared, equal frames have equal bytes. */
    TRY(intern_text(&table->strings, frame.runtime_name ?: frame.name ?: "", &frame.runtime_name));
    TRY(intern_text(&table->strings, frame.source_name ?: frame.runtime_name, &frame.source_name));
    frame.name = table->has_source_names ? frame.source_name : frame.runtime_name;
    TRY(intern_text(&table->strings, frame.module ?: "", &frame.module));
    TRY(intern_text(&table->strings, frame.file ?: "", &frame.file));
    return intern(&table->frames, &frame, sizeof(frame), id);
}

size_t frame_stack_find_user(const struct frame_table *table, struct frame_stack stack)
{
    size_t place = 0;

    while (place < stack.depth && frame_get(table, stack.frames[place])->owner != OWNER_USER)
        place++;
    return place;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_MANAGED] = "managed", [FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel",
        [FRAME_UNNAMED] = "unnamed", [FRAME_LABEL] = "label",
    };

    return names[kind];
}

struct error *frame_stack_intern(struct interner *stacks, struct frame_stack *stack, uint32_t *id)
{
    TRY(intern(stacks, stack->frames, stack->depth * sizeof(*stack->frames), id));
    stack->frames = interner_get(stacks, *id);
    return NULL;
}

struct error *frame_table_add_stack(struct frame_table *table, struct frame_stack *stack,
                                    uint32_t *id)
{
    return frame_stack_intern(&table->stacks, stack, id);
}

struct frame_stack frame_table_stack(const struct frame_table *table, uint32_t id)
{
    const struct interned *stack = &table->stacks.entries.items[id];

    return (struct frame_stack){stack->bytes, stack->size / sizeof(uint32_t)};
}
