/* Paths show where the accumulations are, and dominators how big. The two are never in memory
 * together. */
#include "analysis/heap/suspects.h"

#include "analysis/heap/claims.h"
#include "analysis/heap/dominators.h"

static enum suspect_kind kind_of_role(enum type_role role)
{
    switch (role) {
    case ROLE_EVENT_HANDLER:
        return SUSPECT_EVENT;
    case ROLE_TIMER:
        return SUSPECT_TIMER;
    case ROLE_CLOSURE:
        return SUSPECT_CLOSURE;
    case ROLE_CANCELLATION:
        return SUSPECT_CANCELLATION;
    case ROLE_ASYNC_METHOD:
        return SUSPECT_ASYNC_METHOD;
    default:
        return SUSPECT_OTHER;
    }
}

/* What the steps from `last` up to just below `above` show. The one nearest the root counts. */
static enum suspect_kind kind_of_steps(const struct path_tree *tree, uint32_t above, uint32_t last)
{
    enum suspect_kind kind = SUSPECT_OTHER;

    for (uint32_t at = last; at != above; at = tree->steps.items[at].parent)
        kind = kind_of_role(accumulation_step_role(tree, at)) ?: kind;
    return kind;
}

static enum suspect_kind classify(const struct path_tree *tree,
                                  const struct accumulation *accumulation,
                                  const struct root_group *root)
{
    const struct path_step *held = &tree->steps.items[accumulation->held];
    enum type_role role = accumulation_step_role(tree, accumulation->holder);
    enum suspect_kind kind = kind_of_steps(tree, accumulation->fan, accumulation->held);
    bool is_root_itself = tree->steps.items[accumulation->holder].kind == STEP_ROOT;

    if (root->is_unreachable)
        return SUSPECT_UNREACHABLE;
    if (root->kind == ROOT_FINALIZER_QUEUE)
        return SUSPECT_FINALIZER_QUEUE;
    if (root->kind == ROOT_WEAK_TABLE_VALUE)
        return SUSPECT_WEAK_TABLE;
    if (kind != SUSPECT_OTHER)
        return kind;
    if (role == ROLE_COLLECTION || role == ROLE_ARRAY)
        return SUSPECT_COLLECTION;
    if (held->objects > FEW_OBJECTS && held->runs <= held->objects / 2)
        return SUSPECT_CHAIN;
    if (is_root_itself && root->kind >= ROOT_STRONG_HANDLE && root->kind <= ROOT_COUNTED_HANDLE)
        return SUSPECT_HANDLES;
    if ((kind = kind_of_steps(tree, NO_STEP, accumulation->fan)) != SUSPECT_OTHER)
        return kind;
    return accumulation->held != accumulation->fan && held->objects <= FEW_OBJECTS
               ? SUSPECT_LARGE_OBJECT
               : SUSPECT_OTHER;
}

static struct objects_of_type objects_at(const struct path_tree *tree, uint32_t index)
{
    const struct path_step *step = &tree->steps.items[index];

    if (step->kind != STEP_OBJECTS)
        return (struct objects_of_type){0};
    return (struct objects_of_type){path_step_name(tree, index), step->count, step->bytes};
}

static const char *find_owner(const struct path_tree *tree, uint32_t holder)
{
    for (uint32_t at = tree->steps.items[holder].parent; at != NO_STEP;
         at = tree->steps.items[at].parent) {
        if (accumulation_step_role(tree, at) == ROLE_DATA)
            return path_step_name(tree, at);
    }
    return NULL;
}

static struct error *add_suspect(struct suspects *suspects, const struct path_tree *tree,
                                 const struct accumulation *accumulation)
{
    const struct path_step *steps = tree->steps.items;
    struct suspect suspect = {
        .root = &tree->paths->roots->groups.items[path_step_root(tree, accumulation->fan)],
        .holder = objects_at(tree, accumulation->holder),
        .object = NO_OBJECT,
        .owner = find_owner(tree, accumulation->holder),
        .is_in_root = steps[accumulation->holder].depth == 1,
    };

    suspect.kind = classify(tree, accumulation, suspect.root);
    if (accumulation->held != accumulation->holder)
        suspect.held = objects_at(tree, accumulation->held);
    if (suspect.holder.type || suspect.held.type)
        suspect.object =
            steps[suspect.holder.type ? accumulation->holder : accumulation->held].example;
    TRY(path_tree_describe(tree, accumulation->held, &suspects->texts, &suspect.path));
    return vec_push(&suspects->found, suspect);
}

