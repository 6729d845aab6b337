#include "analysis/heap/accumulations.h"

#include "base/large_array.h"

enum {
    WRAPPER_DEPTH = 5 /* of a library's objects around each of the user's */
};

struct load {
    uint64_t own;      /* the weight of the step's objects */
    uint64_t whole;    /* and of all below them */
    uint64_t rest;     /* the part of that which is not below another top */
    uint32_t heaviest; /* of its children, by that; 0, which is a root, for none */
    uint32_t head;     /* the first step of the structure that it is part of, or itself */
    bool is_top;       /* an accumulation may begin here */
};

struct survey {
    const struct path_tree *tree;
    const struct path_step *steps;
    struct load *loads;
    uint64_t least;
};

static void survey_deinit(struct survey *survey)
{
    free(survey->loads);
}

static enum heap_role role_at(const struct survey *survey, uint32_t step)
{
    return path_step_traits(survey->tree, step)->role;
}

static void find_heads(struct survey *survey)
{
    for (uint32_t at = 0; at < survey->tree->steps.count; at++) {
        uint32_t parent = survey->steps[at].parent;
        bool is_part =
            parent != NO_STEP && role_is_part(role_at(survey, survey->loads[parent].head),
                                              role_at(survey, parent), role_at(survey, at));
        survey->loads[at].head = is_part ? survey->loads[parent].head : at;
    }
}

static bool is_own_weight(const struct load *load)
{
    return load->own > load->whole - load->whole / 10;
}

static bool is_few(const struct path_step *step)
{
    return step->objects <= FEW_OBJECTS;
}

/* Whether what it refers to are separate things, each there for a reason of its own. */
static bool has_fields(const struct survey *survey, uint32_t at)
{
    return survey->steps[at].kind == STEP_ROOT ||
           (is_few(&survey->steps[at]) && role_at(survey, at) == ROLE_DATA);
}

/* Many objects, or large ones: they are what is held, and the step before is their holder. */
static bool is_held_itself(const struct survey *survey, uint32_t at)
{
    return survey->steps[at].kind != STEP_ROOT &&
           (!is_few(&survey->steps[at]) || is_own_weight(&survey->loads[at]));
}

/*
 * A top may lie below a step of many objects: a service's singletons are each one object, among the
 * hundreds of entries in its container's dictionary.
 */
static bool is_top(const struct survey *survey, uint32_t at)
{
    const struct path_step *step = &survey->steps[at];
    const struct load *load = &survey->loads[at];

    if (step->kind != STEP_OBJECTS || load->head != at || load->rest < survey->least)
        return step->kind == STEP_ROOT;
    if (!is_held_itself(survey, at) || has_fields(survey, step->parent))
        return true;
    return is_few(step) && role_at(survey, step->parent) == ROLE_ARRAY &&
           survey->loads[step->parent].head == step->parent;
}

static void weigh(struct survey *survey, const uint64_t *weights)
{
    struct load *loads = survey->loads;

    for (uint32_t at = (uint32_t)survey->tree->steps.count; at-- > 0;) {
        struct load *load = &loads[at];
        load->own = weights ? weights[at] : survey->steps[at].bytes;
        load->whole += load->own;
        load->rest += load->own;
        load->is_top = is_top(survey, at);
        if (survey->steps[at].kind == STEP_ROOT)
            continue;

        struct load *parent = &loads[survey->steps[at].parent];
        parent->whole += load->whole;
        if (load->is_top || survey->steps[at].objects + load->rest == 0)
            continue;
        parent->rest += load->rest;
        /* Every timer and registration drags its request's context along, but is not for that. */
        if (role_at(survey, at) != ROLE_CONTEXT &&
            (!parent->heaviest || load->rest >= loads[parent->heaviest].rest))
            parent->heaviest = at;
    }
}

/* The child that most of the step's weight or most of its objects lead to, or else the step. */
static uint32_t follow_most(const struct survey *survey, uint32_t at)
{
    const struct path_step *steps = survey->steps;
    const struct load *load = &survey->loads[at];
    uint32_t next = load->heaviest;

    if (!next ||
        (is_own_weight(load) && is_few(&steps[next]) && !role_is_container(role_at(survey, next))))
        return at;
    return survey->loads[next].rest >= (load->rest - load->own) / 3 ||
                   steps[next].objects > steps[at].objects / 2
               ? next
               : at;
}

