#include "model/stack_sums.h"

#include <string.h>
#include <xxhash.h>

void tally_add(struct tally *tally, const struct tally *added)
{
    tally->weight += MIN(added->weight, excess(INT64_MAX, tally->weight));
    tally->heaviest = MAX(tally->heaviest, added->heaviest);
    tally->samples += added->samples;
    tally->count += added->count;
    tally->traits |= added->traits;
    tally->aged_weight += added->aged_weight;
    tally->sampling_variance += added->sampling_variance;
    tally->arrival_variance += added->arrival_variance;
}

uint64_t tally_count(const struct tally *tally)
{
    return tally->count < 0x1p63 ? (uint64_t)(tally->count + 0.5) : INT64_MAX;
}

uint64_t tally_age(const struct tally *tally)
{
    return (uint64_t)MIN(tally->aged_weight / (double)MAX(tally->weight, 1) + 0.5, UINT32_MAX);
}

int stack_sum_compare(const void *left, const void *right)
{
    const struct stack_sum *a = left, *b = right;

    return COMPARE(b->tally.weight, a->tally.weight) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

void stack_sums_deinit(struct stack_sums *sums)
{
    vec_deinit(&sums->all);
    map_deinit(&sums->rows);
}

/* The key's sum, if it has one. `hash` is its place in the map, taken or not. */
static struct stack_sum *look_up(const struct stack_sums *sums, const struct stack_key *key,
                                 uint64_t *hash)
{
    /* The seed differs from run to run, so that a file cannot aim for collisions. */
    for (*hash = XXH3_64bits_withSeed(key, sizeof(*key), (uintptr_t)&stack_sums_add);; ++*hash) {
        const uint64_t *row = map_find(&sums->rows, *hash);
        if (!row)
            return NULL;
        if (memcmp(&sums->all.items[*row].key, key, sizeof(*key)) == 0)
            return &sums->all.items[*row];
    }
}

struct error *stack_sums_add(struct stack_sums *sums, struct stack_key key,
                             const struct tally *added, uint32_t *row)
{
    uint64_t hash;
    struct stack_sum *sum = look_up(sums, &key, &hash);

    if (!sum) {
        TRY(vec_push(&sums->all, (struct stack_sum){key}));
        TRY(map_put(&sums->rows, hash, sums->all.count - 1));
        sum = vec_last(&sums->all);
    }
    tally_add(&sum->tally, added);
    if (row)
        *row = (uint32_t)(sum - sums->all.items);
    return NULL;
}

const struct stack_sum *stack_sums_find(const struct stack_sums *sums, struct stack_key key)
{
    uint64_t hash;

    return look_up(sums, &key, &hash);
}

struct error *stack_sums_regroup(const struct stack_sums *from, stack_rekeyer *rekey, void *context,
                                 struct stack_sums *to, uint32_t *rows)
{
    for (size_t i = 0; i < from->all.count; i++) {
        struct stack_key key = from->all.items[i].key;
        TRY(rekey(context, &key));
        TRY(stack_sums_add(to, key, &from->all.items[i].tally, rows ? &rows[i] : NULL));
    }
    return NULL;
}
