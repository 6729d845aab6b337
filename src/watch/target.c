#include "watch/target.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "watch/tracer.h"

/* A cgroup's statistics are costly, so they are read each second only for a feature's sake. */
#define CHARGE_INTERVAL (10 * SECOND)

/* Far above what the names of a large program's code take. */
#define TRACER_MEMORY (512 * MB)

#define TRACER_GRACE (10 * SECOND)
#define FIRST_TRACER_REST (2 * SECOND)
#define LONGEST_TRACER_REST (5 * MINUTE)

static struct target *target_of(struct watched *watched)
{
    return CONTAINER_OF(watched, struct target, watched);
}

static struct signals unknown_signals(int64_t time)
{
    struct signals signals = {.time = time};

    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        signals.values[i] = NAN;
    return signals;
}

static void log_with_label(struct observer *observer, enum notice_kind kind, const char *text)
{
    const struct target *target = CONTAINER_OF(observer, struct target, observer);

    notify(target->context->loop.observer, kind, "%s: %s", target->watched.label, text);
}

/* Its status is known only until its parent takes it, so this is called at the first sign. */
static void check_end(struct target *target)
{
    if (target->is_leaving || !exit_watch_check(&target->client.exit, &target->end))
        return;
    target->has_ended = target->is_leaving = true;
    notify(target->context->loop.observer, NOTICE_INFO, "%s %s.", target->watched.label,
           target->end.how);
    /* The tracer ends by itself, when it has read the last events. */
    worker_set_deadline(&target->tracer, deadline_after(TRACER_GRACE));
}

static void on_exit_sign(struct watcher *watcher)
{
    check_end(CONTAINER_OF(watcher, struct target, exit));
}

static void on_tracer_message(struct worker *worker, const struct message *message)
{
    struct target *target = CONTAINER_OF(worker, struct target, tracer);

    if (message->kind == MESSAGE_TRACER_STARTED)
        target->watched.is_traced = target->tracer_due;
    for_each_feature (feature, target->context, receive)
        feature->operations->receive(feature, &target->watched, message);
}

static void rest_tracer(struct target *target)
{
    int64_t rest = FIRST_TRACER_REST << MIN(target->tracer_failures, 16);

    target->tracer_failures++;
    target->tracer_due = deadline_after(MIN(rest, LONGEST_TRACER_REST));
}

static void on_tracer_exit(struct worker *worker, int status)
{
    struct target *target = CONTAINER_OF(worker, struct target, tracer);

    target->watched.is_traced = false;
    check_end(target);
    if (WIFSIGNALED(status))
        notify(&target->observer, NOTICE_WARNING, "its tracer was killed by signal %d",
               WTERMSIG(status));
    if (clock_monotonic() - target->tracer_due > LONGEST_TRACER_REST)
        target->tracer_failures = 0;
    if (target->tracer_due)
        rest_tracer(target);
}

static struct error *join_features(void *context, struct tracer *tracer)
{
    struct target *target = context;

    for_each_feature (feature, target->context, wants_tracer) {
        if (feature->joins_any_tracer ||
            feature->operations->wants_tracer(feature, &target->watched))
            TRY(feature->operations->join_tracer(feature, &target->watched, tracer));
    }
    return NULL;
}

static struct error *run_tracer(void *context, int socket, struct observer *observer)
{
    const struct target *target = context;

    return tracer_run(&target->watched.identity.process, socket, observer, join_features, context);
}

/* A process can make its tracer keep much of what it sends. The next one starts empty. */
static void check_tracer_size(struct target *target)
{
    CLEANUP(close_fd) int fd = usage_open(target->tracer.pid);
    struct usage usage;

    if (!usage_read(fd, &usage) || usage.resident_bytes <= TRACER_MEMORY)
        return;
    notify(&target->observer, NOTICE_WARNING, "its tracer has grown to %s, and is replaced",
           human_bytes(usage.resident_bytes).text);
    worker_set_deadline(&target->tracer, clock_monotonic());
}

