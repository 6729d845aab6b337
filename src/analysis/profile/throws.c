/* Exceptions: a sample for each throw, labelled with its type. */
#include "analysis/profile/metric.h"
#include "base/match.h"
#include "clr/providers.h"

static struct error *on_throw(void *context, const struct event *event, const struct value *fields)
{
    struct sampler *sampler = context;
    struct sample sample;

    if (!sampler->trace->is_picked)
        return NULL;
    TRY(sample_of_event(sampler, event, &sample));
    TRY(sampler_type_label(sampler, value_as_text(&fields[0]), &sample.label));
    return sampler->handle(sampler->context, &sample);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "ExceptionThrown", on_throw, {"ExceptionType"}},
    {0},
};

/* These only throw for their caller. */
static const char *const plumbing[] = {
    ETW_PLUMBING,
    "System.Runtime.EH.*",
    "System.Runtime.StackFrameIterator.*",
    "System.Runtime.ExceptionServices.InternalCalls.*",
    "System.*ThrowHelper.*",
    "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw",
    "System.Runtime.CompilerServices.*TaskAwaiter*",
    NULL,
};

const struct metric exceptions_metric = {
    .name = "exceptions",
    .unit = WEIGHT_COUNT,
    .events = "exceptions",
    .recorded_with = "the runtime's exception events",
    .ranges = {{CLR_RUNTIME, KEYWORD_EXCEPTION, LEVEL_INFORMATIONAL}},
    .subscriptions = subscriptions,
    .sampler_size = sizeof(struct sampler),
    .plumbing = plumbing,
};

struct error *throw_is_rethrow(struct trace *trace, uint32_t site, bool *is_rethrow)
{
    struct frame_stack stack;

    *is_rethrow = false;
    TRY(symbolizer_frames(trace->symbolizer, site, &stack));
    for (size_t i = 0; i < stack.depth && !*is_rethrow; i++) {
        const struct frame *frame = frame_get(trace->frames, stack.frames[i]);
        if (frame->kind == FRAME_MANAGED &&
            !glob_match_any(exceptions_metric.plumbing, frame->runtime_name))
            break;
        *is_rethrow = ends_with(frame->runtime_name, ".ExceptionDispatchInfo.Throw");
    }
    return NULL;
}
