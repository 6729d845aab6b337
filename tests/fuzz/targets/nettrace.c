/* A nettrace or netperf file. However it is read, it must have the same events. */
#include <xxhash.h>

#include "base/file.h"
#include "formats/nettrace/copier.h"
#include "formats/nettrace/reader.h"
#include "support/traces.h"

/* Of all events but loss, in whatever order. Only the count has those that were ignored. */
struct totals {
    uint64_t events;
    uint64_t sum;
    struct source_info info; /* zero unless the trace was read to its end */
};

static struct error *read_events(struct cursor bytes, struct source_options options,
                                 struct block_tap *tap, struct totals *totals)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(input_deinit) struct input input = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;

    options.catalog = &catalog;
    TRY(stream_from_memory(bytes.at, cursor_left(&bytes), &input.stream));
    TRY(nettrace_open_tapped(&input, &options, tap, &source));
    for (const struct event *event;;) {
        TRY(source_next(source, &event));
        if (!event)
            break;
        if (event_is_loss(event))
            continue;
        struct stack stack = event_stack(&catalog, event);
        totals->events++;
        totals->sum += XXH3_64bits_withSeed(event->payload, event->size, event->tid) ^
                       XXH3_64bits(stack.addresses, stack.depth * sizeof(*stack.addresses));
        if (options.ignored && event->type->id % 4 != 0)
            TRY(ignore_type(options.ignored, event->type));
    }
    totals->events += options.ignored ? options.ignored->skipped_events : 0;
    totals->info = source->info;
    return NULL;
}

static struct totals totals_of(struct cursor bytes, struct source_options options,
                               struct block_tap *tap)
{
    struct totals totals = {0};

    succeeds(read_events(bytes, options, tap, &totals));
    return totals;
}

static void compare_readings(struct cursor input)
{
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    CLEANUP(ignored_types_deinit) struct ignored_types ignored = {0};
    CLEANUP(nettrace_copier_deinit) struct nettrace_copier copier;
    struct source_options stored = {.any_order = true};
    struct source_options sparse = {.any_order = cursor_left(&input) % 2, .ignored = &ignored};

    nettrace_copier_init(&copier, &copy);
    struct totals expected = totals_of(input, stored, &copier.tap);
    if (!expected.info.format)
        return;

    struct totals found = totals_of(input, (struct source_options){.lends_stacks = true}, NULL);
    require(found.events == expected.events && found.sum == expected.sum);
    require(totals_of(input, sparse, NULL).events == expected.events);
    /* Only whole blocks of a runtime's format are copied. */
    if (expected.info.version != 4 || expected.info.is_cut)
        return;
    nettrace_copier_append_ending(&copier, &(struct catalog){0}, false, &copy);
    found = totals_of(cursor_over(copy.data, copy.size), stored, NULL);
    require(found.events == expected.events && found.sum == expected.sum);
}

void fuzz(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);

    compare_readings(input);
    fuzz_trace(descriptor_path(fd).text, input);
}
