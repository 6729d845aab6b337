#include "analysis/heap/holders.h"
#include "cli/console.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"

struct settings {
    uint64_t address;
    uint64_t depth;
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {"address", 0, "ADDRESS", flag_address, offsetof(struct settings, address),
     "open the tree at this object"},
    {"depth", 0, "N", flag_number, offsetof(struct settings, depth),
     "how many levels to show; by default 6 in text, and all in jsonl and csv"},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

enum {
    OUTLINE_BREADTH = 10,
    OUTLINE_LEVELS = 6
};

struct answer {
    const struct dominator_tree *tree;
    const struct root_set *roots;
    struct holders_options options;
};

static struct error *write_answer(void *context, struct table *table)
{
    const struct answer *answer = context;
    struct holders_options options = answer->options;
    bool is_outline = table_is_for_people(table);

    options.levels = options.levels ?: is_outline ? OUTLINE_LEVELS : UINT32_MAX;
    return (is_outline ? holders_outline : holders_list)(answer->tree, answer->roots, options,
                                                         table);
}

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap heap = {0};
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};
    uint32_t object = NO_OBJECT;
    size_t breadth = TAKE_AND_RESET(settings->print.top, SIZE_MAX) ?: OUTLINE_BREADTH;

    TRY(rooted_heap_load(&heap, invocation, &settings->heap));
    if (settings->address)
        TRY(find_object_at(&heap.graph, settings->address, &object));
    TRY(dominator_tree_init(&tree, &heap.roots));

    struct holders_options options = {
        .top = settings->address ? dominator_place_of(&tree, object) : WHOLE_HEAP,
        .levels = MIN(settings->depth, UINT32_MAX),
        .breadth = MIN(breadth, UINT32_MAX),
        .has_short_names = terminal_width(STDOUT_FILENO) > 0,
    };
    return printer_write(&settings->print, write_answer,
                         &(struct answer){&tree, &heap.roots, options});
}

const struct command heap_dominators_command = {
    .name = "heap dominators",
    .operands = "HEAP",
    .summary = "Show the objects that keep the most memory alive, as a tree",
    .examples = "clrlens heap dominators shop.gcdump\n"
                "clrlens heap dominators shop.gcdump --address 0x7f3a5c012340\n"
                "clrlens heap dominators shop.gcdump --depth 1 --format csv",
    .details = "An object retains what would be freed if it went, so what two objects share is "
               "retained by neither. Text sums the small objects by type, and gives the address of "
               "the biggest; --top counts the rows of the first level.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
