#include "jobs/allocation_watch.h"

#include "base/clock.h"
#include "capture/record/runtime_feed.h"

#define BUFFER_BYTES (32 * MB)

static struct error *start(struct allocation_watch *watch, struct ipc_client *client)
{
    const struct runtime_feed_options options = {
        .plan = &watch->plan,
        .source = {&watch->allocators.catalog, .any_order = true, .without_stacks = true},
    };
    struct feed *feed;

    TRY(allocators_init(&watch->allocators));
    TRY(plan_add_profiles(&watch->plan, "alloc"));
    TRY(runtime_feed_create(client, &options, &feed));
    watch->started_at = clock_monotonic();
    return mixer_add(&watch->mixer, feed) ?: mixer_await_start(&watch->mixer);
}

struct error *allocation_watch_create(struct ipc_client *client, struct allocation_watch **watch)
{
    TRY_ALLOC(*watch = malloc(sizeof(**watch)));
    **watch = (struct allocation_watch){
        .plan = {.buffer_bytes = BUFFER_BYTES, .rundown = RUNDOWN_NEVER, .without_stacks = true},
        .mixer = {client->loop, .any_order = true},
    };
    struct error *error = start(*watch, client);
    if (error)
        allocation_watch_destroy(TAKE(*watch));
    return error;
}

void allocation_watch_destroy(struct allocation_watch *watch)
{
    if (!watch)
        return;
    mixer_deinit(&watch->mixer);
    plan_deinit(&watch->plan);
    allocators_deinit(&watch->allocators);
    free(watch);
}

struct error *allocation_watch_read(struct allocation_watch *watch)
{
    for (const struct event *event; (event = mixer_next(&watch->mixer));)
        TRY(dispatch(&watch->allocators.dispatcher, event));
    return NULL;
}
