#include "analysis/spans.h"

#include "analysis/collections.h"
#include "analysis/compilations.h"

struct runtime_spans {
    struct collections collections;
    struct compilations compilations;
    span_handler *handle;
    void *context;
};

struct error *runtime_spans_create(struct trace *trace, span_handler *handle, void *context,
                                   struct runtime_spans **spans)
{
    TRY_ALLOC(*spans = malloc(sizeof(**spans)));
    **spans = (struct runtime_spans){.handle = handle, .context = context};
    TRY(collections_init(&(*spans)->collections, trace));
    return compilations_init(&(*spans)->compilations, trace);
}

void runtime_spans_destroy(struct runtime_spans *spans)
{
    if (!spans)
        return;
    collections_deinit(&spans->collections);
    compilations_deinit(&spans->compilations);
    free(spans);
}

static struct value named(const char *name, struct value value)
{
    value.name = name;
    return value;
}

static struct error *give_collection(struct runtime_spans *spans,
                                     const struct collection *collection)
{
    static const char *const names[] = {"GC gen 0", "GC gen 1", "GC gen 2"};
    bool is_background = collection->kind == COLLECTION_BACKGROUND;
    struct value details[] = {
        named("number", value_uint(collection->number)),
        named("reason", value_text(collection->reason)),
        named("pause_ms", value_milliseconds(collection->pause)),
        named("before_bytes",
              value_if(collection->has_history, value_uint(collection->size_before))),
        named("after_bytes", value_if(collection->has_stats, value_uint(collection->size_after))),
    };
    struct span span = {
        .category = "gc",
        .name = is_background ? "GC gen 2, background" : names[collection->generation],
        .start = collection->period.start,
        .end = collection->period.end,
        .process = collection->process,
        .tid = collection->tid,
        .is_concurrent = is_background,
        .details = value_record(details, ARRAY_SIZE(details)),
    };
    return spans->handle(spans->context, &span);
}

static struct error *give_pause(struct runtime_spans *spans, const struct pause *pause,
                                const struct collection *collection)
{
    struct value number = named("number", value_uint(collection->number));
    struct span span = {
        .category = "gc pause",
        .name = "GC pause",
        .start = pause->period.start,
        .end = pause->period.end,
        .process = collection->process,
        .tid = pause->tid,
        .details = value_record(&number, 1),
    };
    return spans->handle(spans->context, &span);
}

static struct error *give_compilation(struct runtime_spans *spans,
                                      const struct compilation *compilation)
{
    struct value details[] = {
        named("tier", value_text(compilation->tier)),
        named("native_bytes", value_uint(compilation->native_size)),
    };
    struct span span = {
        .category = "jit",
        .name = compilation->name,
        .start = compilation->period.start,
        .end = compilation->period.end,
        .process = compilation->process,
        .tid = compilation->tid,
        .details = value_record(details, ARRAY_SIZE(details)),
    };
    return spans->handle(spans->context, &span);
}

struct error *runtime_spans_finish(struct runtime_spans *spans)
{
    vec_for_each (pause, &spans->collections.pauses) {
        const struct collection *served = &spans->collections.all.items[pause->collection];
        if (served->is_picked)
            TRY(give_pause(spans, pause, served));
    }
    vec_for_each (collection, &spans->collections.all) {
        if (collection->is_picked && collection->has_ended)
            TRY(give_collection(spans, collection));
    }
    TRY(compilations_finish(&spans->compilations));
    vec_for_each (compilation, &spans->compilations.finished) {
        if (compilation->has_start)
            TRY(give_compilation(spans, compilation));
    }
    return NULL;
}
