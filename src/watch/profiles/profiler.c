#include "watch/profiles/profiler.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "watch/profiles/supply.h"
#include "watch/profiles/totals.h"

/* Sampling the CPU costs the most, and no profile of it reaches into the past. */
#define CPU_DEMAND_LIFETIME (10 * SECOND)

/* The least that a profile of all that has been sampled covers. */
#define SHORTEST_TOTAL (2 * SECOND)

/* By then the mixer has given the events of any time, even if a feed is quiet. */
#define EVENT_DELAY (1200 * MILLISECOND)

#define NAMING_INTERVAL (10 * SECOND)
#define SAMPLING_DISTANCE (100 * KB)

enum {
    LEAST_STACKS_TO_MOVE = 4096
};

struct pending_profile {
    uint64_t id;
    const struct profile_kind *kind;
    int64_t duration;
    bool has_begun;
    struct period period; /* in the trace's time */
    struct totals totals; /* if it has a duration */
};

struct profiler {
    struct tracer_part part;
    const char *title;
    unsigned always;
    uint32_t process; /* in the tracer's catalog */
    struct supply supplies[SAMPLING_COUNT];
    int64_t wanted_until[SAMPLING_COUNT];
    VEC(struct pending_profile) pending;

    struct window_context context;
    struct window window;
    int64_t naming_due;
    struct frame_table table; /* of all that is named */
    size_t moved_stacks;      /* with which that began */
    struct totals totals[SAMPLING_COUNT];
    const char *caveats[SAMPLING_COUNT];

    struct followed_objects followed;
    struct sample latest_allocation;
    struct event
        agent_start; /* tells each window how the agent samples; no type if there is none */
    bool follows_objects;
};

static struct profiler *profiler_of(struct tracer_part *part)
{
    return CONTAINER_OF(part, struct profiler, part);
}

static const struct mixer *mixer_of(const struct profiler *profiler)
{
    return live_mixer(profiler->part.tracer->live);
}

static int64_t trace_time(const struct profiler *profiler, int64_t monotonic)
{
    return monotonic - mixer_of(profiler)->info.start_clock;
}

static struct error *add_sample(struct profiler *profiler, enum sampling sampling,
                                const struct sample *sample)
{
    profiler->caveats[sampling] = profiler->window.samplers[sampling]->caveat;
    vec_for_each (each, &profiler->pending) {
        if (each->kind->sampling == sampling && each->duration && each->has_begun &&
            sample->time >= each->period.start && sample->time < each->period.end)
            TRY(totals_add(&each->totals, sample));
    }
    return sampling == SAMPLING_CPU ? NULL : totals_add(&profiler->totals[sampling], sample);
}

static struct error *on_cpu(void *profiler, const struct sample *sample)
{
    return add_sample(profiler, SAMPLING_CPU, sample);
}

static struct error *on_allocation(void *context, const struct sample *sample)
{
    struct profiler *profiler = context;

    profiler->latest_allocation = *sample;
    return add_sample(profiler, SAMPLING_ALLOCATIONS, sample);
}

static struct error *on_throw(void *profiler, const struct sample *sample)
{
    return add_sample(profiler, SAMPLING_EXCEPTIONS, sample);
}

static struct error *on_lock_wait(void *profiler, const struct sample *sample)
{
    return add_sample(profiler, SAMPLING_LOCKS, sample);
}

static struct error *on_agent_start(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct profiler *profiler = context;

    profiler->follows_objects = fields[0].uint;
    if (profiler->agent_start.type)
        return NULL;
    profiler->agent_start = *event;
    return event_detach(&profiler->agent_start);
}

/* It comes straight after its sample. */
static struct error *on_followed(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct profiler *profiler = context;
    struct sample sample = TAKE_AND_RESET(profiler->latest_allocation, (struct sample){0});

    sample.weight = sample.tid == event->tid ? sample.weight : 0;
    return followed_add(&profiler->followed, fields[0].uint, &sample);
}

static struct error *on_fate(void *context, const struct event *event, const struct value *fields)
{
    struct profiler *profiler = context;

