#include "analysis/heap/dominators.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/type_rows.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "formats/gcdump/gcdump.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
    const char *type;
    bool wants_retained;
};

static const struct flag flags[] = {
    {"type", 0, "GLOB", flag_string, offsetof(struct settings, type),
     "only types with such a name, such as '*Session*'"},
    {"retained", 0, NULL, flag_switch, offsetof(struct settings, wants_retained),
     "add the bytes that each type's objects keep alive, and sort by those"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

static struct error *find_retained(struct rooted_heap *heap, struct observer *observer,
                                   uint64_t **bytes)
{
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};

    TRY(rooted_heap_find_roots(heap, observer));
    TRY(dominator_tree_init(&tree, &heap->roots));
    return dominator_retained_by_type(&tree, bytes);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(free_pointer) bool *is_match = NULL;
    CLEANUP(free_pointer) uint64_t *retained_bytes = NULL;
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(heap_load(invocation, &settings->heap, &heap.graph));
    if (settings->type)
        TRY(heap_match_types(&heap.graph, settings->type, &is_match));
    if (settings->wants_retained)
        TRY(find_retained(&heap, invocation->observer, &retained_bytes));
    TRY(printer_init(&printer, &settings->print));
    struct types_options options = {is_match, retained_bytes,
                                    is_match ? 0 : gcdump_totals(&heap.graph).root_nodes};
    return heap_types_tabulate(&heap.graph, options, printer.table);
}

const struct command heap_types_command = {
    .name = "heap types",
    .operands = "HEAP",
    .summary = "List a heap's types by the bytes that their objects take",
    .examples = "clrlens heap types app.gcdump\n"
                "clrlens heap types app.gcdump --retained\n"
                "clrlens heap types -p 1234 --type 'Shop.*'",
    .details = "HEAP is a .gcdump, a core, a trace that holds a heap walk, or a running process.\n"
               "The row " ROOTS_ROW " counts the nodes in which a .gcdump lists its roots. They "
               "have no size, but every tool counts them among the objects.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
