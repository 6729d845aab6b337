#include "analysis/heap/claims.h"

#include "base/large_array.h"

struct error *accumulations_claim_objects(const struct path_tree *tree,
                                          const struct accumulations *accumulations,
                                          uint8_t *claims)
{
    CLEANUP(free_pointer) uint8_t *step_claims = NULL;

    TRY_ALLOC(step_claims = large_array(tree->steps.count + 1, 1));
    for (size_t at = 0; at < tree->steps.count; at++)
        step_claims[at] =
            accumulations->members[at].is_core ? accumulations->members[at].number : 0;
    for (size_t i = 0; i < accumulations->count; i++) {
        if (accumulations->items[i].held != accumulations->items[i].holder)
            step_claims[accumulations->items[i].held] |= CLAIM_HELD;
    }
    for (uint32_t object = 0; object < heap_object_count(tree->paths->roots->graph); object++)
        claims[object] = step_claims[tree->object_steps[object]];
    return NULL;
}

/* The references to held objects from outside their accumulation. */
struct outsiders {
    const uint8_t *claims;
    uint64_t *inside;      /* by step: a bit for each accumulation that it is in */
    struct map counts;     /* by step and accumulation */
    struct outsider *best; /* by accumulation */
};

static void outsiders_deinit(struct outsiders *outsiders)
{
    free(outsiders->inside);
    map_deinit(&outsiders->counts);
}

static struct error *count_references(struct outsiders *outsiders, uint32_t step,
                                      struct heap_references references)
{
    for (size_t i = 0; i < references.count; i++) {
        uint8_t claim = outsiders->claims[references.objects[i]];
        uint32_t accumulation = (claim & CLAIM_NUMBER) - 1U;
        uint64_t *count;
        if (!(claim & CLAIM_HELD) || outsiders->inside[step] >> accumulation & 1)
            continue;
        TRY_ALLOC(count = map_entry(&outsiders->counts, map_pair(step, accumulation)));
        if (++*count > outsiders->best[accumulation].references)
            outsiders->best[accumulation] = (struct outsider){step, *count};
    }
    return NULL;
}

static struct error *count_outsiders(struct outsiders *outsiders, const struct path_tree *tree,
                                     const struct accumulations *accumulations)
{
    const struct root_set *roots = tree->paths->roots;
    uint64_t *inside;

    TRY_ALLOC(inside = outsiders->inside = large_array(tree->steps.count + 1, sizeof(*inside)));
    for (size_t i = 0; i < accumulations->count; i++)
        inside[accumulations->items[i].top] |= UINT64_C(1) << i;
    for (size_t at = roots->groups.count; at < tree->steps.count; at++)
        inside[at] |= inside[tree->steps.items[at].parent];
    for (size_t i = 0; i < accumulations->count; i++) {
        uint32_t above = tree->steps.items[accumulations->items[i].top].parent;
        if (above != NO_STEP)
            inside[above] |= UINT64_C(1) << i;
    }

    /* A program can let go of neither the runtime's own roots nor its arrays of static fields. */
    for (uint32_t step = 0; step < roots->groups.count; step++) {
        const struct root_group *group = &roots->groups.items[step];
        struct heap_references held = {.objects = roots->objects.items + group->first,
                                       .count = group->end - group->first};
        if (group->kind != ROOT_OTHER)
            TRY(count_references(outsiders, step, held));
    }
    for (uint32_t object = 0; object < heap_object_count(roots->graph); object++) {
        uint32_t step = tree->object_steps[object];
        if (tree->steps.items[step].depth > 1 || !map_find(&roots->statics_arrays, object))
            TRY(count_references(outsiders, step, heap_object_references(roots->graph, object)));
    }
    return NULL;
}

struct error *accumulations_find_outsiders(const struct path_tree *tree,
                                           const struct accumulations *accumulations,
                                           const uint8_t *claims,
                                           struct outsider best[MAX_ACCUMULATIONS])
{
    CLEANUP(outsiders_deinit) struct outsiders outsiders = {claims, .best = best};

    memset(best, 0, MAX_ACCUMULATIONS * sizeof(*best));
    return count_outsiders(&outsiders, tree, accumulations);
}