    followed_set_alive(&profiler->followed, fields[0].uint,
                       strcmp(event->type->name, "ObjectSurvived") == 0);
    return NULL;
}

static struct error *name_all(struct profiler *profiler)
{
    profiler->naming_due = deadline_after(NAMING_INTERVAL);
    for (size_t i = 0; i < SAMPLING_COUNT; i++)
        TRY(totals_name(&profiler->totals[i], &profiler->window, &profiler->table));
    vec_for_each (each, &profiler->pending)
        TRY(totals_name(&each->totals, &profiler->window, &profiler->table));
    return followed_name(&profiler->followed, &profiler->window, &profiler->table);
}

static bool is_table_full(const struct profiler *profiler)
{
    return interner_count(&profiler->table.stacks) >
           MAX(LEAST_STACKS_TO_MOVE, 2 * profiler->moved_stacks);
}

static struct error *renew_table(struct profiler *profiler)
{
    CLEANUP(table_move_deinit) struct table_move move = {&profiler->table};

    for (size_t i = 0; i < SAMPLING_COUNT; i++)
        TRY(totals_move(&profiler->totals[i], MAX_KEPT_STACKS, &move));
    vec_for_each (each, &profiler->pending)
        TRY(totals_move(&each->totals, SIZE_MAX, &move));
    TRY(followed_move(&profiler->followed, &move));
    move.to = TAKE_AND_RESET(profiler->table, move.to);
    profiler->moved_stacks = interner_count(&profiler->table.stacks);
    return NULL;
}

static struct error *close_window(struct profiler *profiler)
{
    if (!window_is_open(&profiler->window))
        return NULL;
    TRY(name_all(profiler));
    window_close(&profiler->window);
    profiler->latest_allocation = (struct sample){0};
    TRY(renew_table(profiler));
    malloc_trim(0);
    return NULL;
}

static struct error *open_window(struct profiler *profiler)
{
    TRY(window_open(&profiler->window, &profiler->context, profiler->process));
    return profiler->agent_start.type ? window_take(&profiler->window, &profiler->agent_start)
                                      : NULL;
}

static struct error *close_window_if_full(struct profiler *profiler)
{
    bool is_full = window_is_open(&profiler->window) &&
                   (window_is_full(&profiler->window) || is_table_full(profiler));

    return is_full ? close_window(profiler) : NULL;
}

static struct error *take(struct tracer_part *part, const struct event *event)
{
    struct profiler *profiler = profiler_of(part);
    const struct naming_event *naming = naming_event_of(event->type);

    if (!naming)
        return NULL;
    TRY(loaded_code_note(&profiler->context.code, naming, event));
    return window_is_open(&profiler->window) ? window_note_code(&profiler->window, event) : NULL;
}

static struct error *take_other(struct tracer_part *part, const struct event *event)
{
    struct profiler *profiler = profiler_of(part);

    if (!window_is_open(&profiler->window))
        TRY(open_window(profiler));
    return window_take(&profiler->window, event);
}

static void respond(const struct profiler *profiler, uint64_t id, int fd, const struct error *error)
{
    const char *reason = error ? error->message : "";

    error_destroy(
        message_send(profiler->part.tracer->socket,
                     &(struct message){MESSAGE_PROFILE_RESPONSE, id, reason,
                                       strnlen(reason, MESSAGE_DATA_SIZE), error ? NULL : &fd}));
}

static void describe_limits(const struct profiler *profiler, const struct pending_profile *pending,
                            const struct totals *totals, struct buffer *text)
{
    enum sampling sampling = pending->kind->sampling;
    const char *sentences[] = {
        profiler->caveats[sampling],
        pending->kind->is_of_live_objects
            ? "In use is what was allocated while clrlens sampled, has survived a collection, and "
              "has not been collected since."
            : NULL,
        totals->has_forgotten ? "Stacks that had not been seen for long were forgotten." : NULL,
        mixer_of(profiler)->info.lost_events > 0 ? "Events have been lost since tracing began."
                                                 : NULL,
    };

    for (size_t i = 0; i < ARRAY_SIZE(sentences); i++) {
        if (sentences[i])
            buffer_printf(text, "%s%s", text->size > 0 ? " " : "", sentences[i]);
    }
}

