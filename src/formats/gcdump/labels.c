#include "formats/gcdump/labels.h"

#include "base/match.h"
#include "formats/gcdump/gcdump.h"

#define STATIC_PREFIX "[static var "
#define NO_ROOTS ROOT_KIND_COUNT

/* dotnet-gcdump's tree. Its kinds come in the order of the graph's roots. */
static const struct group {
    const char *label;
    size_t depth;
    enum heap_root_kind kind;
} groups[] = {
    {DOTNET_ROOTS_LABEL, 0, NO_ROOTS},
    {"[static vars]", 1, ROOT_STATIC},
    {"[thread static vars]", 1, ROOT_THREAD_STATIC},
    {"[local vars]", 1, ROOT_STACK},
    {"[other roots]", 1, NO_ROOTS},
    {"[strong Handles]", 2, ROOT_STRONG_HANDLE},
    {"[pinning Handles]", 2, ROOT_PINNED_HANDLE},
    {"[COM/WinRT Objects]", 2, ROOT_COUNTED_HANDLE},
    {"[finalizer Handles]", 2, ROOT_FINALIZER_QUEUE},
    {"[other Handles]", 2, ROOT_OTHER},
    {"[Dependent Handles]", 2, ROOT_WEAK_TABLE_VALUE},
};

/* PerfView's own dumper words them otherwise. The first that matches holds. */
static const struct {
    const char *pattern;
    enum heap_root_kind kind;
} other_spellings[] = {
    {"[not reachable from roots]", ROOT_WEAK_HANDLE},
    {"[*weak*]", ROOT_WEAK_HANDLE},
    {"[local var*]", ROOT_STACK},
    {"[stack*]", ROOT_STACK},
    {"[*pinn*]", ROOT_PINNED_HANDLE},
    {"[strong*]", ROOT_STRONG_HANDLE},
    {"[ref*count*]", ROOT_COUNTED_HANDLE},
    {"[finaliz*]", ROOT_FINALIZER_QUEUE},
    {"[dependent*]", ROOT_WEAK_TABLE_VALUE},
};

static void append_name(struct buffer *name, const char *rest_of_label)
{
    buffer_append(name, rest_of_label, strlen(rest_of_label) - ends_with(rest_of_label, "]"));
}

enum heap_root_kind label_parse(const char *label, enum heap_root_kind outer, struct buffer *name)
{
    if (starts_with(label, STATIC_PREFIX)) {
        append_name(name, label + strlen(STATIC_PREFIX));
        return outer == ROOT_THREAD_STATIC ? outer : ROOT_STATIC;
    }
    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        if (strcmp(label, groups[i].label) == 0)
            return groups[i].kind == NO_ROOTS ? ROOT_OTHER : groups[i].kind;
    }
    for (size_t i = 0; outer == ROOT_OTHER && i < ARRAY_SIZE(other_spellings); i++) {
        if (glob_match(other_spellings[i].pattern, label))
            return other_spellings[i].kind;
    }
    append_name(name, label + starts_with(label, "["));
    return outer;
}

void label_append_text(const struct label *label, struct buffer *out)
{
    if (label->text)
        buffer_puts(out, label->text);
    else if (label->roots->kind <= ROOT_THREAD_STATIC)
        buffer_printf(out, STATIC_PREFIX "%s]", label->roots->name);
    else
        buffer_printf(out, "[%s]", label->roots->name);
}

/* The next root, if it is of this kind. */
static const struct heap_root *peek_root(const struct label_iterator *iterator,
                                         enum heap_root_kind kind)
{
    const struct heap_graph *graph = iterator->graph;

    if (iterator->root == graph->roots.count || graph->roots.items[iterator->root].kind != kind)
        return NULL;
    return &graph->roots.items[iterator->root];
}

static void take_roots(struct label_iterator *iterator, const char *name, struct label *label)
{
    enum heap_root_kind kind = groups[iterator->group].kind;
    const struct heap_root *root = label->roots = peek_root(iterator, kind);

    for (; root && strcmp(root->name, name) == 0; root = peek_root(iterator, kind)) {
        label->root_count++;
        iterator->root++;
    }
}

bool label_next(struct label_iterator *iterator, struct label *label)
{
    for (; iterator->group < ARRAY_SIZE(groups); iterator->group++) {
        const struct group *group = &groups[iterator->group];
        const struct heap_root *root = peek_root(iterator, group->kind);

        if (!iterator->is_in_group && (root || group->kind == NO_ROOTS)) {
            iterator->is_in_group = true;
            *label = (struct label){group->label, group->depth};
            take_roots(iterator, "", label);
            return true;
        }
        if (root) {
            *label = (struct label){NULL, group->depth + 1};
            take_roots(iterator, root->name, label);
            return true;
        }
        iterator->is_in_group = false;
    }
    return false;
}

struct gcdump_totals gcdump_totals(const struct heap_graph *graph)
{
    uint64_t nodes = graph->origin.root_nodes;
    uint64_t references = graph->origin.root_references;

    if (nodes == 0) {
        struct label_iterator labels = {graph};
        for (struct label label; label_next(&labels, &label); nodes++)
            references += label.root_count + (label.depth > 0);
    }
    return (struct gcdump_totals){
        .objects = heap_object_count(graph) + nodes,
        .references = heap_reference_count(graph) + references,
        .root_nodes = nodes,
    };
}
