#include "analysis/heap/suspect_kinds.h"

#include "base/match.h"

static enum heap_role role_at(const struct path_tree *tree, uint32_t step)
{
    return path_step_traits(tree, step)->role;
}

/* A delegate with several targets holds an array of delegates of its own type. */
static bool is_subscription(const struct path_tree *tree, uint32_t index)
{
    const struct path_step *steps = tree->steps.items;
    uint32_t list = steps[index].parent;

    return role_at(tree, list) == ROLE_ARRAY && steps[steps[list].parent].type == steps[index].type;
}

static enum suspect_kind kind_of_step(const struct path_tree *tree, uint32_t step)
{
    switch (role_at(tree, step)) {
    case ROLE_CACHE:
        return SUSPECT_CACHE;
    case ROLE_CHANNEL:
        return SUSPECT_CHANNEL;
    case ROLE_QUEUE:
    case ROLE_WORK_QUEUE:
        return SUSPECT_QUEUE;
    case ROLE_DELEGATE:
        return is_subscription(tree, step) ? SUSPECT_EVENT : SUSPECT_OTHER;
    case ROLE_EVENT_HANDLER:
        return SUSPECT_EVENT;
    case ROLE_TIMER:
        return SUSPECT_TIMER;
    case ROLE_CLOSURE:
        return SUSPECT_CLOSURE;
    case ROLE_REGISTRATION:
        return SUSPECT_CANCELLATION;
    case ROLE_ASYNC_METHOD:
        return SUSPECT_ASYNC_METHOD;
    default:
        return SUSPECT_OTHER;
    }
}

/* What the steps from the holder to the held objects show. The first that shows anything counts. */
static enum suspect_kind kind_of_steps(const struct path_tree *tree,
                                       const struct accumulation *accumulation)
{
    enum suspect_kind kind = SUSPECT_OTHER;

    for (uint32_t at = accumulation->held;; at = tree->steps.items[at].parent) {
        kind = kind_of_step(tree, at) ?: kind;
        if (at == accumulation->holder)
            return kind;
    }
}

/* The way to a chain's last object passes a good part of it, and the way to a tree's very little.
 */
static bool is_chain(const struct path_tree *tree, uint32_t index)
{
    const struct path_step *step = &tree->steps.items[index];
    uint64_t length = 0;

    for (uint32_t at = step->last; at != NO_OBJECT; at = shortest_path_holder(tree->paths, at))
        length += tree->object_steps[at] == index;
    return 3 * length >= step->objects / MAX(step->runs, 1);
}

/* A scope of the framework's container has one list: of what it will dispose when it ends. */
static bool is_list_of_scope(const struct path_tree *tree, uint32_t holder)
{
    return strcmp(path_step_name(tree, holder), "System.Collections.Generic.List<System.Object>") ==
               0 &&
           ends_with(path_step_name(tree, tree->steps.items[holder].parent),
                     ".ServiceLookup.ServiceProviderEngineScope");
}

static enum suspect_kind kind_of_linked(const struct path_tree *tree, uint32_t held)
{
    if (strcmp(path_step_name(tree, held), "System.Text.StringBuilder") == 0)
        return SUSPECT_STRING_BUILDER;
    return is_chain(tree, held) ? SUSPECT_CHAIN : SUSPECT_TREE;
}

static enum suspect_kind kind_of_root(const struct root_group *root)
{
    if (root->is_unreachable)
        return SUSPECT_UNREACHABLE;
    if (root->kind == ROOT_FINALIZER_QUEUE)
        return SUSPECT_FINALIZER_QUEUE;
    return root->kind == ROOT_WEAK_TABLE_VALUE ? SUSPECT_WEAK_TABLE : SUSPECT_OTHER;
}

enum suspect_kind suspect_kind_of(const struct path_tree *tree,
                                  const struct accumulation *accumulation)
{
    const struct root_group *root =
        &tree->paths->roots->groups.items[path_step_root(tree, accumulation->holder)];
    const struct path_step *held = &tree->steps.items[accumulation->held];
    enum heap_role role = role_at(tree, accumulation->holder);
    enum suspect_kind kind = kind_of_root(root) ?: kind_of_steps(tree, accumulation);
    bool is_large = accumulation->held == accumulation->top &&
                    accumulation->top != accumulation->holder && held->objects <= FEW_OBJECTS;

    if (kind != SUSPECT_OTHER)
        return kind;
    if (is_large && role == ROLE_ARRAY)
        return SUSPECT_LARGE_OBJECT;
    if (role_is_container(role) || role == ROLE_STORAGE || role == ROLE_NODE)
        return is_list_of_scope(tree, accumulation->holder) ? SUSPECT_DISPOSABLES
                                                            : SUSPECT_COLLECTION;
    if (held->objects > FEW_OBJECTS && held->runs <= held->objects / 2)
        return kind_of_linked(tree, accumulation->held);
    if (tree->steps.items[accumulation->holder].kind == STEP_ROOT &&
        root->kind >= ROOT_STRONG_HANDLE && root->kind <= ROOT_COUNTED_HANDLE)
        return SUSPECT_HANDLES;
    return is_large ? SUSPECT_LARGE_OBJECT : SUSPECT_OTHER;
}
