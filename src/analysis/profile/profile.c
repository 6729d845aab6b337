#include "analysis/profile/profile.h"

static struct error *add_sample(void *context, const struct sample *sample)
{
    struct profile *profile = context;
    struct tally tally = tally_of(sample);
    struct stack_key key = {sample->site, sample->label, {sample->traits}};

    tally_add(&profile->total, &tally);
    return stack_sums_add(&profile->sums, key, &tally, NULL);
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
    stack_sums_deinit(&profile->sums);
}

struct error *profile_frames(const struct profile *profile, const struct stack_sum *sum,
                             struct frame_stack *stack)
{
    return metric_frames(profile->sampler->metric, profile->sampler->trace, sum->key.stack, stack);
}
