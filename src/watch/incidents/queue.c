#include "watch/incidents/queue.h"

#include <assert.h>

#include "base/clock.h"
#include "base/file.h"
#include "watch/incidents/manifest.h"

/* Besides the trace that follows the incident. */
#define LONGEST_COLLECTION (15 * MINUTE)
#define TIME_TO_STOP (3 * SECOND)

enum {
    MAX_WAITING = 64
};

static bool is_of(const struct incident *incident, const struct process *process)
{
    const struct process *own = &incident->identity.process;

    return own->pid == process->pid && own->start_ticks == process->start_ticks;
}

/* Of any rule, if that is NULL. */
bool incident_queue_has(const struct incident_queue *queue, const struct process *process,
                        const char *rule)
{
    vec_for_each (queued, &queue->waiting) {
        if (is_of(&queued->incident, process) &&
            (!rule || strcmp(queued->incident.rule.name, rule) == 0))
            return true;
    }
    return false;
}

static void settle(struct pause_account *account, int64_t budget)
{
    int64_t now = clock_monotonic();
    double forgiven = (double)budget * (double)elapsed(account->time, now) / HOUR;

    account->debt = forgiven < (double)account->debt ? account->debt - (int64_t)forgiven : 0;
    account->time = now;
}

static void on_report(struct worker *worker, const struct message *message)
{
    struct incident_queue *queue = CONTAINER_OF(worker, struct incident_queue, collector);
    struct queued_incident *queued = queue->waiting.items;
    const struct collection_report *report = message->data;

    assert(message->kind == MESSAGE_COLLECTED && message->size == sizeof(*report));
    queued->is_complete = report->is_complete;
    if (!queued->pauses)
        return;
    settle(queued->pauses, queue->config->pause_budget);
    queued->pauses->debt += report->pause;
}

static void publish_first(struct incident_queue *queue)
{
    struct queued_incident first = queue->waiting.items[0];
    const struct process *process = &first.incident.identity.process;
    const char *name = first.incident.name;

    memmove(queue->waiting.items, queue->waiting.items + 1, --queue->waiting.count * sizeof(first));
    struct error *error = store_publish(queue->store, name, queue->config->hook.count > 0);
    queue->failures += error || !first.is_complete;
    if (!error)
        notify(queue->loop->observer, first.is_complete ? NOTICE_INFO : NOTICE_WARNING,
               first.is_complete ? "Saved the incident %s"
                                 : "saved the incident %s, whose " SUMMARY_FILE
                                   " says what it lacks",
               store_finished(queue->store, name).text);
    notify_error(queue->loop->observer, error);
    memcpy(queue->latest, name, sizeof(queue->latest));
    queue->is_quota_due = true;
    if (first.is_of_ended_process && !incident_queue_has(queue, process, NULL))
        store_remove_process(queue->store, process);
}

/* Even one whose worker has crashed is evidence. */
static void on_collected(struct worker *worker, int status)
{
    struct incident_queue *queue = CONTAINER_OF(worker, struct incident_queue, collector);

    (void)status;
    publish_first(queue);
    incident_queue_wake(queue);
}

/* A process that is about to run out of memory cannot wait its turn. */
static void put_most_urgent_first(struct incident_queue *queue)
{
    vec_for_each (queued, &queue->waiting) {
        if (queued->is_of_ended_process ||
            !(queued->incident.rule.actions & (ACTION_HEAP | ACTION_DUMP)))
            continue;
        struct queued_incident urgent = *queued;
        memmove(queue->waiting.items + 1, queue->waiting.items,
                (size_t)(queued - queue->waiting.items) * sizeof(urgent));
        queue->waiting.items[0] = urgent;
        return;
    }
}

static struct error *start_collector(struct incident_queue *queue)
{
    put_most_urgent_first(queue);

    const struct queued_incident *first = queue->waiting.items;
    const struct incident *incident = &first->incident;
    struct collection_task task = {queue->store, incident, queue->config->quota};
    if (first->pauses) {
        settle(first->pauses, queue->config->pause_budget);
        task.pauses.left = queue->config->pause_budget - first->pauses->debt;
    }
    TRY(worker_start(
        &queue->collector, queue->loop,
        &(struct worker_task){collect_incident, &task, "clrlens-capture", incident->name}));
    worker_set_deadline(&queue->collector,
                        deadline_after(LONGEST_COLLECTION + MIN(incident->rule.after, DAY)));
    return NULL;
}

