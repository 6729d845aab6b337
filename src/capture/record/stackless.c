#include "capture/record/stackless.h"

#include "clr/providers.h"

#define IDS(array) (array), ARRAY_SIZE(array)

enum {
    TASK_WAIT_BEGIN = 10,
    TASK_WAIT_END = 11,
    SET_ACTIVITY_ID = 25,
};

static const uint32_t awaits[] = {TASK_WAIT_BEGIN};
static const uint32_t resumptions[] = {TASK_WAIT_END, SET_ACTIVITY_ID};

struct id_choice {
    bool only_these; /* or else all others */
    const uint32_t *ids;
    size_t count;
};

static const struct split {
    const char *provider;
    struct id_choice main;
    struct id_choice stackless;
} splits[] = {
    {ASPNET_HOSTING, {true}, {false}},
    {TASK_EVENTS, {true, IDS(awaits)}, {true, IDS(resumptions)}},
};

static void choose(struct eventpipe_provider *provider, struct id_choice choice)
{
    provider->only_these_ids = choice.only_these;
    provider->event_ids = choice.ids;
    provider->event_id_count = choice.count;
}

struct error *stackless_split(const struct plan *plan, struct provider_list *main,
                              struct provider_list *stackless)
{
    for (const struct split *split = splits; split < splits + ARRAY_SIZE(splits); split++) {
        struct eventpipe_provider *provider = provider_list_find(main, split->provider);
        if (!provider || plan_was_given(plan, split->provider))
            continue;
        TRY(vec_push(&stackless->all, *provider));
        choose(vec_last(&stackless->all), split->stackless);
        choose(provider, split->main);
    }
    return NULL;
}
