#include "analysis/heap/generations.h"
#include "analysis/heap/type_names.h"
#include "cli/heap_operand.h"
#include "cli/printer.h"

struct settings {
    const char *type;
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {"type", 0, "GLOB", flag_string, offsetof(struct settings, type),
     "count only the objects of these types"},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(free_pointer) bool *is_wanted = NULL;

    TRY(heap_load(invocation, &settings->heap, &graph));
    if (settings->type)
        TRY(heap_match_objects(&graph, settings->type, &is_wanted));
    if (graph.ranges.count == 0) {
        notify(invocation->observer, NOTICE_WARNING,
               "this dump does not record generations; one from 'clrlens heap collect' does");
    }
    TRY(printer_init(&printer, &settings->print));
    return heap_generations_tabulate(&graph, is_wanted, printer.table);
}

const struct command heap_generations_command = {
    .name = "heap generations",
    .operands = "HEAP",
    .summary = "Show the heap's size by generation, with the large and pinned heaps apart",
    .examples = "clrlens heap generations shop.gcdump\n"
                "clrlens heap generations -p 1234 --type 'System.Byte[]'",
    .details = "A dump that is not taken from a snapshot runs a full collection, which moves each "
               "survivor up a generation.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
