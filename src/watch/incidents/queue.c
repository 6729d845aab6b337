#include "watch/incidents/queue.h"

#include <assert.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "watch/incidents/manifest.h"

/* Besides the trace that follows the incident. */
#define LONGEST_COLLECTION (15 * MINUTE)
#define TIME_TO_STOP (3 * SECOND)

/* One whose tracer failed longer ago would pass for the minutes before the incident. */
#define OLDEST_RING MINUTE

enum {
    MAX_UNFINISHED = 64,
    MAX_WORKERS = 2, /* and one more for an urgent incident */
};

struct queued_incident {
    struct incident incident;
    struct incident_queue *queue;
    struct worker worker;
    struct pause_account *pauses; /* NULL once the process has been dismissed */
    bool is_of_ended_process;
    bool is_captured;
    bool is_complete;
    TAILQ_ENTRY(queued_incident) link;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_queued(queued, queue)                                                             \
    for (__auto_type queued = TAILQ_FIRST(&(queue)->unfinished); queued;                           \
         (queued) = TAILQ_NEXT(queued, link))
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_of(const struct queued_incident *queued, const struct process *process)
{
    const struct process *own = &queued->incident.identity.process;

    return own->pid == process->pid && own->start_ticks == process->start_ticks;
}

bool incident_queue_has(const struct incident_queue *queue, const struct process *process,
                        const char *rule)
{
    for_each_queued (queued, queue) {
        if (is_of(queued, process) && (!rule || strcmp(queued->incident.rule.name, rule) == 0))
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
    struct queued_incident *queued = CONTAINER_OF(worker, struct queued_incident, worker);
    const struct collection_report *report = message->data;

    assert(message->kind == MESSAGE_COLLECTED && message->size == sizeof(*report));
    queued->is_captured = true;
    queued->is_complete = report->is_complete;
    if (queued->pauses) {
        settle(queued->pauses, queued->queue->config->pause_budget);
        queued->pauses->debt += report->pause;
    }
    incident_queue_wake(queued->queue);
}

/* Frees it. */
static void publish(struct incident_queue *queue, struct queued_incident *queued)
{
    const struct process *process = &queued->incident.identity.process;
    const char *name = queued->incident.name;
    struct store_path folder = store_finished(queue->store, name);
    struct observer *log = queue->loop->observer;

    worker_deinit(&queued->worker);
    TAILQ_REMOVE(&queue->unfinished, queued, link);
    queue->count--;
    struct error *error = store_publish(queue->store, name, queue->config->hook.count > 0);
    queue->failures += error || !queued->is_complete;
    if (error)
        notify_error(log, error);
    else if (queued->is_complete)
        notify(log, NOTICE_INFO, "Saved the incident %s", folder.text);
    else
        notify(log, NOTICE_WARNING, "saved the incident %s, whose summary says what it lacks",
               folder.text);
    memcpy(queue->latest, name, sizeof(queue->latest));
    queue->is_quota_due = true;
    if (queued->is_of_ended_process && !incident_queue_has(queue, process, NULL))
        store_remove_process(queue->store, process);
    free(queued);
}

/* Even one whose worker has crashed is evidence. */
static void on_collected(struct worker *worker, int status)
{
    struct queued_incident *queued = CONTAINER_OF(worker, struct queued_incident, worker);
    struct incident_queue *queue = queued->queue;

    (void)status;
    publish(queue, queued);
    incident_queue_wake(queue);
}

static bool needs_process(const struct queued_incident *queued)
{
    return !queued->is_captured && !queued->is_of_ended_process &&
           !condition_is_death(&queued->incident.rule.condition);
}

/* A process that is about to run out of memory cannot wait for the summaries of others. */
static bool is_urgent(const struct queued_incident *queued)
{
    return needs_process(queued) && queued->incident.rule.actions & (ACTION_HEAP | ACTION_DUMP);
}

/* A death waits for the heap that its process's last incident may be writing. */
static bool must_wait(const struct incident_queue *queue, const struct queued_incident *queued)
{
    size_t workers = 0;

    for_each_queued (other, queue) {
        workers += other->worker.pid != 0;
        if (other->worker.pid && !other->is_captured &&
            (is_of(other, &queued->incident.identity.process) ||
             (needs_process(other) && needs_process(queued))))
            return true;
    }
    return workers >= (size_t)MAX_WORKERS + is_urgent(queued);
}

/* NULL if none may start now. */
static struct queued_incident *choose_next(const struct incident_queue *queue)
{
    struct queued_incident *next = NULL;

    for_each_queued (queued, queue) {
        if (!queued->worker.pid && !must_wait(queue, queued) &&
            (!next || is_urgent(queued) > is_urgent(next)))
            next = queued;
    }
    return next;
}

static struct error *start_worker(struct incident_queue *queue, struct queued_incident *queued)
{
    const struct incident *incident = &queued->incident;
    struct collection_task task = {queue->store, incident, queue->config->quota};

    if (queued->pauses) {
        settle(queued->pauses, queue->config->pause_budget);
        task.pauses.left = queue->config->pause_budget - queued->pauses->debt;
    }
    TRY(worker_start(
        &queued->worker, queue->loop,
        &(struct worker_task){collect_incident, &task, "clrlens-capture", incident->name}));
    worker_set_deadline(&queued->worker,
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
    for (struct queued_incident *next; (next = choose_next(queue));) {
        notify_error(log, start_worker(queue, next));
        if (!next->worker.pid)
            publish(queue, next);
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
        TAILQ_HEAD_INITIALIZER(queue->unfinished),
        .quota_worker = {on_store_size, on_quota_enforced},
        .is_quota_due = true,
        .hook = {loop, store, config},
    };
    store_publish_rest(store, config->hook.count > 0, loop->observer);
    incident_queue_wake(queue);
}

void incident_queue_deinit(struct incident_queue *queue)
{
    worker_deinit(&queue->quota_worker);
    hook_runner_deinit(&queue->hook);
    for (struct queued_incident *queued = TAILQ_FIRST(&queue->unfinished), *next; queued;
         queued = next) {
        next = TAILQ_NEXT(queued, link);
        publish(queue, queued);
    }
}

static struct error *begin(struct incident_queue *queue, struct incident *incident)
{
    if (queue->count == MAX_UNFINISHED)
        return error_new("%d others are not finished yet", MAX_UNFINISHED);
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
    CLEANUP(free_pointer) struct queued_incident *queued = malloc(sizeof(*queued));

    *added = NULL;
    TRY_ALLOC(queued);
    *queued = (struct queued_incident){*incident, queue, {on_report, on_collected}, pauses};
    struct error *error = begin(queue, &queued->incident);
    queue->failures += error != NULL;
    TRY(error);
    TAILQ_INSERT_TAIL(&queue->unfinished, queued, link);
    queue->count++;
    *added = &TAKE(queued)->incident;
    return NULL;
}

/* If there is no ring, the summary says so. An incident may have its copy already. */
void incident_queue_share_ring(const struct incident_queue *queue, const struct process *process)
{
    struct store_path ring = store_process_file(queue->store, process, RING_FILE);
    struct stat status;

    if (stat(ring.text, &status) < 0 || clock_utc() - status.st_mtime * SECOND > OLDEST_RING)
        return;
    for_each_queued (queued, queue) {
        if (!is_of(queued, process) || !(queued->incident.rule.actions & ACTION_TRACE))
            continue;
        struct store_path copy = store_unfinished(queue->store, queued->incident.name, BEFORE_FILE);
        if (link(ring.text, copy.text) < 0 && errno != EEXIST)
            notify_error(queue->loop->observer, error_os(errno, "cannot make %s", copy.text));
    }
}

void incident_queue_dismiss(struct incident_queue *queue, const struct process *process,
                            bool has_ended)
{
    incident_queue_share_ring(queue, process);
    unlink(store_process_file(queue->store, process, RING_FILE).text);
    for_each_queued (queued, queue) {
        if (!is_of(queued, process))
            continue;
        queued->pauses = NULL;
        queued->is_of_ended_process = has_ended;
    }
    if (has_ended && !incident_queue_has(queue, process, NULL))
        store_remove_process(queue->store, process);
}

bool incident_queue_stop(struct incident_queue *queue)
{
    bool was_stopping = TAKE_AND_RESET(queue->is_stopping, true);
    bool is_busy = queue->hook.worker.pid;

    hook_runner_stop(&queue->hook);
    for_each_queued (queued, queue) {
        is_busy |= queued->worker.pid != 0;
        if (!was_stopping)
            worker_stop(&queued->worker, TIME_TO_STOP);
    }
    return is_busy;
}
