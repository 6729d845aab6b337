#include "analysis/requests/tracker.h"

#include <xxhash.h>

#include "analysis/requests/request_filter.h"
#include "analysis/requests/route.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/providers.h"

/* From the last event that a runtime records to the first of its rundown. */
#define STOPPING_TIME (300 * MILLISECOND)

/* clang-format off */
#define DIAGNOSTIC_FIELDS {"SourceName", "EventName", "Arguments"}
/* clang-format on */

enum {
    MAX_AWAITS = 64,
    MAX_CHARGES_SEARCHED = 128,
    WAIT_SYNCHRONOUS = 1,
    FIRST_CLIENT_ERROR = 400,
    FIRST_SERVER_ERROR = 500,
};

struct await {
    uint64_t task;
    uint64_t awaiter; /* the task of the method that awaits */
    uint32_t site;
};

/* A handle is a slot's serial and index. It goes stale when the request ends; 0 is none. */
struct slot {
    struct request request;
    uint32_t serial; /* 0 if it is free */
    uint32_t thread_count;
    int64_t idle_since;
    struct buffer route_values;
    bool has_route_values;
    VEC(struct await) awaits;
    VEC(uint64_t) activities; /* its keys in `handles` */
};

struct worker {
    uint64_t handle;
    bool waits_for_lock;
    bool waits_for_task;
};

struct request_tracker {
    struct trace *trace;
    struct sampler *sampler;
    request_handler *handle;
    void *context;
    VEC(struct slot) slots;
    VEC(uint32_t) free_slots;
    uint32_t serial;
    struct map handles; /* by activity: a request's own, and those that began inside it */
    VEC(struct worker) workers;
    struct map threads;
    struct map awaited_tasks;
    struct map open_calls; /* by key: the place among its request's calls */
    struct call_targets targets;
    struct interner origins;
    struct request_filter filter;
    bool follows_threads;
    int64_t latest_loss;
    int64_t latest_progress; /* of any request */
};

static void slot_deinit(struct slot *slot)
{
    buffer_deinit(&slot->request.method);
    buffer_deinit(&slot->request.path);
    buffer_deinit(&slot->request.endpoint);
    vec_deinit(&slot->request.charges);
    vec_deinit(&slot->request.calls);
    buffer_deinit(&slot->route_values);
    vec_deinit(&slot->awaits);
    vec_deinit(&slot->activities);
    *slot = (struct slot){0};
}

static struct slot *slot_of(const struct request_tracker *tracker, uint64_t handle)
{
    struct slot *slot = handle ? &tracker->slots.items[(uint32_t)handle] : NULL;

    return slot && slot->serial == handle >> 32 ? slot : NULL;
}

static uint64_t activity_key(const struct event *event, const struct guid *id)
{
    return XXH64(id, sizeof(*id), event->process);
}

static uint64_t handle_of(const struct request_tracker *tracker, const struct event *event,
                          const struct guid *id)
{
    return id ? map_get(&tracker->handles, activity_key(event, id), 0) : 0;
}

static struct slot *slot_of_event(const struct request_tracker *tracker, const struct event *event)
{
    return slot_of(tracker, handle_of(tracker, event, event->activity));
}

static struct error *find_worker(struct request_tracker *tracker, const struct event *event,
                                 struct worker **worker)
{
    return vec_entry(&tracker->workers, &tracker->threads, thread_key(event), worker);
}

/* Awaits that began at one site and run side by side count once. */
static struct error *charge(struct request *request, struct charge added)
{
    size_t count = request->charges.count;

    for (size_t i = excess(count, MAX_CHARGES_SEARCHED); i < count; i++) {
        struct charge *known = &request->charges.items[i];
        if (known->site != added.site || known->state != added.state)
            continue;
        if (added.state != REQUEST_AWAITING || known->until != added.until)
            known->time = MIN(known->time + added.time, LATEST_TIME);
        known->until = added.until;
        site_vote_add(&known->inner, added.inner);
        return NULL;
    }
    return vec_push(&request->charges, added);
}