static struct error *enforce_quota(void *context, int socket, struct observer *observer)
{
    const struct incident_queue *queue = context;
    uint64_t bytes;

    TRY(store_enforce_quota(queue->store, queue->config->quota, queue->latest, observer, &bytes));
    return message_send(socket, &(struct message){MESSAGE_STORE_SIZE, .id = bytes});
}

static void on_store_size(struct worker *worker, const struct message *message)
{
    CONTAINER_OF(worker, struct incident_queue, quota_worker)->bytes = message->id;
}

static void on_quota_enforced(struct worker *worker, int status)
{
    (void)status;
    incident_queue_wake(CONTAINER_OF(worker, struct incident_queue, quota_worker));
}

void incident_queue_wake(struct incident_queue *queue)
{
    struct observer *log = queue->loop->observer;

    if (queue->is_stopping)
        return;
    while (!queue->collector.pid && queue->waiting.count > 0) {
        notify_error(log, start_collector(queue));
        if (!queue->collector.pid)
            publish_first(queue);
    }
    hook_runner_wake(&queue->hook);
    if (!queue->quota_worker.pid && TAKE_AND_RESET(queue->is_quota_due, false))
        notify_error(log,
                     worker_start(&queue->quota_worker, queue->loop,
                                  &(struct worker_task){enforce_quota, queue, "clrlens-quota"}));
}

void incident_queue_init(struct incident_queue *queue, struct loop *loop, const struct store *store,
                         const struct incident_config *config)
{
    *queue = (struct incident_queue){
        loop,
        store,
        config,
        .collector = {on_report, on_collected},
        .quota_worker = {on_store_size, on_quota_enforced},
        .is_quota_due = true,
        .hook = {loop, store, config},
    };
    store_publish_rest(store, config->hook.count > 0, loop->observer);
    incident_queue_wake(queue);
}

void incident_queue_deinit(struct incident_queue *queue)
{
    worker_deinit(&queue->collector);
    worker_deinit(&queue->quota_worker);
    hook_runner_deinit(&queue->hook);
    while (queue->waiting.count > 0)
        publish_first(queue);
    vec_deinit(&queue->waiting);
}

static struct error *begin(struct incident_queue *queue, struct incident *incident)
{
    if (queue->waiting.count == MAX_WAITING)
        return error_new("%d others are waiting to be captured", MAX_WAITING);
    TRY(vec_reserve(&queue->waiting, queue->waiting.count + 1));
    TRY(store_begin(queue->store, incident));

    struct store_path folder = store_unfinished(queue->store, incident->name, "");
    struct error *error = manifest_write(folder.text, incident, &(struct outcome){0});
    if (error)
        remove_tree(folder.text);
    return error;
}

struct error *incident_queue_add(struct incident_queue *queue, const struct incident *incident,
                                 struct pause_account *pauses, struct incident **added)
{
    struct queued_incident queued = {*incident, pauses};
    struct error *error = begin(queue, &queued.incident) ?: vec_push(&queue->waiting, queued);

    queue->failures += error != NULL;
    *added = error ? NULL : &vec_last(&queue->waiting)->incident;
    return error;
}

void incident_queue_share_ring(const struct incident_queue *queue, const struct process *process)
{
    struct store_path ring = store_process_file(queue->store, process, RING_FILE);

    vec_for_each (queued, &queue->waiting) {
        const struct incident *incident = &queued->incident;
        /* It fails if there is no ring, which the collector tells, or if there is a copy already.
         */
        if (is_of(incident, process) && incident->rule.actions & ACTION_TRACE &&
            link(ring.text, store_unfinished(queue->store, incident->name, BEFORE_FILE).text) < 0)
            continue;
    }
}

void incident_queue_dismiss(struct incident_queue *queue, const struct process *process,
                            bool has_ended)
{
    incident_queue_share_ring(queue, process);
    unlink(store_process_file(queue->store, process, RING_FILE).text);
    vec_for_each (queued, &queue->waiting) {
        if (!is_of(&queued->incident, process))
            continue;
        queued->pauses = NULL;
        queued->is_of_ended_process = has_ended;
    }
    if (has_ended && !incident_queue_has(queue, process, NULL))
        store_remove_process(queue->store, process);
}

bool incident_queue_stop(struct incident_queue *queue)
{
    if (!TAKE_AND_RESET(queue->is_stopping, true) && queue->collector.pid)
        worker_stop(&queue->collector, TIME_TO_STOP);
    hook_runner_stop(&queue->hook);
    return queue->collector.pid || queue->hook.worker.pid;
}
