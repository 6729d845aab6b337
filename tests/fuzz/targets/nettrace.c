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

struct copies {
    struct nettrace_copier copier;
    struct nettrace_copy whole;
    struct nettrace_copy late; /* it begins at the second block of events */
    struct buffer whole_bytes;
    struct buffer late_bytes;
    size_t blocks;
};

static void copies_deinit(struct copies *copies)
{
    nettrace_copier_deinit(&copies->copier);
    nettrace_copy_deinit(&copies->whole);
    nettrace_copy_deinit(&copies->late);
    buffer_deinit(&copies->whole_bytes);
    buffer_deinit(&copies->late_bytes);
}

static enum row_fate fate_by_id(void *context, const struct event_type *type)
{
    (void)context;
    return type->id % 3;
}

static struct error *branch_once(void *context)
{
    struct copies *copies = context;

    return ++copies->blocks == 2 ? nettrace_copier_branch(&copies->copier, &copies->late) : NULL;
}

static struct totals totals_of_copy(const struct copies *copies, const struct nettrace_copy *copy)
{
    nettrace_copier_append_ending(&copies->copier, copy, &(struct catalog){0}, false, copy->out);
    return totals_of(cursor_over(copy->out->data, copy->out->size),
                     (struct source_options){.any_order = true}, NULL);
}

static void check_copies(struct cursor input, struct totals expected, bool sifts)
{
    CLEANUP(copies_deinit)
    struct copies copies = {.whole = {&copies.whole_bytes}, .late = {&copies.late_bytes}};

    nettrace_copier_init(&copies.copier, &copies.whole);
    copies.copier.fate_of = sifts ? fate_by_id : NULL;
    copies.copier.between_blocks = sifts ? branch_once : NULL;
    copies.copier.context = &copies;
    totals_of(input, (struct source_options){.any_order = true}, &copies.copier.tap);
    must(nettrace_copier_flush(&copies.copier));

    struct totals found = totals_of_copy(&copies, &copies.whole);
    uint64_t dropped = copies.whole.sieve.dropped_events;
    /* A damaged trace has rows of no known type, which are no events but may be dropped. */
    if (sifts && expected.info.damaged_parts > 0)
        return;
    require(found.events + dropped == expected.events && (dropped || found.sum == expected.sum));
    if (copies.late.size > 0)
        require(totals_of_copy(&copies, &copies.late).events <= found.events);
}

static void compare_readings(struct cursor input)
{
    CLEANUP(ignored_types_deinit) struct ignored_types ignored = {0};
    struct source_options sparse = {.any_order = cursor_left(&input) % 2, .ignored = &ignored};
    struct totals expected = totals_of(input, (struct source_options){.any_order = true}, NULL);

    if (!expected.info.format)
        return;

    struct totals found = totals_of(input, (struct source_options){.lends_stacks = true}, NULL);
    require(found.events == expected.events && found.sum == expected.sum);
    require(totals_of(input, sparse, NULL).events == expected.events);
    /* Only whole blocks of a runtime's format are copied. */
    if (expected.info.version != 4 || expected.info.is_cut)
        return;
    check_copies(input, expected, false);
    check_copies(input, expected, true);
}

void fuzz(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);

    compare_readings(input);
    fuzz_trace(descriptor_path(fd).text, input);
}