static void begin_idling(const struct request_tracker *tracker, struct slot *slot, int64_t time)
{
    size_t kept = 0;

    vec_for_each (await, &slot->awaits) {
        if (map_find(&tracker->awaited_tasks, await->task))
            slot->awaits.items[kept++] = *await;
    }
    slot->awaits.count = kept;
    slot->idle_since = time;
}

static uint32_t inner_site(const struct slot *slot, const struct await *outer)
{
    vec_for_each (await, &slot->awaits) {
        if (await->awaiter == outer->task)
            return await->site;
    }
    return NO_SITE;
}

static struct error *end_idling(struct slot *slot, int64_t time)
{
    int64_t idle = MIN(elapsed(slot->idle_since, time), LATEST_TIME);

    slot->request.idle_time = MIN(slot->request.idle_time + idle, LATEST_TIME);
    vec_for_each (await, &slot->awaits) {
        struct site_vote inner = {inner_site(slot, await), idle};
        struct charge added = {await->site, REQUEST_AWAITING, idle, time, inner};
        TRY(charge(&slot->request, added));
    }
    return NULL;
}

static struct error *move_thread(struct request_tracker *tracker, const struct event *event,
                                 uint64_t handle)
{
    struct worker *worker;

    TRY(find_worker(tracker, event, &worker));
    struct slot *left = slot_of(tracker, worker->handle), *entered = slot_of(tracker, handle);
    worker->handle = handle;
    if (left == entered)
        return NULL;
    if (left && --left->thread_count == 0)
        begin_idling(tracker, left, event->time);
    return entered && entered->thread_count++ == 0 ? end_idling(entered, event->time) : NULL;
}

static struct error *on_activity_change(void *context, const struct event *event,
                                        const struct value *fields)
{
    struct request_tracker *tracker = context;
    struct guid id;

    (void)fields;
    if (event->size < sizeof(id))
        return NULL;
    memcpy(&id, event->payload, sizeof(id));
    tracker->follows_threads = true;
    tracker->latest_progress = event->time;
    return move_thread(tracker, event, handle_of(tracker, event, &id));
}

/* The thread has told of the new id already, when it was nobody's yet. */
static struct error *adopt_activity(struct request_tracker *tracker, const struct event *start,
                                    uint64_t handle)
{
    uint64_t key = activity_key(start, start->activity);

    TRY(vec_push(&slot_of(tracker, handle)->activities, key));
    TRY(map_put(&tracker->handles, key, handle));
    return tracker->follows_threads ? move_thread(tracker, start, handle) : NULL;
}

static struct error *on_request_start(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct request_tracker *tracker = context;

    if (!event_has_activity(event))
        return NULL;
    uint32_t index = tracker->free_slots.count > 0
                         ? tracker->free_slots.items[--tracker->free_slots.count]
                         : (uint32_t)tracker->slots.count;
    TRY(vec_extend_to(&tracker->slots, (size_t)index + 1));

    struct slot *slot = &tracker->slots.items[index];
    slot->serial = tracker->serial = tracker->serial + 1 ?: 1;
    tracker->latest_progress = slot->idle_since = slot->request.start = event->time;
    slot->request.activity = *event->activity;
    slot->request.tid = event->tid;
    slot->request.process = event->process;
    slot->request.is_followed = tracker->follows_threads;
    buffer_puts(&slot->request.method, value_as_text(&fields[0]));
    buffer_puts(&slot->request.path, value_as_text(&fields[1]));
    TRY(buffer_check(&slot->request.method) ?: buffer_check(&slot->request.path));
    return adopt_activity(tracker, event, map_pair(slot->serial, index));
}

static struct error *name_endpoint(struct slot *slot)
{
    struct request *request = &slot->request;

    buffer_printf(&request->endpoint, "%s ", buffer_string(&request->method));
    append_route(&request->endpoint, buffer_string(&request->path),
                 buffer_string(&slot->route_values), !request->is_routed);
    return buffer_check(&request->endpoint);
}

