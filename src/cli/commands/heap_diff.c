#include "analysis/heap/growth.h"
#include "base/units.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "formats/gcdump/gcdump.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *remark_totals(const struct heap_graph *old, const struct heap_graph *new,
                                   struct table *table)
{
    return table_remark(table, "The heap went from %s in %s objects to %s in %s.\n",
                        human_bytes(old->bytes).text, human_count(gcdump_totals(old).objects).text,
                        human_bytes(new->bytes).text, human_count(gcdump_totals(new).objects).text);
}

static struct error *remark_paths(const struct heap_growth *growth, struct table *table)
{
    vec_for_each (row, &growth->types) {
        if (row->path.count == 0)
            continue;
        TRY(table_remark(
            table, "\n+%s (%s%s object%s) under", human_bytes(row->path_bytes_delta).text,
            row->path_count_delta < 0 ? "-" : "+", human_count(llabs(row->path_count_delta)).text,
            plural(llabs(row->path_count_delta))));
        TRY(remark_path(table, &row->owner_path.steps));
    }
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap old = {0};
    CLEANUP(rooted_heap_deinit) struct rooted_heap new = {0};
    CLEANUP(heap_growth_deinit) struct heap_growth growth = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    struct words *operands = &invocation->arguments.operands;

    bool is_live = operands->count < 2 && heap_target_is_given(&settings->heap, invocation);
    uint32_t pid = is_live ? ANY_PID : heap_picked_pid(&settings->heap);
    if (operands->count + is_live != 2) {
        return error_hint(error_usage("a diff takes two heaps"),
                          "Name the earlier dump, and then a later one or a process with -p PID.");
    }
    TRY(heap_load_file(operands->items[0], pid, &settings->heap.capture.symbols,
                       invocation->observer, &old.graph));
    TRY(rooted_heap_find_roots(&old, invocation->observer));
    /* What is left of the operands is an ordinary HEAP. */
    operands->items[0] = operands->items[--operands->count];
    TRY(rooted_heap_load(&new, invocation, &settings->heap));
    heap_warn_if_unrelated(&old.graph, &new.graph, invocation->observer);
    TRY(heap_growth_init(&growth, &old.roots, &new.roots));

    TRY(printer_init(&printer, &settings->print));
    TRY(remark_totals(&old.graph, &new.graph, printer.table));
    TRY(heap_growth_tabulate(&growth, printer.table));
    return remark_paths(&growth, printer.table);
}

const struct command heap_diff_command = {
    .name = "heap diff",
    .operands = "OLD NEW",
    .summary = "Show what grew between two dumps, and under which path",
    .examples = "clrlens heap diff before.gcdump after.gcdump\n"
                "clrlens heap diff before.gcdump -p 1234",
    .details = "NEW may be a running process. The five types that grew most come with the path "
               "under which they did.",
    .min_operands = 1,
    .max_operands = 2,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
