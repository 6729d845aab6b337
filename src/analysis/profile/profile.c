#include "analysis/profile/profile.h"

void tally_add(struct tally *tally, const struct tally *added)
{
    tally->weight += added->weight;
    tally->heaviest = MAX(tally->heaviest, added->heaviest);
    tally->samples += added->samples;
    tally->count += added->count;
    tally->traits |= added->traits;
    tally->aged_weight += added->aged_weight;
}

uint64_t tally_count(const struct tally *tally)
{
    return tally->count < 0x1p63 ? (uint64_t)(tally->count + 0.5) : INT64_MAX;
}

uint64_t tally_age(const struct tally *tally)
{
    return (uint64_t)MIN(tally->aged_weight / (double)MAX(tally->weight, 1) + 0.5, UINT32_MAX);
}

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct profile *profile = context;
    struct tally tally = tally_of(sample);
    uint64_t key = map_pair(sample->site, sample->label << SAMPLE_TRAIT_BITS | sample->traits);
    struct profile_entry *entry;

    TRY(vec_entry(&profile->entries, &profile->index, key, &entry));
    entry->site = sample->site;
    entry->label = sample->label;
    tally_add(&entry->tally, &tally);
    tally_add(&profile->total, &tally);
    return NULL;
}

struct error *profile_init(struct profile *profile, const struct metric *metric,
                           struct trace *trace)
{
    *profile = (struct profile){0};
    pin_set(&profile->pin);
    return sampler_create(metric, trace, add_sample, profile, &profile->sampler);
}

void profile_deinit(struct profile *profile)
{
    pin_check(&profile->pin);
    sampler_destroy(profile->sampler);
    vec_deinit(&profile->entries);
    map_deinit(&profile->index);
}

struct error *profile_frames(const struct profile *profile, const struct profile_entry *entry,
                             struct frame_stack *stack)
{
    return metric_frames(profile->sampler->metric, profile->sampler->trace, entry->site, stack);
}

struct error *profile_tree(const struct profile *profile, struct call_tree *tree)
{
    TRY(call_tree_init(tree, profile->sampler->trace->frames, profile->sampler->metric->unit));
    vec_for_each (entry, &profile->entries) {
        uint32_t node = CALL_TREE_ROOT;
        struct frame_stack stack;
        TRY(profile_frames(profile, entry, &stack));
        TRY(call_tree_follow(tree, &node, stack));
        if (entry->label != NO_LABEL)
            TRY(call_tree_descend(tree, &node, entry->label));
        call_tree_weigh(tree, node, entry->tally.weight, tally_count(&entry->tally));
    }
    return NULL;
}