/* A driver names its statement only at the end. An activity that names none is no command. */
static void close_calls(struct request_tracker *tracker, struct request *request)
{
    size_t kept = 0;

    vec_for_each (call, &request->calls) {
        if (!call->is_finished) {
            map_remove(&tracker->open_calls, call->key);
            call->period.end = request->end;
            call->target = call->target ?: "[a statement that is not known yet]";
        }
        if (call->target)
            request->calls.items[kept++] = *call;
    }
    request->calls.count = kept;
}

static struct error *note_origins(struct request_tracker *tracker, const struct request *request)
{
    uint32_t id;

    vec_for_each (call, &request->calls) {
        const struct call_origin origin = {call->target, call->site};
        TRY(intern(&tracker->origins, &origin, sizeof(origin), &id));
    }
    return NULL;
}

static struct error *hand_over(struct request_tracker *tracker, struct slot *slot, int64_t end)
{
    bool is_picked;

    slot->request.end = end;
    slot->request.last_idle_time = -1;
    if (slot->thread_count == 0 && slot->request.is_followed) {
        slot->request.last_idle_time = elapsed(slot->idle_since, end);
        TRY(end_idling(slot, end));
    }
    close_calls(tracker, &slot->request);
    TRY(note_origins(tracker, &slot->request));
    TRY(name_endpoint(slot));
    TRY(request_filter_test(&tracker->filter, &slot->request, &is_picked));
    if (is_picked)
        TRY(tracker->handle(tracker->context, &slot->request));
    vec_for_each (key, &slot->activities)
        map_remove(&tracker->handles, *key);
    slot_deinit(slot);
    return vec_push(&tracker->free_slots, (uint32_t)(slot - tracker->slots.items));
}

static struct error *on_request_stop(void *context, const struct event *event,
                                     const struct value *fields)
{
    struct slot *slot = slot_of_event(context, event);

    (void)fields;
    if (!slot)
        return NULL;
    slot->request.is_finished = true;
    ((struct request_tracker *)context)->latest_progress = event->time;
    return hand_over(context, slot, event->time);
}

/* An activity inside a request, such as a database command, gives the thread an id of its own. */
static struct error *on_inner_start(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct request_tracker *tracker = context;
    uint64_t handle = handle_of(tracker, event, event->related_activity);

    (void)fields;
    if (!slot_of(tracker, handle) || !event_has_activity(event) || slot_of_event(tracker, event))
        return NULL;
    return adopt_activity(tracker, event, handle);
}

static struct error *on_unhandled(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct slot *slot = slot_of_event(context, event);

    (void)fields;
    if (slot) {
        slot->request.has_failed = true;
        slot->request.status = FIRST_SERVER_ERROR;
    }
    return NULL;
}

static struct diagnostic diagnostic_of(const struct value *fields)
{
    return (struct diagnostic){value_as_text(&fields[0]), value_as_text(&fields[1]), &fields[2]};
}

static struct error *on_diagnostic(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct slot *slot = slot_of_event(context, event);
    const struct diagnostic diagnostic = diagnostic_of(fields);
    const char *values = diagnostic_argument(&diagnostic, "RouteValues");
    const char *status = diagnostic_argument(&diagnostic, "StatusCode");

    if (!slot)
        return NULL;
    struct request *request = &slot->request;
    if (status) {
        request->status = (uint32_t)strtoul(status, NULL, 10);
        request->has_failed |= request->status >= FIRST_SERVER_ERROR;
    }
    /* A handler of errors routes the request once more, to a page of its own. */
    if (!values || TAKE_AND_RESET(slot->has_route_values, true))
        return NULL;
    request->is_routed = request->status < FIRST_CLIENT_ERROR;
    buffer_puts(&slot->route_values, values);
    return buffer_check(&slot->route_values);
}

/* A driver may end a command where the activity id of its start does not reach. It gives an Id. */
static uint64_t call_key(const struct slot *slot, const struct diagnostic *diagnostic,
                         const struct guid *activity)
{
    const char *id = diagnostic ? diagnostic_argument(diagnostic, "Id") : NULL;

    return id ? XXH64(id, strlen(id), slot->serial)
              : XXH64(activity ?: &(struct guid){0}, sizeof(*activity), slot->serial);
}