/* The user's object in each of a library's entries or tuples says more than that does. */
static uint32_t unwrap(const struct survey *survey, uint32_t wrapper)
{
    uint32_t at = wrapper;

    for (unsigned depth = 0; depth < WRAPPER_DEPTH && !path_step_traits(survey->tree, at)->is_own;
         depth++)
        at = follow_most(survey, at);
    return path_step_traits(survey->tree, at)->is_own && role_at(survey, at) == ROLE_DATA &&
                   survey->steps[at].objects > survey->steps[wrapper].objects / 2
               ? at
               : wrapper;
}

/* Goes down through the nodes, delegates and timers, to what they are there for. */
static uint32_t find_held(const struct survey *survey, uint32_t from)
{
    for (uint32_t next; role_at(survey, from) != ROLE_DATA; from = next) {
        if ((next = follow_most(survey, from)) == from)
            return from;
    }
    return unwrap(survey, from);
}

static struct accumulation accumulation_at(const struct survey *survey, uint32_t top)
{
    uint32_t first = follow_most(survey, top);

    if (is_held_itself(survey, top))
        return (struct accumulation){survey->steps[top].parent, top, find_held(survey, top)};
    return (struct accumulation){top, top, first == top ? top : find_held(survey, first)};
}

static void add(struct accumulations *accumulations, const struct survey *survey,
                struct accumulation accumulation)
{
    if (accumulations->count == MAX_ACCUMULATIONS)
        return;
    accumulations->items[accumulations->count++] = accumulation;
    for (uint32_t at = accumulation.held; at != survey->steps[accumulation.top].parent;
         at = survey->steps[at].parent)
        accumulations->members[at] = (struct membership){(uint8_t)accumulations->count, true};
}

/* The timers whose callbacks or states are the step's objects, or NO_STEP. */
static uint32_t find_timers(const struct survey *survey, uint32_t at)
{
    enum heap_role role = role_at(survey, at);

    if (role != ROLE_DATA && role != ROLE_CLOSURE && role != ROLE_ASYNC_METHOD)
        return NO_STEP;
    do {
        at = survey->steps[at].parent;
        role = role_at(survey, at);
    } while (survey->steps[at].kind == STEP_OBJECTS &&
             (role == ROLE_MACHINERY || role_is_delegate(role)));
    return role == ROLE_TIMER ? at : NO_STEP;
}

/* All timers are in one list. Two kinds of object are two leaks if there are timers for both. */
static bool has_timers_of_its_own(const struct survey *survey, uint32_t at,
                                  const struct accumulation *above)
{
    uint32_t timers = find_timers(survey, at);

    return timers != NO_STEP &&
           (uint64_t)survey->steps[at].objects + survey->steps[above->held].objects <=
               survey->steps[timers].objects;
}

/* Whatever is large, and the elements of a collection, must not get lost for being shared. */
static void join(struct accumulations *accumulations, const struct survey *survey, uint32_t at)
{
    const struct path_step *step = &survey->steps[at];
    struct membership *member = &accumulations->members[at];

    member->number = accumulations->members[step->parent].number;
    if (member->number == 0)
        return;

    const struct accumulation *above = &accumulations->items[member->number - 1];
    bool is_large = survey->loads[at].rest >= survey->least;
    member->is_core = is_large || (survey->loads[step->parent].head == above->top &&
                                   (!is_few(step) || step->depth == 1));
    if (is_large && has_timers_of_its_own(survey, at, above))
        add(accumulations, survey, (struct accumulation){above->holder, at, find_held(survey, at)});
}

struct error *accumulations_init(struct accumulations *accumulations, const struct path_tree *tree,
                                 const uint64_t *weights, uint64_t least)
{
    CLEANUP(survey_deinit) struct survey survey = {tree, tree->steps.items, .least = least};

    *accumulations = (struct accumulations){0};
    TRY_ALLOC(accumulations->members =
                  large_array(tree->steps.count + 1, sizeof(*accumulations->members)));
    TRY_ALLOC(survey.loads = large_array(tree->steps.count + 1, sizeof(*survey.loads)));
    find_heads(&survey);
    weigh(&survey, weights);
    for (uint32_t at = 0; at < tree->steps.count; at++) {
        if (survey.loads[at].is_top && survey.loads[at].rest >= least)
            add(accumulations, &survey, accumulation_at(&survey, at));
        else if (!survey.loads[at].is_top && accumulations->members[at].number == 0)
            join(accumulations, &survey, at);
    }
    return NULL;
}

void accumulations_deinit(struct accumulations *accumulations)
{
    free(accumulations->members);
}
