#include "watch/profiles/window.h"

enum {
    MAX_STACK_FRAMES_IN_WINDOW = 1 << 17,
    MAX_LABELS_AND_FRAMES = 1 << 15,
    LEAST_CODE_CHANGES = 4096, /* or half of all that is loaded, which a new window must be told */
};

static int open_live(void *tracker, uint32_t process, const char *path)
{
    (void)process;
    return tracker_open(tracker, path);
}

static struct error *dispatch_mapping(void *dispatcher, const struct event *event)
{
    return dispatch(dispatcher, event);
}

static struct error *subscribe(struct window *window)
{
    const struct window_context *context = window->context;

    TRY(replaced_frames_init(&window->replaced));
    TRY(symbolizer_subscribe(window->trace.symbolizer, &window->dispatcher));
    for (size_t i = 0; i < SAMPLING_COUNT; i++)
        TRY(sampler_create(sampling_metrics[i], &window->trace, context->handlers[i],
                           context->handler_context, &window->samplers[i]));
    return dispatcher_subscribe(&window->dispatcher, context->subscriptions,
                                context->handler_context);
}

struct error *window_open(struct window *window, struct window_context *context, uint32_t process)
{
    *window = (struct window){
        .context = context,
        .frames.has_source_names = true,
        .trace = {&window->dispatcher,
                  &window->stacks,
                  .frames = &window->frames,
                  context->info,
                  {INT64_MIN, INT64_MAX},
                  .is_picked = true},
    };
    tracker_init(&window->tracker, context->process, process);
    context->emitter.sink = dispatch_mapping;
    context->emitter.context = &window->dispatcher;
    TRY(symbolizer_create(&window->stacks, &window->frames, NULL, &window->trace.symbolizer));
    *symbolizer_locator(window->trace.symbolizer) =
        (struct locator){.open_live = open_live, .context = &window->tracker};
    TRY(subscribe(window));
    vec_for_each (kept, &context->code.kept)
        TRY(window_note_code(window, &kept->event));
    window->code_changes = 0;
    return NULL;
}

void window_close(struct window *window)
{
    if (!window_is_open(window))
        return;
    for (size_t i = 0; i < SAMPLING_COUNT; i++)
        sampler_destroy(window->samplers[i]);
    dispatcher_deinit(&window->dispatcher);
    symbolizer_destroy(window->trace.symbolizer);
    replaced_frames_deinit(&window->replaced);
    tracker_deinit(&window->tracker);
    frame_table_deinit(&window->frames);
    catalog_deinit(&window->stacks);
    vec_deinit(&window->copied_frames);
    vec_deinit(&window->path);
    *window = (struct window){0};
}

bool window_is_full(const struct window *window)
{
    return window->stacks.stack_frames > MAX_STACK_FRAMES_IN_WINDOW ||
           frame_count(&window->frames) > MAX_LABELS_AND_FRAMES ||
           window->code_changes > MAX(LEAST_CODE_CHANGES, window->context->code.kept.count / 2);
}

struct error *window_note_code(struct window *window, const struct event *event)
{
    window->code_changes++;
    return dispatch(&window->replaced.dispatcher, event) ?: dispatch(&window->dispatcher, event);
}

/* The kernel's symbols would take each tracer megabytes, so its time goes to the caller. */
static struct stack without_kernel(struct stack stack)
{
    while (stack.depth > 0 && stack.addresses[0] >= KERNEL_START)
        stack = (struct stack){stack.addresses + 1, stack.depth - 1};
    return stack;
}

struct error *window_take(struct window *window, const struct event *event)
{
    struct native_emitter *emitter = &window->context->emitter;
    bool is_from_kernel = strcmp(event->type->provider, OS_SAMPLES) == 0;

    /* The kernel samples its children too. */
    if (is_from_kernel && event->process != window->tracker.number)
        return NULL;
    if (is_from_kernel)
        TRY(replaced_frames_settle(&window->replaced, &event));

    struct event copy = *event;
    struct stack stack = without_kernel(event_stack(emitter->catalog, event));
    emitter->time = window->trace.latest = event->time;
    if (is_from_kernel)
        TRY(tracker_note_stack(&window->tracker, emitter, stack));
    copy.lent_stack = NULL;
    TRY(catalog_intern_stack(&window->stacks, stack, &copy.stack));
    return dispatch(&window->dispatcher, &copy);
}

/* An address means nothing to a reader, and each would make another stack. */
static struct error *push_copy(struct window *window, uint32_t id, struct frame_table *table)
{
    TRY(vec_extend_to(&window->copied_frames, (size_t)id + 1));
    uint32_t *copied = &window->copied_frames.items[id], copy;
    const struct frame *frame = frame_get(&window->frames, id);

    if (*copied == 0) {
        TRY(frame->kind == FRAME_UNNAMED
                ? frame_label(table, "[unknown]", &copy)
                : frame_intern(table, (struct frame){frame->name, frame->module}, &copy));
        *copied = copy + 1;
    }
    return vec_push(&window->path, *copied - 1);
}

struct error *window_name(struct window *window, enum sampling sampling, struct stack_key key,
                          struct frame_table *table, uint32_t *stack)
{
    struct frame_stack frames;

    window->path.count = 0;
    if (key.label != NO_LABEL)
        TRY(push_copy(window, key.label, table));
    TRY(metric_frames(sampling_metrics[sampling], &window->trace, key.stack, &frames));
    for (size_t i = 0; i < frames.depth; i++)
        TRY(push_copy(window, frames.frames[i], table));
    return frame_table_add_stack(
        table, &(struct frame_stack){window->path.items, window->path.count}, stack);
}
