#include "analysis/compilations.h"

#include "clr/names.h"
#include "clr/providers.h"

enum {
    MAX_NESTING = 8,
    FLAG_JITTED = 0x8,
    TIER_SHIFT = 7
};

static const char *const tiers[] = {
    NULL,
    "MinOptJitted",
    "Optimized",
    "QuickJitted",
    "OptimizedTier1",
    "OptimizedTier1OSR",
    "QuickJittedInstrumented",
    "OptimizedTier1Instrumented",
};

/* Compiling a method can run code, which must be compiled first. */
struct compiler {
    size_t depth;
    struct job {
        uint64_t method_id;
        int64_t start;
        uint32_t il_size;
    } jobs[MAX_NESTING];
};

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    struct compilations *compilations = context;
    struct compiler *compiler;

    TRY(vec_entry(&compilations->compilers, &compilations->threads, thread_key(event), &compiler));
    if (compiler->depth == MAX_NESTING) /* those have failed, which no event tells */
        compiler->depth = 0;
    compiler->jobs[compiler->depth++] =
        (struct job){fields[0].uint, event->time, (uint32_t)fields[1].uint};
    return NULL;
}

static void find_start(struct compiler *compiler, struct compilation *compilation)
{
    for (size_t i = compiler->depth; i-- > 0;) {
        if (compiler->jobs[i].method_id != compilation->method_id)
            continue;
        compilation->has_start = true;
        compilation->period.start = compiler->jobs[i].start;
        compilation->il_size = compiler->jobs[i].il_size;
        compiler->depth = i;
        return;
    }
}

static struct error *copy_name(struct compilations *compilations, const struct value *type,
                               const struct value *method, const char **copy)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    clr_append_method_name(&name, value_as_text(type), value_as_text(method));
    return arena_take_text(&compilations->names, &name, copy);
}

static struct error *on_load(void *context, const struct event *event, const struct value *fields)
{
    struct compilations *compilations = context;
    struct compilation compilation = {
        .process = event->process,
        .tid = event->tid,
        .method_id = fields[0].uint,
        .address = fields[1].uint,
        .native_size = (uint32_t)fields[2].uint,
        .tier = tiers[(fields[3].uint >> TIER_SHIFT) % ARRAY_SIZE(tiers)],
        .period = {event->time, event->time},
    };
    struct compiler *compiler;

    TRY(vec_entry(&compilations->compilers, &compilations->threads, thread_key(event), &compiler));
    find_start(compiler, &compilation);
    if (!compilations->trace->is_picked || !(compilation.has_start || fields[3].uint & FLAG_JITTED))
        return NULL;
    if (fields[5].kind == VALUE_TEXT)
        TRY(copy_name(compilations, &fields[4], &fields[5], &compilation.name));
    return vec_push(&compilations->finished, compilation);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "MethodJittingStarted", on_start, {"MethodID", "MethodILSize"}},
    {CLR_RUNTIME,
     "MethodLoad*",
     on_load,
     {"MethodID", "MethodStartAddress", "MethodSize", "MethodFlags", "MethodNamespace",
      "MethodName"}},
    {0},
};

struct error *compilations_init(struct compilations *compilations, struct trace *trace)
{
    *compilations = (struct compilations){.trace = trace};
    pin_set(&compilations->pin);
    return dispatcher_subscribe(trace->events, subscriptions, compilations);
}

void compilations_deinit(struct compilations *compilations)
{
    pin_check(&compilations->pin);
    vec_deinit(&compilations->finished);
    vec_deinit(&compilations->compilers);
    map_deinit(&compilations->threads);
    arena_deinit(&compilations->names);
}

struct error *compilations_finish(struct compilations *compilations)
{
    struct trace *trace = compilations->trace;

    vec_for_each (compilation, &compilations->finished) {
        uint32_t frame;
        if (compilation->name)
            continue;
        TRY(symbolizer_frame_at(trace->symbolizer, compilation->process, compilation->address,
                                compilation->period.end, &frame));
        compilation->name = frame_get(trace->frames, frame)->name;
    }
    return NULL;
}
