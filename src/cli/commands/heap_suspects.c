#include "cli/heap_answers.h"
#include "cli/printer.h"

struct settings {
    bool is_full;
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = full_path_flags, .offset = offsetof(struct settings, is_full)},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    const struct words *operands = &invocation->arguments.operands;

    TRY(rooted_heap_load(&heap, invocation, &settings->heap));
    TRY(printer_init(&printer, &settings->print));
    struct suspects_view view = {operands->count > 0 ? operands->items[0] : NULL,
                                 settings->print.top, settings->is_full ? PATH_FULL : PATH_SHORT};
    return print_suspects(&heap.roots, view, invocation->observer, printer.table);
}

const struct command heap_suspects_command = {
    .name = "heap suspects",
    .operands = "HEAP",
    .summary = "Say where memory piles up, what holds it, and what to do",
    .examples = "clrlens heap suspects shop.gcdump\n"
                "clrlens heap suspects -p 1234 --format jsonl",
    .details = "A suspect is a place that keeps at least 1 MB and 2% of the heap alive. No byte is "
               "counted for two. If most of the process's memory is outside the live heap, that is "
               "said too.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