/* The counters come first, since the first session of Meters decides how all are read. */
static void tend_tracer(struct target *target)
{
    const struct worker_task task = {run_tracer, target, "clrlens-trace", target->watched.label};
    const struct collector *collector = &target->collector;
    bool is_wanted = false;

    for_each_feature (feature, target->context, wants_tracer)
        is_wanted |= feature->operations->wants_tracer(feature, &target->watched);
    if (target->tracer.pid)
        check_tracer_size(target);
    if (!is_wanted && target->tracer.pid && target->tracer_due)
        watched_restart_tracer(&target->watched);
    if (!is_wanted || target->tracer.pid || clock_monotonic() < target->tracer_due ||
        (collector->sessions == 0 && collector->failures == 0))
        return;
    target->tracer_due = clock_monotonic();
    target->tracers++;
    notify_error(&target->observer, worker_start(&target->tracer, &target->context->loop, &task));
    if (!target->tracer.pid)
        rest_tracer(target);
}

struct error *watched_send(struct watched *watched, const struct message *message)
{
    return worker_send(&target_of(watched)->tracer, message);
}

void watched_restart_tracer(struct watched *watched)
{
    struct target *target = target_of(watched);

    target->tracer_due = 0;
    watched->is_traced = false;
    worker_stop(&target->tracer, TRACER_GRACE);
}

static struct error *write_labels(struct target *target)
{
    const struct identity *identity = &target->watched.identity;
    struct label label;

    snprintf(target->watched.label, sizeof(target->watched.label), "%s (%d)", identity->service,
             identity->process.pid);
    buffer_printf(&target->labels, "pid=\"%d\"", identity->process.pid);
    for (size_t position = 0; identity_next_label(identity, &position, &label);)
        labels_append(&target->labels, label.name, label.value);
    return buffer_check(&target->labels);
}

static struct error *open_process(struct target *target, int socket_file)
{
    const struct process *process = &target->watched.identity.process;
    struct watch_context *context = target->context;
    struct ipc_client *client = &target->client;

    *client = (struct ipc_client){&context->loop,      &context->cleanup, &target->observer,
                                  IPC_DEFAULT_TIMEOUT, *process,          .label = "it"};
    exit_watch_init(&client->exit, process);
    target->usage_fd = usage_open(process->pid);
    if (!usage_read(target->usage_fd, &target->usage) ||
        target->usage.start_ticks != process->start_ticks)
        return error_of_kind(ERROR_GONE, "it has ended");
    client->socket_file = fcntl(socket_file, F_DUPFD_CLOEXEC, 0);
    client->has_socket = client->socket_file >= 0;
    if (!client->has_socket)
        return error_os(errno, "cannot keep its socket");
    watcher_start(&target->exit, &context->loop, client->exit.pidfd, POLLIN, NO_DEADLINE);
    return NULL;
}

static void release(struct target *target)
{
    watcher_stop(&target->exit);
    worker_deinit(&target->tracer);
    collector_deinit(&target->collector);
    ipc_client_deinit(&target->client);
    close_fd(&target->usage_fd);
    buffer_deinit(&target->labels);
    free(target);
}

struct error *target_create(struct watch_context *context, const struct identity *identity,
                            int socket_file, struct target **created)
{
    struct target *target = malloc(sizeof(*target));

    TRY_ALLOC(target);
    *target = (struct target){
        .watched = {*identity, unknown_signals(clock_monotonic())},
        .context = context,
        .observer = observer_follow(NULL, log_with_label),
        .usage_fd = -1,
        .tracer = {on_tracer_message, on_tracer_exit},
        .exit = {on_exit_sign},
    };
    collector_init(&target->collector, context->metrics, &target->client);
    struct error *error = write_labels(target) ?: open_process(target, socket_file);
    if (error) {
        release(target);
        return error;
    }
    for_each_feature (feature, context, admit)
        notify_error(&target->observer, feature->operations->admit(feature, &target->watched));
    collector_tend(&target->collector, &target->usage);
    *created = target;
    return NULL;
}

void target_destroy(struct target *target)
{
    worker_deinit(&target->tracer);
    for_each_feature (feature, target->context, dismiss)
        feature->operations->dismiss(feature, &target->watched,
                                     target->has_ended ? &target->end : NULL);
    release(target);
}

static uint64_t charged_bytes(const struct memory_charge *charge)
{
    return excess(charge->used, charge->cache);
}

static void measure_charge(struct target *target, int64_t now)
{
    bool is_needed = false;

    for_each_feature (feature, target->context, measure)
        is_needed = target->charge.limit > 0;
    if (!is_needed && now < target->charge_due)
        return;
    target->charge = memory_gauge_charge(&target->client.exit.gauge);
    target->charge_due = now + CHARGE_INTERVAL;
}

