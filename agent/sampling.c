/* The job that samples allocations until it is told to stop, and then tells which have survived. */

#include "agent.h"
#include "allocations.h"
#include "base/cursor.h"
#include "clr/providers.h"
#include "events.h"
#include "fields.h"
#include "snapshot.h"
#include "statics.h"
#include "unloading.h"

#define SENDING_INTERVAL (100 * MILLISECOND)

enum {
    GC_START = 1,
    GC_END = 2,
    GC_BULK_NODE = 18,
    OLDEST_GENERATION = 2,
};

enum stage {
    SAMPLING,
    AWAITING_WALK,
    WALKED,
    DONE,
};

struct sampling {
    atomic_uintptr_t provider; /* the runtime's, once it is known */
    _Atomic enum stage stage;
    bool has_objects; /* the collection under way has walked the heap */
    struct allocations allocations;
    struct fields fields;
};

static bool has_option(const struct agent *agent, enum agent_option option)
{
    return agent->request.options & option;
}

static unsigned watched_by(const struct agent *agent)
{
    return (has_option(agent, AGENT_COUNTS_ALL) ? MAY_WATCH_ALL_OBJECTS : 0) |
           (has_option(agent, AGENT_HOLDS_EXIT) ? WATCH_UNLOADING : 0);
}

static hresult prepare(struct agent *agent)
{
    struct sampling *sampling = agent->state = calloc(1, sizeof(*sampling));

    if (!sampling)
        return AGENT_NO_RESOURCES;

    struct allocations *allocations = &sampling->allocations;
    allocations_init(allocations, agent->runtime, &agent->outbox, agent->wake_fd);
    sampling->fields.runtime = agent->runtime;
    sampling->fields.outbox = &agent->outbox;
    allocations->stacks.wants_native = has_option(agent, AGENT_NATIVE_FRAMES);
    allocations->tracked.news = has_option(agent, AGENT_IN_BACKGROUND) ? &agent->outbox : NULL;
    allocations->counts_all = has_option(agent, AGENT_COUNTS_ALL);

    hresult result = runtime_watch(
        agent->runtime,
        watched_by(agent) | (allocations->counts_all ? WATCH_ALL_OBJECTS : WATCH_LARGE_OBJECTS));
    allocations->counts_large = !has_failed(result);
    return has_failed(result) && !allocations->counts_all
               ? runtime_watch(agent->runtime, watched_by(agent))
               : result;
}

/* Ticks are verbose. The other events are for the count of collections. */
static struct session_provider provider_for(const struct agent *agent)
{
    struct session_provider provider = {u"" CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL};

    if (has_option(agent, AGENT_COUNTS_ALL))
        return provider;
    if (has_option(agent, AGENT_SAMPLES_RANDOMLY))
        provider.keywords |= KEYWORD_ALLOCATION_SAMPLING;
    else
        provider.level = LEVEL_VERBOSE;
    return provider;
}

static void *sample_until_stopped(void *argument)
{
    struct agent *agent = argument;
    struct allocations *allocations = &((struct sampling *)agent->state)->allocations;
    const struct started_payload started = {allocations->counts_all, allocations->counts_large,
                                            allocations->follows_objects};

    outbox_put(&agent->outbox, &(struct outgoing){&sampling_started, &started, sizeof(started)});
    allocations_open(allocations);
    agent_release_runtime(agent);
    do {
        allocations_tend(allocations);
        outbox_hurry(&agent->outbox);
    } while (!agent_should_stop(agent, SENDING_INTERVAL));
    allocations_close(allocations);

    uint64_t unfollowed = allocations->tracked.unfollowed;
    outbox_put(&agent->outbox,
               &(struct outgoing){&sampling_stopped, &unfollowed, sizeof(unfollowed)});
    runtime_watch(agent->runtime, watched_by(agent));
    return NULL;
}

static void *conclude(void *argument)
{
    struct agent *agent = argument;
    struct sampling *sampling = agent->state;

    if (atomic_exchange(&sampling->stage, DONE) != WALKED &&
        !has_option(agent, AGENT_IN_BACKGROUND))
        tracked_objects_report(&sampling->allocations.tracked, &agent->outbox, NO_ADDRESSES);
    tracked_objects_release(&sampling->allocations.tracked);
    return NULL;
}

static void note_addresses(struct agent *agent)
{
    tracked_objects_note_addresses(&((struct sampling *)agent->state)->allocations.tracked);
}