static struct error *write_profile(struct profiler *profiler, const struct pending_profile *pending,
                                   struct outfile *file)
{
    static const uint64_t periods[SAMPLING_COUNT] = {
        [SAMPLING_CPU] = SECOND / CPU_FREQUENCY, [SAMPLING_ALLOCATIONS] = SAMPLING_DISTANCE};
    enum sampling sampling = pending->kind->sampling;
    const struct totals *totals =
        pending->duration ? &pending->totals : &profiler->totals[sampling];
    const struct error *fallback = profiler->supplies[sampling].fallback;
    CLEANUP(buffer_deinit) struct buffer limits = {0};

    if (pending->kind->is_of_live_objects && !profiler->follows_objects)
        return error_new("objects cannot be followed: %s",
                         fallback ? fallback->message : "that takes .NET 7 or later");
    TRY(window_is_open(&profiler->window) ? name_all(profiler) : NULL);
    describe_limits(profiler, pending, totals, &limits);
    *file =
        (struct outfile){.fd = memfd_create("profile", MFD_CLOEXEC), .path = strdup("a profile")};
    if (file->fd < 0 || !file->path)
        return error_os(errno, "cannot keep a profile");

    const struct export_subject subject = {
        .title = profiler->title,
        .metric =
            (pending->kind->is_of_live_objects ? &live_metric : sampling_metrics[sampling])->name,
        .caveat = limits.size > 0 ? buffer_string(&limits) : NULL,
        .period = periods[sampling],
        .start_utc = mixer_of(profiler)->info.start_utc + pending->period.start,
        .duration = period_length(pending->period),
    };
    return totals_write(totals, sampling == SAMPLING_ALLOCATIONS ? &profiler->followed : NULL,
                        &profiler->table, subject, file);
}

static void begin_profile(const struct profiler *profiler, struct pending_profile *pending)
{
    int64_t now = trace_time(profiler, clock_monotonic());
    int64_t since = trace_time(profiler, profiler->supplies[pending->kind->sampling].on_since);

    pending->has_begun = true;
    pending->period = pending->duration ? (struct period){now, now + pending->duration}
                                        : (struct period){since, MAX(now, since + SHORTEST_TOTAL)};
}

/* True if it has been answered. */
static bool advance_profile(struct profiler *profiler, struct pending_profile *pending)
{
    const struct supply *supply = &profiler->supplies[pending->kind->sampling];
    CLEANUP(outfile_deinit) struct outfile file = {0};

    if (supply->failure) {
        respond(profiler, pending->id, -1, supply->failure);
        return true;
    }
    if (!pending->has_begun && supply->state == SUPPLY_ON)
        begin_profile(profiler, pending);
    if (!pending->has_begun ||
        MAX(mixer_of(profiler)->latest, trace_time(profiler, clock_monotonic() - EVENT_DELAY)) <
            pending->period.end)
        return false;
    CLEANUP(error_cleanup) struct error *error = write_profile(profiler, pending, &file);
    respond(profiler, pending->id, file.fd, error);
    return true;
}

static void note_demand(struct profiler *profiler, enum sampling sampling)
{
    profiler->wanted_until[sampling] =
        deadline_after(sampling == SAMPLING_CPU ? CPU_DEMAND_LIFETIME : DEMAND_LIFETIME);
}

static void forget_sampling(struct profiler *profiler, enum sampling sampling)
{
    totals_deinit(&profiler->totals[sampling]);
    profiler->caveats[sampling] = NULL;
    if (sampling != SAMPLING_ALLOCATIONS)
        return;
    vec_deinit(&profiler->followed.slots);
    event_free_payload(&profiler->agent_start);
    profiler->agent_start = (struct event){0};
    profiler->follows_objects = false;
}

