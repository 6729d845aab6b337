#include "api/frames.h"

#include "api/list.h"

static struct error *copy_frame(struct arena *arena, const struct frame *frame,
                                const struct clrlens_frame **shown)
{
    static const enum clrlens_frame_kind kinds[] = {
        [FRAME_MANAGED] = CLRLENS_FRAME_MANAGED, [FRAME_NATIVE] = CLRLENS_FRAME_NATIVE,
        [FRAME_KERNEL] = CLRLENS_FRAME_KERNEL,   [FRAME_UNNAMED] = CLRLENS_FRAME_UNNAMED,
        [FRAME_LABEL] = CLRLENS_FRAME_LABEL,
    };
    static const enum clrlens_owner owners[OWNER_COUNT] = {
        [OWNER_UNKNOWN] = CLRLENS_OWNER_UNKNOWN,
        [OWNER_RUNTIME] = CLRLENS_OWNER_RUNTIME,
        [OWNER_PACKAGE] = CLRLENS_OWNER_PACKAGE,
        [OWNER_USER] = CLRLENS_OWNER_USER,
    };
    struct clrlens_frame *copy;

    TRY_ALLOC(copy = arena_new(arena, struct clrlens_frame));
    copy->kind = kinds[frame->kind];
    copy->line = frame->line;
    copy->owner = owners[frame->owner];
    TRY_ALLOC(copy->name = arena_string(arena, frame->name));
    TRY_ALLOC(copy->module = arena_string(arena, frame->module));
    TRY_ALLOC(copy->file = arena_string(arena, frame->file));
    TRY_ALLOC(copy->source_name = arena_string(arena, frame->source_name));
    *shown = copy;
    return NULL;
}

struct error *show_frame(struct shown_frames *frames, uint32_t id,
                         const struct clrlens_frame **shown)
{
    if (id >= frames->by_id.count)
        TRY(vec_extend_to(&frames->by_id, frame_count(frames->table)));
    if (!frames->by_id.items[id])
        TRY(copy_frame(frames->arena, frame_get(frames->table, id), &frames->by_id.items[id]));
    *shown = frames->by_id.items[id];
    return NULL;
}

struct error *show_stack(struct shown_frames *frames, struct frame_stack stack,
                         const struct clrlens_frame *const **shown)
{
    const struct clrlens_frame **array;

    TRY_ALLOC(*shown = array = list_pointers(frames->arena, stack.depth));
    for (size_t i = 0; i < stack.depth; i++)
        TRY(show_frame(frames, stack.frames[i], &array[i]));
    return NULL;
}