static void *offer_snapshot(void *argument)
{
    struct agent *agent = argument;
    struct sampling *sampling = agent->state;

    if (snapshot_serve(agent, note_addresses)) {
        tracked_objects_report(&sampling->allocations.tracked, &agent->outbox, NOTED_ADDRESSES);
        sampling->stage = WALKED;
    }
    return NULL;
}

static hresult walk_heap(struct agent *agent, struct sampling *sampling)
{
    if (agent->passed_fds[SNAPSHOT_AGENT_SOCKET] >= 0)
        agent_run_apart(offer_snapshot, agent);
    if (sampling->stage == WALKED || !agent_is_wanted(agent))
        return RESULT_OK;

    hresult result = unloading_await_end(agent);
    if (has_failed(result))
        return result;
    sampling->stage = AWAITING_WALK;
    result = heap_walk_now(agent);
    if (sampling->stage == WALKED) {
        fields_name(&sampling->fields);
        statics_name(agent->runtime, &agent->outbox);
    }
    agent->holds_modules = false;
    return result;
}

static hresult run(struct agent *agent)
{
    const struct session_provider provider = provider_for(agent);
    uint64_t session;
    hresult result = runtime_start_session(agent->runtime, &provider, &session);

    if (has_failed(result))
        return result;
    if (!agent_run_apart(sample_until_stopped, agent))
        result = AGENT_NO_RESOURCES;

    /* Stopping waits for any rundown that is under way, which the handles need not. */
    bool walks =
        !has_failed(result) && has_option(agent, AGENT_WALKS_HEAP) && agent_is_wanted(agent);
    if (walks) {
        runtime_stop_session(agent->runtime, session);
        result = walk_heap(agent, agent->state);
    }
    if (!agent_run_apart(conclude, agent))
        conclude(agent);
    if (!walks)
        runtime_stop_session(agent->runtime, session);
    if (!agent->is_exiting)
        runtime_reset_keywords(agent->runtime);
    return result;
}

static bool is_from_runtime(struct agent *agent, const struct delivered_event *event)
{
    struct sampling *sampling = agent->state;

    if (!sampling->provider &&
        runtime_provider_is(agent->runtime, event->provider, u"" CLR_RUNTIME))
        sampling->provider = event->provider;
    return sampling->provider == event->provider;
}

static bool is_of_full_collection(const struct delivered_event *start_or_end)
{
    struct cursor payload = cursor_over(start_or_end->payload, start_or_end->size);

    cursor_u32(&payload); /* Count */
    return cursor_u32(&payload) == OLDEST_GENERATION;
}

/*
 * Every collection walks the heap now, the process's own too. As for a reader, the first full one
 * counts. It ends while the process is still paused, with the objects where the walk saw them.
 */
static void follow_walk(struct agent *agent, const struct delivered_event *event)
{
    struct sampling *sampling = agent->state;

    if (event->id == GC_BULK_NODE && sampling->stage != WALKED) {
        agent->holds_modules = true; /* the classes that it meets are named afterwards */
        sampling->has_objects = true;
        fields_add_objects(&sampling->fields, event);
    } else if (event->id == GC_END && TAKE_AND_RESET(sampling->has_objects, false) &&
               is_of_full_collection(event)) {
        fields_flush(&sampling->fields);
        tracked_objects_report(&sampling->allocations.tracked, &agent->outbox, PRESENT_ADDRESSES);
        sampling->stage = WALKED;
    }
}

static void deliver(struct agent *agent, const struct delivered_event *event)
{
    struct sampling *sampling = agent->state;
    enum stage stage = sampling->stage;

    if (!is_from_runtime(agent, event))
        return;
    if (event->id == ALLOCATION_TICK || event->id == ALLOCATION_SAMPLED)
        allocations_add_sample(&sampling->allocations, event);
    if (event->id == GC_START || event->id == GC_END)
        tracked_objects_note_collection(&sampling->allocations.tracked,
                                        is_of_full_collection(event), event->id == GC_END);
    if (stage != SAMPLING && stage != DONE) {
        heap_walk_job.deliver(agent, event);
        follow_walk(agent, event);
    }
}

static void note_object(struct agent *agent, uintptr_t object, uintptr_t class)
{
    struct sampling *sampling = agent->state;

    allocations_add_object(&sampling->allocations, object, class);
}

static void before_unloading(struct agent *agent)
{
    struct sampling *sampling = agent->state;

    allocations_before_unloading(&sampling->allocations);
}

const struct job sampling_job = {
    .prepare = prepare,
    .run = run,
    .deliver = deliver,
    .note_object = note_object,
    .before_unloading = before_unloading,
    .is_continuous = true,
};
