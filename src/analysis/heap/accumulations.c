#include "analysis/heap/accumulations.h"

enum {
    DELEGATE_SIZE = 64
};

struct step_load {
    uint64_t bytes;          /* of the step's objects and of all below them */
    uint64_t bytes_of_trunk; /* the part of those that is below steps on the trunk */
    uint32_t heaviest;       /* of its other children; 0, which is a root, for none */
    bool is_trunk;           /* a root, or heavy and with few objects */
};

/*
 * A delegate with several targets holds an object[] of delegates of its own type. A program's own
 * delegate types are known only by their size.
 */
static bool is_subscription(const struct path_tree *tree, uint32_t index)
{
    const struct path_step *step = &tree->steps.items[index];
    enum type_role role = type_role_of(path_step_name(tree, index));
    uint64_t size = heap_object_size(tree->paths->roots->graph, step->example);

    return strcmp(path_step_name(tree, step->parent), "System.Object[]") == 0 && step->depth > 2 &&
           tree->steps.items[tree->steps.items[step->parent].parent].type == step->type &&
           (role == ROLE_DELEGATE || (role == ROLE_DATA && size == DELEGATE_SIZE));
}

enum type_role accumulation_step_role(const struct path_tree *tree, uint32_t step)
{
    if (tree->steps.items[step].kind != STEP_OBJECTS)
        return ROLE_MACHINERY;
    return is_subscription(tree, step) ? ROLE_EVENT_HANDLER
                                       : type_role_of(path_step_name(tree, step));
}

static bool is_own_weight(const struct path_step *step, const struct step_load *load)
{
    return step->bytes > load->bytes - load->bytes / 10;
}

static uint64_t bytes_off_trunk(const struct step_load *load)
{
    return load->bytes - load->bytes_of_trunk;
}

/*
 * The trunk may resume below a step of many objects: a service's singletons are each one object,
 * among the hundreds of entries in its container's dictionary.
 */
static void weigh(const struct path_tree *tree, struct step_load *loads, uint64_t least)
{
    for (uint32_t at = (uint32_t)tree->steps.count; at-- > 0;) {
        const struct path_step *step = &tree->steps.items[at];
        struct step_load *load = &loads[at];

        load->bytes += step->bytes;
        load->is_trunk = step->kind == STEP_ROOT ||
                         (step->kind == STEP_OBJECTS && step->objects <= FEW_OBJECTS &&
                          load->bytes >= least && !is_own_weight(step, load));
        if (step->kind == STEP_ROOT)
            continue;

        struct step_load *parent = &loads[step->parent];
        parent->bytes += load->bytes;
        parent->bytes_of_trunk += load->is_trunk ? load->bytes : load->bytes_of_trunk;
        if (!load->is_trunk && (!parent->heaviest ||
                                bytes_off_trunk(load) >= bytes_off_trunk(&loads[parent->heaviest])))
            parent->heaviest = at;
    }
}

/* Goes down through the nodes, delegates and timers, to what they are there for. */
static uint32_t find_held(const struct path_tree *tree, const struct step_load *loads, uint32_t fan)
{
    const struct path_step *steps = tree->steps.items;
    uint32_t held = loads[fan].heaviest;
    uint64_t bytes_below = bytes_off_trunk(&loads[fan]) - steps[fan].bytes;

    if (!held || bytes_off_trunk(&loads[held]) < bytes_below / 3)
        return fan;
    while (accumulation_step_role(tree, held) != ROLE_DATA) {
        uint32_t next = loads[held].heaviest;
        if (!next || (bytes_off_trunk(&loads[next]) < bytes_off_trunk(&loads[held]) / 3 &&
                      steps[next].objects < steps[held].objects / 2 + 1))
            break;
        if (is_own_weight(&steps[held], &loads[held]) && steps[next].objects <= FEW_OBJECTS)
            break;
        held = next;
    }
    return held;
}

/* Goes up from an array or other part to the collection or event that it belongs to. */
static uint32_t find_holder(const struct path_tree *tree, uint32_t fan)
{
    uint32_t at = fan;

    while (accumulation_step_role(tree, at) == ROLE_ARRAY ||
           accumulation_step_role(tree, at) == ROLE_COLLECTION_PART)
        at = tree->steps.items[at].parent;

    enum type_role role = accumulation_step_role(tree, at);
    return role == ROLE_COLLECTION || role == ROLE_EVENT_HANDLER || role == ROLE_DELEGATE ? at
                                                                                          : fan;
}

struct error *accumulations_find(const struct path_tree *tree, struct accumulations *accumulations)
{
    CLEANUP(free_pointer) struct step_load *loads = NULL;
    uint64_t least = tree->paths->roots->graph->bytes / MAX_ACCUMULATIONS + 1;

    accumulations->count = 0;
    TRY_ALLOC(loads = calloc(tree->steps.count + 1, sizeof(*loads)));
    weigh(tree, loads, least);
    for (uint32_t fan = 0; fan < tree->steps.count && accumulations->count < MAX_ACCUMULATIONS;
         fan++) {
        if (loads[fan].is_trunk && bytes_off_trunk(&loads[fan]) >= least) {
            accumulations->items[accumulations->count++] =
                (struct accumulation){find_holder(tree, fan), fan, find_held(tree, loads, fan)};
        }
    }
    return NULL;
}
