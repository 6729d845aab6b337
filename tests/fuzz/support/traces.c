#include "support/traces.h"

#include <xxhash.h>

#include "base/match.h"
#include "clr/describe.h"
#include "formats/layouts.h"
#include "formats/nettrace/reader.h"
#include "formats/nettrace/transcriber.h"
#include "support/commands.h"

/* Of all events but loss, in whatever order. */
struct summary {
    uint64_t events;
    uint64_t sum;
};

static uint64_t hash_event(const struct catalog *catalog, const struct event *event)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct stack stack = event_stack(catalog, event);
    struct event_type type = *event->type;

    render_fields(event, &text);
    buffer_puts(&text, starts_with(type.name, NAMELESS_EVENT "(") ? "" : type.name);
    /* In nettrace, the id of one of the runtime's events overrules whatever else was said of it. */
    if (clr_describe(&type))
        buffer_clear(&text);
    buffer_printf(&text, "%s %u %u", type.provider, type.id, catalog_pid(catalog, event->process));
    buffer_append(&text, event->payload, event->size);
    buffer_u64(&text, event->tid);
    buffer_append(&text, stack.addresses, stack.depth * sizeof(*stack.addresses));
    return XXH3_64bits(text.data, text.size);
}

/* `copy` may be NULL. False if the source ended with an error. */
static bool summarise_events(struct source *source, const struct catalog *catalog,
                             struct transcriber *copy, struct summary *summary)
{
    for (const struct event *event; succeeds(source_next(source, &event));) {
        if (!event)
            return true;
        require(event->time >= -LATEST_TIME && event->time <= LATEST_TIME);
        require(event->pointer_size == 4 || event->pointer_size == 8);
        if (copy)
            must(transcribe(copy, event));
        if (event_is_loss(event))
            continue;
        summary->events++;
        summary->sum += hash_event(catalog, event);
    }
    return false;
}

static void require_same(const struct buffer *trace, struct summary expected)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct source_options options = {&catalog, .any_order = true, .lends_stacks = true};
    struct summary found = {0};

    must(stream_from_memory(trace->data, trace->size, &input.stream));
    must(nettrace_open(&input, &options, &source));
    require(summarise_events(source, &catalog, NULL, &found));
    require(found.events == expected.events);
    require(found.sum == expected.sum);
}

bool check_trace(struct data_file *file)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    CLEANUP(transcriber_deinit) struct transcriber transcriber = {0};
    struct summary summary = {0};

    if (!succeeds(data_file_events(file, &(struct source_options){&catalog}, &source)))
        return false;
    must(transcriber_init(&transcriber, &copy, &catalog, &source->info, 0));
    summarise_events(source, &catalog, &transcriber, &summary);
    must(transcriber_finish(&transcriber, &source->info));
    require_same(&copy, summary);
    return true;
}

void fuzz_trace(const char *path, struct cursor input)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};

    if (succeeds(data_file_open(&file, path, READ_ONCE)) && check_trace(&file))
        run_trace_commands(path, input);
}