static struct error *tend_supplies(struct profiler *profiler)
{
    for (enum sampling i = 0; i < SAMPLING_COUNT; i++) {
        bool was_on = profiler->supplies[i].feed;
        supply_check(&profiler->supplies[i]);
        if (was_on && !profiler->supplies[i].feed) {
            TRY(close_window(profiler));
            forget_sampling(profiler, i);
        }
    }
    vec_for_each (each, &profiler->pending)
        note_demand(profiler, each->kind->sampling);
    for (enum sampling i = 0; i < SAMPLING_COUNT && !mixer_of(profiler)->is_stopping; i++)
        supply_steer(&profiler->supplies[i],
                     profiler->always & 1U << i || clock_monotonic() < profiler->wanted_until[i]);
    return NULL;
}

static struct error *tend(struct tracer_part *part)
{
    struct profiler *profiler = profiler_of(part);

    TRY(tend_supplies(profiler));
    for (size_t i = profiler->pending.count; i-- > 0;) {
        struct pending_profile *pending = &profiler->pending.items[i];
        if (!advance_profile(profiler, pending))
            continue;
        totals_deinit(&pending->totals);
        *pending = profiler->pending.items[--profiler->pending.count];
    }
    if (window_is_open(&profiler->window) && clock_monotonic() >= profiler->naming_due)
        TRY(name_all(profiler));
    return close_window_if_full(profiler);
}

static struct error *obey(struct tracer_part *part, const struct message *message)
{
    const struct profile_request *request = message->data;

    if (message->kind != MESSAGE_PROFILE_REQUEST)
        return NULL;
    const struct profile_kind *kind = &profile_kinds[request->kind];
    return vec_push(
        &profiler_of(part)->pending,
        (struct pending_profile){message->id, kind, request->duration, .totals = {kind->sampling}});
}

static void destroy(struct tracer_part *part)
{
    struct profiler *profiler = profiler_of(part);

    for (enum sampling i = 0; i < SAMPLING_COUNT; i++) {
        supply_deinit(&profiler->supplies[i]);
        forget_sampling(profiler, i);
    }
    vec_for_each (each, &profiler->pending)
        totals_deinit(&each->totals);
    vec_deinit(&profiler->pending);
    window_close(&profiler->window);
    frame_table_deinit(&profiler->table);
    loaded_code_deinit(&profiler->context.code);
    native_emitter_deinit(&profiler->context.emitter);
    free(profiler);
}

struct error *profiler_join(struct tracer *tracer, const char *title, unsigned always)
{
    static const struct tracer_part_operations operations = {
        .take = take, .take_other = take_other, .tend = tend, .obey = obey, .destroy = destroy};
    static sample_handler *const handlers[SAMPLING_COUNT] = {
        [SAMPLING_CPU] = on_cpu,
        [SAMPLING_ALLOCATIONS] = on_allocation,
        [SAMPLING_EXCEPTIONS] = on_throw,
        [SAMPLING_LOCKS] = on_lock_wait,
    };
    static const struct subscription subscriptions[] = {
        {OWN_PROVIDER, "SamplingStarted", on_agent_start, {"FollowsObjects"}},
        {OWN_PROVIDER, "ObjectFollowed", on_followed, {"Slot"}},
        {OWN_PROVIDER, "ObjectSurvived", on_fate, {"Slot"}},
        {OWN_PROVIDER, "ObjectDied", on_fate, {"Slot"}},
        {0},
    };
    const struct process *process = &live_target(tracer->live)->process;
    struct profiler *profiler;

    TRY_ALLOC(profiler = malloc(sizeof(*profiler)));
    *profiler = (struct profiler){
        .part = {&operations},
        .title = title,
        .always = always,
        .context = {&live_mixer(tracer->live)->info, process, profiler, handlers, subscriptions,
                    .code.types.catalog = &tracer->catalog, .emitter.catalog = &tracer->catalog},
    };
    for (enum sampling i = 0; i < SAMPLING_COUNT; i++) {
        profiler->supplies[i] = (struct supply){i, tracer};
        profiler->totals[i].sampling = i;
    }
    TRY(tracer_add(tracer, &profiler->part));
    return catalog_intern_process(&tracer->catalog, 0, (uint32_t)process->inner_pid,
                                  &profiler->process);
}