static void measure(struct target *target, const struct usage *usage)
{
    struct signals *signals = &target->watched.signals;
    const struct memory_charge *charge = &target->charge;
    int64_t now = clock_monotonic(), interval = now - signals->time;
    double cpu_seconds = (usage->user_seconds - target->usage.user_seconds) +
                         (usage->system_seconds - target->usage.system_seconds);

    target->usage = *usage;
    measure_charge(target, now);
    *signals = unknown_signals(now);
    signals->values[SIGNAL_RSS] = (double)usage->resident_bytes;
    /* The kernel counts in ticks, which would distort a short first interval. */
    if (interval >= SECOND / 2)
        signals->values[SIGNAL_CPU] = 100 * cpu_seconds * SECOND / (double)interval;
    if (charge->limit)
        signals->values[SIGNAL_MEMORY_LIMIT_PERCENT] =
            100 * (double)charged_bytes(charge) / (double)charge->limit;
    if (collector_is_up(&target->collector))
        runtime_metrics_measure(&target->collector.runtime, signals);
}

void target_tend(struct target *target)
{
    struct usage usage;
    bool is_there = usage_read(target->usage_fd, &usage);

    if (!is_there || usage.state == 'Z')
        check_end(target);
    if (!is_there || target->is_leaving)
        return;
    collector_tend(&target->collector, &target->usage);
    measure(target, &usage);
    for_each_feature (feature, target->context, measure)
        feature->operations->measure(feature, &target->watched);
    tend_tracer(target);
}

bool target_read(struct target *target)
{
    /* A dying process closes its sockets before it counts as ended. */
    if (collector_is_cut_off(&target->collector))
        check_end(target);
    return !target->is_leaving && collector_read(&target->collector);
}

void target_leave(struct target *target)
{
    check_end(target);
    if (!TAKE_AND_RESET(target->is_leaving, true))
        worker_stop(&target->tracer, TRACER_GRACE);
}

void target_expose(const struct target *target, struct exposition *exposition)
{
    const struct collector *collector = &target->collector;
    const char *labels = buffer_string(&target->labels);
    CLEANUP(buffer_deinit) struct buffer info = {0};
    const struct {
        struct metric_family family;
        double value;
        bool is_absent;
    } own[] = {
        {{"clrlens_target_up", METRIC_GAUGE, "Whether the runtime's counters are coming."},
         collector_is_up(collector)},
        {{"clrlens_target_series", METRIC_GAUGE, "The series that are kept for the process."},
         (double)(collector->runtime.set.series.count + collector->meters.series.count)},
        {{"clrlens_target_dropped_values_total", METRIC_COUNTER,
          "Values that were left out for a limit on series, histograms or labels."},
         (double)(collector->runtime.set.dropped_values + collector->meters.dropped_values)},
        {{"clrlens_target_lost_events_total", METRIC_COUNTER,
          "Events of counters that the process had no room for."},
         (double)collector->lost_events},
        {{"clrlens_target_sessions_total", METRIC_COUNTER,
          "Sessions of counters that have been started in the process."},
         (double)collector->sessions},
        {{"clrlens_target_traced", METRIC_GAUGE,
          "Whether the events for profiles and the flight recorder are coming."},
         target->watched.is_traced,
         target->tracers == 0 || !target->tracer_due},
        {{"clrlens_target_memory_limit_bytes", METRIC_GAUGE,
          "The limit of the cgroup that leaves the process the least room."},
         (double)target->charge.limit,
         !target->charge.limit},
        {{"clrlens_target_memory_charged_bytes", METRIC_GAUGE,
          "What counts against that limit, without the cache that can be dropped."},
         (double)charged_bytes(&target->charge),
         !target->charge.limit},
    };
    static const struct metric_family info_family = {"clrlens_target_info", METRIC_GAUGE,
                                                     "The program and its runtime, as labels."};

    for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
        if (!own[i].is_absent)
            exposition_add(exposition, &own[i].family, labels, own[i].value);
    }
    buffer_puts(&info, labels);
    labels_append(&info, "program", target->watched.identity.name);
    labels_append(&info, "runtime_version", target->client.runtime.version);
    exposition->has_failed |= info.failed;
    exposition_add(exposition, &info_family, buffer_string(&info), 1);
    usage_expose(&target->usage, labels, exposition);
    collector_expose(collector, labels, exposition);
}
