#include "analysis/diff/lambda_pairs.h"

#include <math.h>

/* A pair's score is its likeness, from 0 to 1, with these. Only a score above 0 makes a pair. */
#define SAME_NUMBER 0.1
#define OTHER_NUMBER (-0.2)
#define SAME_SIZE 0.1

enum {
    MAX_ALIGNED = 256 /* a method with more keeps their numbers */
};

struct lambda {
    struct lambda_id id;
    uint32_t index;
    uint32_t partner; /* an old lambda's new number, or 0 */
    double samples;
    VEC(uint32_t) features;
};

void lambda_pairs_deinit(struct lambda_pairs *pairs)
{
    vec_for_each (lambda, &pairs->all)
        vec_deinit(&lambda->features);
    vec_deinit(&pairs->all);
    interner_deinit(&pairs->ids);
    map_deinit(&pairs->samples);
}

struct error *lambda_pairs_note(struct lambda_pairs *pairs, struct lambda_id id,
                                const uint32_t *features, size_t count, uint64_t samples)
{
    uint32_t index;

    TRY(intern(&pairs->ids, &id, sizeof(id), &index));
    if (index == pairs->all.count)
        TRY(vec_push(&pairs->all, (struct lambda){id, index}));

    struct lambda *lambda = &pairs->all.items[index];
    for (size_t i = 0; i < count && samples > 0; i++) {
        uint64_t *seen;
        TRY_ALLOC(seen = map_entry(&pairs->samples, map_pair(index, features[i])));
        if (*seen == 0)
            TRY(vec_push(&lambda->features, features[i]));
        *seen += samples;
        lambda->samples += (double)samples;
    }
    return NULL;
}

static double share_of(const struct lambda_pairs *pairs, const struct lambda *lambda,
                       uint32_t feature)
{
    return (double)map_get(&pairs->samples, map_pair(lambda->index, feature), 0) /
           fmax(lambda->samples, 1);
}

static double score_pair(const struct lambda_pairs *pairs, const struct lambda *old,
                         const struct lambda *new)
{
    double score = old->id.number == new->id.number ? SAME_NUMBER : OTHER_NUMBER;

    vec_for_each (feature, &old->features)
        score += fmin(share_of(pairs, old, *feature), share_of(pairs, new, *feature));
    return score +
           SAME_SIZE * fmin(old->samples, new->samples) / fmax(fmax(old->samples, new->samples), 1);
}

/* The pairs in order with the greatest sum of scores. `best` has that sum for each two tails. */
static struct error *align(const struct lambda_pairs *pairs, struct lambda *const *old,
                           size_t old_count, struct lambda *const *new, size_t new_count)
{
    CLEANUP(free_pointer) double *best = NULL;
    size_t stride = new_count + 1;

    TRY_ALLOC(best = calloc((old_count + 1) * stride, sizeof(*best)));
    for (size_t i = old_count; i-- > 0;) {
        for (size_t j = new_count; j-- > 0;) {
            double *cell = &best[i * stride + j];
            *cell = fmax(fmax(cell[1], cell[stride]),
                         cell[stride + 1] + score_pair(pairs, old[i], new[j]));
        }
    }
    for (size_t i = 0, j = 0; i < old_count && j < new_count;) {
        const double *cell = &best[i * stride + j];
        if (*cell > cell[1] && *cell > cell[stride])
            old[i++]->partner = new[j++]->id.number;
        else if (*cell > cell[1])
            i++;
        else
            j++;
    }
    return NULL;
}

static int by_id(const void *left, const void *right)
{
    const struct lambda_id *a = &(*(struct lambda *const *)left)->id;
    const struct lambda_id *b = &(*(struct lambda *const *)right)->id;

    return COMPARE(a->family, b->family)
               ?: COMPARE(a->side, b->side)
                  ?: COMPARE(a->number, b->number);
}

struct error *lambda_pairs_find(struct lambda_pairs *pairs)
{
    CLEANUP(vec_deinit) VEC(struct lambda *) order = {0};

    vec_for_each (lambda, &pairs->all)
        TRY(vec_push(&order, lambda));
    vec_sort(&order, by_id);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        struct lambda **family = &order.items[first];
        size_t old_count = 0;
        while (end < order.count && order.items[end]->id.family == family[0]->id.family)
            old_count += order.items[end++]->id.side == DIFF_OLD;

        size_t new_count = end - first - old_count;
        if (MAX(old_count, new_count) <= MAX_ALIGNED) {
            TRY(align(pairs, family, old_count, family + old_count, new_count));
            continue;
        }
        for (size_t i = 0; i < old_count; i++)
            family[i]->partner = family[i]->id.number;
    }
    return NULL;
}

bool lambda_pairs_follow(const struct lambda_pairs *pairs, uint32_t family, uint32_t *number)
{
    struct lambda_id old = {family, DIFF_OLD, *number}, new = {family, DIFF_NEW, *number};
    uint32_t index;

    if (!interner_find(&pairs->ids, &old, sizeof(old), &index) ||
        pairs->all.items[index].partner == 0)
        return !interner_find(&pairs->ids, &new, sizeof(new), &index);
    *number = pairs->all.items[index].partner;
    return true;
}