/* Emptying a collection frees nothing if another has the same objects. */
static struct error *find_other_holders(struct suspects *suspects, const struct path_tree *tree,
                                        const struct accumulations *accumulations,
                                        const uint8_t *claims)
{
    struct outsider outsiders[MAX_ACCUMULATIONS];

    TRY(accumulations_find_outsiders(tree, accumulations, claims, outsiders));
    for (size_t i = 0; i < accumulations->count; i++) {
        struct suspect *suspect = &suspects->found.items[i];
        uint32_t step = outsiders[i].step;
        const struct root_group *root =
            &tree->paths->roots->groups.items[path_step_root(tree, step)];
        if (outsiders[i].references > suspect->held.count / 2 && !root->is_unreachable)
            TRY(path_tree_describe(tree, step, &suspects->texts, &suspect->other_path));
    }
    return NULL;
}

/* Adds a suspect for each accumulation, and fills in each object's claim. */
static struct error *locate(struct suspects *suspects, const struct root_set *roots,
                            uint8_t *claims)
{
    CLEANUP(shortest_paths_deinit) struct shortest_paths paths = {0};
    CLEANUP(path_tree_deinit) struct path_tree tree = {0};
    struct accumulations accumulations;

    TRY(shortest_paths_init(&paths, roots));
    TRY(path_tree_init(&tree, &paths, NULL));
    TRY(accumulations_find(&tree, &accumulations));
    for (size_t i = 0; i < accumulations.count; i++)
        TRY(add_suspect(suspects, &tree, &accumulations.items[i]));

    TRY(accumulations_claim_objects(&tree, &accumulations, claims));
    return find_other_holders(suspects, &tree, &accumulations, claims);
}

static void offer_contents(struct suspect *suspect, struct objects_of_type offer)
{
    for (size_t i = 0; i < SUSPECT_CONTENTS; i++) {
        if (offer.bytes > suspect->contents[i].bytes) {
            struct objects_of_type displaced = suspect->contents[i];
            suspect->contents[i] = offer;
            offer = displaced;
        }
    }
}

/* A stretch of places that belongs to one suspect, or with number 0 to none. */
struct stretch {
    uint32_t end;
    uint8_t number;
};

/* Gives each object to the suspect that claims it, or else its nearest claimed dominator. */
static struct error *measure(struct suspects *suspects, const struct root_set *roots,
                             const uint8_t *claims)
{
    const struct heap_graph *graph = roots->graph;
    size_t types = heap_type_count(graph);
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};
    CLEANUP(vec_deinit) VEC(struct stretch) stretches = {0};
    CLEANUP(free_pointer) struct objects_of_type *sums = NULL; /* by number and type */

    TRY(dominator_tree_init(&tree, roots));
    TRY_ALLOC(sums = calloc((suspects->found.count + 1) * types, sizeof(*sums)));
    TRY(vec_push(&stretches, (struct stretch){dominator_tree_end(&tree), 0}));
    for (uint32_t place = 1; place < dominator_tree_end(&tree); place++) {
        uint8_t number = claims[tree.objects[place]] & CLAIM_NUMBER;
        while (vec_last(&stretches)->end <= place)
            stretches.count--;
        if (number != 0 && number != vec_last(&stretches)->number)
            TRY(vec_push(&stretches, (struct stretch){tree.ends[place], number}));
        struct objects_of_type *sum =
            &sums[vec_last(&stretches)->number * types + dominator_type(&tree, place)];
        sum->count++;
        sum->bytes += dominator_own_bytes(&tree, place);
    }
    for (size_t i = types; i < (suspects->found.count + 1) * types; i++) {
        struct suspect *suspect = &suspects->found.items[i / types - 1];
        suspect->retained_bytes += sums[i].bytes;
        offer_contents(suspect, (struct objects_of_type){heap_type_name(graph, i % types),
                                                         sums[i].count, sums[i].bytes});
    }
    return NULL;
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;

    return COMPARE(b->retained_bytes, a->retained_bytes) ?: COMPARE(a->object, b->object);
}

struct error *suspects_init(struct suspects *suspects, const struct root_set *roots)
{
    CLEANUP(free_pointer) uint8_t *claims = NULL;

    *suspects = (struct suspects){.graph = roots->graph};
    TRY_ALLOC(claims = calloc((size_t)heap_object_count(roots->graph) + 1, 1));
    TRY(locate(suspects, roots, claims));
    if (suspects->found.count == 0)
        return NULL;
    TRY(measure(suspects, roots, claims));
    vec_sort(&suspects->found, compare_suspects);
    while (suspects->found.count > 0 &&
           vec_last(&suspects->found)->retained_bytes < roots->graph->bytes / MAX_ACCUMULATIONS)
        suspects->found.count--;
    return NULL;
}

void suspects_deinit(struct suspects *suspects)
{
    vec_deinit(&suspects->found);
    arena_deinit(&suspects->texts);
}
