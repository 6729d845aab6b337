#include "watch/incidents/flight_recorder.h"

#include "base/clock.h"
#include "base/intern.h"
#include "capture/record/recording.h"
#include "capture/record/type_filter.h"
#include "jobs/annotator.h"
#include "model/dispatch.h"
#include "model/marks.h"

#define TICK SECOND

enum {
    MAX_TYPES_IN_TICK = 64
};

struct flight_recorder {
    struct tracer_part part;
    struct plan plan; /* its own share of the tracer's */
    struct type_filter type_filter;
    struct recording recording;
    struct annotator *annotator;
    struct dispatcher dispatcher;
    struct interner thrown; /* the types that the daemon has been told of in this tick */
    int64_t next_tick;
};

static struct flight_recorder *recorder_of(struct tracer_part *part)
{
    return CONTAINER_OF(part, struct flight_recorder, part);
}

/* A daemon that reads nothing is no reason to stop recording. */
static void tell(const struct flight_recorder *recorder, enum message_kind kind, const char *text)
{
    const struct message message = {kind, .data = text, .size = strnlen(text, MESSAGE_DATA_SIZE)};

    error_destroy(message_send(recorder->part.tracer->socket, &message));
}

static struct error *on_throw(void *context, const struct event *event, const struct value *fields)
{
    struct flight_recorder *recorder = context;
    const char *type = value_as_text(&fields[0]);
    uint32_t told = interner_count(&recorder->thrown), id = 0;

    (void)event;
    TRY(told < MAX_TYPES_IN_TICK ? intern_string(&recorder->thrown, type, &id) : NULL);
    if (id == told)
        tell(recorder, MESSAGE_THROWN, type);
    return NULL;
}

static struct error *on_unhandled(void *recorder, const struct event *event,
                                  const struct value *fields)
{
    (void)event;
    tell(recorder, MESSAGE_UNHANDLED, value_as_text(&fields[0]));
    return NULL;
}

static struct error *add_annotation(void *recording, const struct event *event)
{
    return recording_add_own(recording, event);
}

static struct error *start(struct tracer_part *part)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "ExceptionThrown", on_throw, {"ExceptionType"}},
        {OWN_PROVIDER, "UnhandledException", on_unhandled, {"ExceptionType"}},
        {0},
    };
    struct flight_recorder *recorder = recorder_of(part);
    struct tracer *tracer = part->tracer;
    const struct process *process = &live_target(tracer->live)->process;

    TRY(dispatcher_subscribe(&recorder->dispatcher, subscriptions, recorder));
    TRY(annotator_create(&tracer->catalog, ANNOTATE_MODULES, add_annotation, &recorder->recording,
                         NULL, &recorder->annotator));
    TRY(annotator_watch(recorder->annotator, (uint32_t)process->inner_pid, process));
    return plan_mark(&recorder->plan, &tracer->catalog);
}

/* The events of other parts would crowd the ring, and come only while somebody asks for them. */
static bool belongs_in_ring(const struct type_verdict *verdict)
{
    const struct event_type *type = verdict->type;

    return verdict->is_wanted || verdict->names_code ||
           strcmp(type->provider, CLR_EVENTPIPE) == 0 ||
           (strcmp(type->provider, OWN_PROVIDER) == 0 &&
            strcmp(type->name, "UnhandledException") == 0);
}

static struct error *take(struct tracer_part *part, const struct event *event)
{
    struct flight_recorder *recorder = recorder_of(part);
    const struct type_verdict *verdict;

    TRY(type_filter_note(&recorder->type_filter, event, &verdict));
    if (!belongs_in_ring(verdict))
        return NULL;
    TRY(dispatch(&recorder->dispatcher, event));
    TRY(annotator_note(recorder->annotator, event));
    return recording_add(&recorder->recording, event);
}

static struct error *tend(struct tracer_part *part)
{
    struct flight_recorder *recorder = recorder_of(part);

    if (clock_monotonic() < recorder->next_tick)
        return NULL;
    recorder->next_tick = deadline_after(TICK);
    interner_deinit(&recorder->thrown);
    return recording_flush(&recorder->recording, true);
}

static struct error *copy_ring(struct flight_recorder *recorder, const char *path)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};

    TRY(outfile_init_own(&file, path));
    TRY(annotator_finish(recorder->annotator, true));
    return recording_copy_ring(&recorder->recording, &file);
}

static struct error *obey(struct tracer_part *part, const struct message *message)
{
    if (message->kind == MESSAGE_COPY_RING)
        notify_error(part->tracer->observer, copy_ring(recorder_of(part), message->data));
    return NULL;
}

static struct error *finish(struct tracer_part *part)
{
    struct flight_recorder *recorder = recorder_of(part);

    if (live_has_seen_death(part->tracer->live)) {
        tell(recorder, MESSAGE_DIED, "");
        TRY(mark_death(&part->tracer->catalog));
    }
    TRY(annotator_finish(recorder->annotator, true));
    return recording_finish(&recorder->recording);
}

static void destroy(struct tracer_part *part)
{
    struct flight_recorder *recorder = recorder_of(part);

    interner_deinit(&recorder->thrown);
    dispatcher_deinit(&recorder->dispatcher);
    annotator_destroy(recorder->annotator);
    recording_deinit(&recorder->recording);
    type_filter_deinit(&recorder->type_filter);
    plan_deinit(&recorder->plan);
    free(recorder);
}

/* Whatever the profiles, rules need exceptions, and a hang is often a wait for a lock. */
static struct error *make_plan(struct plan *plan, const char *profiles, struct plan *shared)
{
    const struct eventpipe_provider always = {CLR_RUNTIME, KEYWORD_EXCEPTION | KEYWORD_CONTENTION,
                                              LEVEL_INFORMATIONAL};

    TRY(plan_add_profiles(plan, profiles));
    TRY(provider_list_add(&plan->providers, always));
    return plan_include(shared, plan);
}

struct error *flight_recorder_join(struct tracer *tracer, const struct ring_settings *settings,
                                   const char *path)
{
    static const struct tracer_part_operations operations = {.start = start,
                                                             .take = take,
                                                             .tend = tend,
                                                             .obey = obey,
                                                             .finish = finish,
                                                             .destroy = destroy};
    const struct recording_options options = {
        .path = arena_string(&tracer->catalog.arena, path),
        .is_own_name = true,
        .catalog = &tracer->catalog,
        .info = &live_context(tracer->live)->mixer.info,
        .pid = (uint32_t)live_target(tracer->live)->process.inner_pid,
        .ring_size = settings->size,
        .ring_duration = settings->duration,
    };
    struct flight_recorder *recorder;

    TRY_ALLOC(options.path);
    TRY_ALLOC(recorder = malloc(sizeof(*recorder)));
    *recorder = (struct flight_recorder){
        {&operations}, {.observer = tracer->observer}, .type_filter = {&recorder->plan}};
    TRY(tracer_add(tracer, &recorder->part));
    TRY(make_plan(&recorder->plan, settings->profiles, &tracer->plan));
    return recording_init(&recorder->recording, &options);
}
