#include "cli/heap_answers.h"
#include "cli/printer.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    CLEANUP(rooted_heap_deinit) struct rooted_heap old = {0};
    CLEANUP(rooted_heap_deinit) struct rooted_heap new = {0};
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
    return print_heap_growth(&old, &new, &settings->print, invocation->observer);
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
