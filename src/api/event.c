#include "api/event.h"

#include "api/errors.h"
#include "base/c_locale.h"

void shown_event_init(struct shown_event *shown, struct trace_input *input)
{
    *shown = (struct shown_event){.input = input, .frames = {&input->frames, &shown->arena}};
}

void shown_event_deinit(struct shown_event *shown)
{
    payload_decoder_deinit(&shown->decoder);
    vec_deinit(&shown->stack);
    shown_frames_deinit(&shown->frames);
    arena_deinit(&shown->arena);
}

const struct clrlens_event *show_event(struct shown_event *shown, const struct event *event)
{
    shown->event = event;
    shown->fields.kind = VALUE_NULL;
    if (!event)
        return NULL;

    const struct event_type *type = event->type;
    shown->public = (struct clrlens_event){
        .time_ns = event->time,
        .pid = (pid_t)catalog_pid(&shown->input->catalog, event->process),
        .tid = event->tid,
        .provider = type->provider,
        .name = type->name,
        .id = type->id,
        .version = type->version,
        .level = type->level,
        .opcode = type->opcode,
        .keywords = type->keywords,
        .lost = event_is_loss(event) ? load_u64(event->payload) : 0,
    };
    return &shown->public;
}

static struct error *find_shown(const struct clrlens_event *event, struct shown_event **shown)
{
    *shown = CONTAINER_OF(event, struct shown_event, public);
    return (*shown)->event ? NULL : error_usage("the trace has moved on from this event");
}

static struct error *decode(const struct clrlens_event *event, const struct clrlens_value **fields)
{
    struct shown_event *shown;
    struct value record;

    TRY(find_shown(event, &shown));
    if (shown->fields.kind == VALUE_NULL) {
        TRY(payload_decode(&shown->decoder, shown->event, &record));
        shown->fields = record;
    }
    *fields = (const struct clrlens_value *)&shown->fields;
    return NULL;
}

struct clrlens_error *clrlens_event_fields(const struct clrlens_event *event,
                                           const struct clrlens_value **fields)
{
    IN_C_LOCALE;
    *fields = NULL;
    return publish(decode(event, fields));
}

static struct error *name_stack(struct shown_event *shown)
{
    struct trace_input *input = shown->input;
    struct frame_stack stack;
    uint32_t site;

    if (input->need < TRACE_STACKS)
        return error_usage("the trace was opened without CLRLENS_TRACE_STACKS");
    shown->stack.count = 0;
    TRY(symbolizer_site(input->symbolizer, shown->event, &site));
    TRY(symbolizer_lines(input->symbolizer, site, &stack));
    for (size_t i = 0; i < stack.depth; i++) {
        const struct clrlens_frame *frame;
        TRY(show_frame(&shown->frames, stack.frames[i], &frame));
        TRY(vec_push(&shown->stack, frame));
    }
    return vec_push(&shown->stack, NULL);
}

struct clrlens_error *clrlens_event_stack(const struct clrlens_event *event,
                                          const struct clrlens_frame *const **frames)
{
    struct shown_event *shown;

    IN_C_LOCALE;
    struct error *error = find_shown(event, &shown) ?: name_stack(shown);
    *frames = error ? NULL : shown->stack.items;
    return publish(error);
}
