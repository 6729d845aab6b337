#include "analysis/heap/paths.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"

struct settings {
    const char *type;
    uint64_t address;
    bool is_full;
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {"type", 0, "GLOB", flag_string, offsetof(struct settings, type),
     "the objects of these types; the namespace may be left out"},
    {"address", 0, "ADDRESS", flag_address, offsetof(struct settings, address), "this one object"},
    {.group = full_path_flags, .offset = offsetof(struct settings, is_full)},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

enum {
    PATHS_SHOWN = 10 /* each takes several lines */
};

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(free_pointer) bool *is_wanted = NULL;

    if (!settings->type == !settings->address)
        return error_usage("say which objects, with either --type GLOB or --address ADDRESS");
    TRY(rooted_heap_load(&heap, invocation, &settings->heap));
    TRY(heap_select_objects(&heap.graph, settings->type, settings->address, &is_wanted));
    settings->print.top = settings->print.top ?: PATHS_SHOWN;
    TRY(printer_init(&printer, &settings->print));
    return heap_paths_tabulate(&heap.roots, is_wanted, settings->is_full ? PATH_FULL : PATH_SHORT,
                               printer.table);
}

const struct command heap_paths_command = {
    .name = "heap paths",
    .operands = "HEAP",
    .summary = "Show why objects are alive: their paths from the roots",
    .examples = "clrlens heap paths shop.gcdump --type Shop.Session\n"
                "clrlens heap paths -p 1234 --type '*Listener'\n"
                "clrlens heap paths shop.gcdump --address 0x7f3a5c012340",
    .details =
        "Each object counts once, under its shortest path from a named static field if it has one, "
        "and otherwise from another root. Paths through the same types are one row. Text shows "
        "each from its last meaningful owner, with a collection as one step.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