/* Its place among the request's calls. It is not below their count if there is none. */
static size_t find_open_call(const struct request_tracker *tracker, uint64_t key)
{
    return map_get(&tracker->open_calls, key, SIZE_MAX);
}

static struct error *on_call_start(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct request_tracker *tracker = context;
    struct slot *slot = slot_of_event(tracker, event);
    const struct diagnostic start = diagnostic_of(fields);

    if (!slot)
        return NULL;
    struct call call = {diagnostic_call_kind(&start), .period = {event->time},
                        .key = call_key(slot, &start, event->activity)};
    size_t outer = find_open_call(tracker, call_key(slot, NULL, event->related_activity));
    /* The driver tells of EF Core's command a second time. */
    if (outer < slot->request.calls.count && slot->request.calls.items[outer].kind == call.kind)
        return NULL;
    TRY(call_targets_read(&tracker->targets, &start, &call.target));
    if (!call.target && !diagnostic_argument(&start, "Id"))
        return NULL;
    TRY(symbolizer_site(tracker->trace->symbolizer, event, &call.site));
    TRY(map_put(&tracker->open_calls, call.key, slot->request.calls.count));
    return vec_push(&slot->request.calls, call);
}

static struct error *on_call_stop(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct request_tracker *tracker = context;
    struct slot *slot = slot_of_event(tracker, event);
    const struct diagnostic stop = diagnostic_of(fields);
    size_t place = slot ? find_open_call(tracker, call_key(slot, &stop, event->activity)) : 0;

    if (!slot || place >= slot->request.calls.count)
        return NULL;
    struct call *call = &slot->request.calls.items[place];
    map_remove(&tracker->open_calls, call->key);
    call->period.end = event->time;
    call->is_finished = true;
    call->has_failed = diagnostic_tells_failure(&stop);
    return call_targets_read(&tracker->targets, &stop, &call->target);
}

static struct error *on_task_wait(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct request_tracker *tracker = context;
    struct await await = {map_pair(event->process, (uint32_t)fields[0].uint),
                          map_pair(event->process, (uint32_t)fields[2].uint)};
    struct worker *worker;

    TRY(find_worker(tracker, event, &worker));
    struct slot *slot = slot_of(tracker, worker->handle);
    worker->waits_for_task = fields[1].uint == WAIT_SYNCHRONOUS;
    if (!slot || worker->waits_for_task)
        return NULL;
    if (slot->awaits.count == MAX_AWAITS)
        begin_idling(tracker, slot, event->time);
    if (slot->awaits.count == MAX_AWAITS)
        return NULL;
    TRY(symbolizer_site(tracker->trace->symbolizer, event, &await.site));
    TRY(map_put(&tracker->awaited_tasks, await.task, 1));
    return vec_push(&slot->awaits, await);
}

/* It comes before the thread takes up the request again, and does not say who waited. */
static struct error *on_task_done(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct request_tracker *tracker = context;
    struct worker *worker;

    TRY(find_worker(tracker, event, &worker));
    worker->waits_for_task = false;
    map_remove(&tracker->awaited_tasks, map_pair(event->process, (uint32_t)fields[0].uint));
    return NULL;
}

static struct error *on_contention(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct worker *worker;

    (void)fields;
    TRY(find_worker(context, event, &worker));
    worker->waits_for_lock = ends_with(event->type->name, "Start");
    return NULL;
}

static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    ((struct request_tracker *)context)->latest_loss = event->time;
    return NULL;
}

static enum request_state state_of(const struct worker *worker, const struct sample *sample)
{
    if (worker->waits_for_lock) /* spinning too, whereas a wait for a task may run that task */
        return REQUEST_WAITING_FOR_LOCK;
    if (!(sample->traits & SAMPLE_WAITING))
        return REQUEST_RUNNING;
    if (sample->traits & SAMPLE_PREEMPTED)
        return REQUEST_WAITING_FOR_CPU;
    return worker->waits_for_task ? REQUEST_BLOCKED_ON_TASK : REQUEST_BLOCKED;
}

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct request_tracker *tracker = context;
    uint64_t number =
        map_get(&tracker->threads, map_pair(sample->process, (uint32_t)sample->tid), 0);
    const struct worker *worker = number ? &tracker->workers.items[number - 1] : NULL;
    struct slot *slot = worker ? slot_of(tracker, worker->handle) : NULL;

    if (!slot)
        return NULL;
    return charge(&slot->request,
                  (struct charge){sample->site, state_of(worker, sample),
                                  (int64_t)MIN(sample->weight, LATEST_TIME), .inner = {NO_SITE}});
}

