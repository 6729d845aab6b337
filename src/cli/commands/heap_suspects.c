#include "cli/heap_answers.h"
#include "cli/printer.h"

struct settings {
    bool is_full;
    bool shows_values;
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = full_path_flags, .offset = offsetof(struct settings, is_full)},
    {"values", 0, NULL, flag_switch, offsetof(struct settings, shows_values),
     "show a few keys or items of each collection, which may be secret; it needs a core or a "
     "process"},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

struct answer {
    const struct root_set *roots;
    struct suspects_view view;
    struct observer *observer;
};

static struct error *write_answer(void *context, struct table *table)
{
    const struct answer *answer = context;

    return print_suspects(answer->roots, answer->view, answer->observer, table);
}

static struct error *print(struct invocation *invocation, const struct rooted_heap *heap,
                           struct snapshot *contents)
{
    const struct settings *settings = invocation->settings;
    const struct words *operands = &invocation->arguments.operands;
    struct suspects_view view = {operands->count > 0 ? operands->items[0] : NULL,
                                 settings->print.top, settings->is_full ? PATH_FULL : PATH_SHORT,
                                 contents};

    return printer_write(&settings->print, write_answer,
                         &(struct answer){&heap->roots, view, invocation->observer});
}

static struct error *print_with_values(struct invocation *invocation, struct snapshot_input *input)
{
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};

    TRY(heap_read_contents(input, &heap.graph));
    TRY(rooted_heap_find_roots(&heap, invocation->observer));
    return print(invocation, &heap, input->snapshot);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    enum heap_route route = settings->heap.capture.route;

    if (settings->shows_values && route != ROUTE_AUTO && route != ROUTE_SNAPSHOT)
        return error_usage("--values needs --via snapshot: a walk has no contents");
    if (settings->shows_values)
        return heap_with_contents(invocation, &settings->heap, print_with_values);
    TRY(rooted_heap_load(&heap, invocation, &settings->heap));
    return print(invocation, &heap, NULL);
}

const struct command heap_suspects_command = {
    .name = "heap suspects",
    .operands = "HEAP",
    .summary = "Say where memory piles up, what holds it, and what to do",
    .examples = "clrlens heap suspects shop.gcdump\n"
                "clrlens heap suspects -p 1234 --format jsonl",
    .details =
        "A suspect is a place that keeps at least 1 MB and 2% of the heap alive. No byte is "
        "counted twice. It also says if most of the process's memory is outside the live heap.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