struct error *request_tracker_create(struct trace *trace, request_handler *handle, void *context,
                                     struct request_tracker **tracker)
{
    static const struct subscription subscriptions[] = {
        {ASPNET_HOSTING, "RequestStart", on_request_start, {"method", "path"}},
        {ASPNET_HOSTING, "RequestStop", on_request_stop},
        {ASPNET_HOSTING, "UnhandledException", on_unhandled},
        {DIAGNOSTIC_SOURCE, "Event", on_diagnostic, DIAGNOSTIC_FIELDS},
        {TASK_EVENTS, "SetActivityId", on_activity_change},
        {TASK_EVENTS, "TaskWaitBegin", on_task_wait, {"TaskID", "Behavior", "ContinueWithTaskID"}},
        {TASK_EVENTS, "TaskWaitEnd", on_task_done, {"TaskID"}},
        {CLR_RUNTIME, "ContentionSt*", on_contention},
        {"*", "*Start", on_inner_start},
        {DIAGNOSTIC_SOURCE, "*Activity*Start", on_call_start, DIAGNOSTIC_FIELDS},
        {DIAGNOSTIC_SOURCE, "*Activity*Stop", on_call_stop, DIAGNOSTIC_FIELDS},
        {OWN_PROVIDER, LOSS_EVENT, on_loss},
        {0},
    };
    struct request_tracker *made;

    TRY_ALLOC(*tracker = made = calloc(1, sizeof(*made)));
    *made = (struct request_tracker){trace, .handle = handle, .context = context, .filter = {trace},
                                     .latest_loss = INT64_MIN};
    TRY(sampler_create(&wall_metric, trace, on_sample, made, &made->sampler));
    made->sampler->ignores_filters = true;
    return dispatcher_subscribe(trace->events, subscriptions, made);
}

void request_tracker_destroy(struct request_tracker *tracker)
{
    if (!tracker)
        return;
    sampler_destroy(tracker->sampler);
    vec_for_each (slot, &tracker->slots)
        slot_deinit(slot);
    vec_deinit(&tracker->slots);
    vec_deinit(&tracker->free_slots);
    map_deinit(&tracker->handles);
    vec_deinit(&tracker->workers);
    map_deinit(&tracker->threads);
    map_deinit(&tracker->awaited_tasks);
    map_deinit(&tracker->open_calls);
    call_targets_deinit(&tracker->targets);
    interner_deinit(&tracker->origins);
    request_filter_deinit(&tracker->filter);
    free(tracker);
}

const struct interner *request_tracker_origins(const struct request_tracker *tracker)
{
    return &tracker->origins;
}

const struct sampler *request_tracker_sampler(const struct request_tracker *tracker)
{
    return tracker->sampler;
}

static int64_t last_call_time(const struct request *request)
{
    int64_t time = INT64_MIN;

    vec_for_each (call, &request->calls)
        time = MAX(time, call->is_finished ? call->period.end : call->period.start);
    return time;
}

/*
 * One whose stop may have been lost would pass for a request that hangs. And with the time that the
 * recording took to stop, those that were under way would pass for the slowest.
 */
struct error *request_tracker_finish(struct request_tracker *tracker)
{
    int64_t end = MAX(tracker->latest_progress, trace_end(tracker->trace) - STOPPING_TIME);

    vec_for_each (slot, &tracker->slots) {
        if (slot->serial && slot->request.start > tracker->latest_loss)
            TRY(hand_over(tracker, slot, MAX(end, last_call_time(&slot->request))));
    }
    return NULL;
}
