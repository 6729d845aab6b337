#include "watch/incidents/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "jobs/capture_findings.h"
#include "jobs/view.h"
#include "output/render.h"
#include "watch/incidents/actions.h"
#include "watch/incidents/verdict.h"
#include "watch/message.h"

#define RING_TIMEOUT (10 * SECOND)
#define RING_CHECK_INTERVAL (20 * MILLISECOND)

enum {
    MAX_WARNINGS = 32,
    NICENESS = 10,
};

struct collector {
    struct observer observer; /* keeps the warnings for the manifest */
    struct observer *log;
    const struct store *store;
    const struct incident *incident;
    struct outcome outcome;
    struct death death; /* its `how` is NULL if the process lives, or has ended otherwise */
};

static void collector_deinit(struct collector *collector)
{
    outcome_deinit(&collector->outcome);
}

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    struct collector *collector = CONTAINER_OF(observer, struct collector, observer);
    struct outcome *outcome = &collector->outcome;
    const char *kept;

    if (kind != NOTICE_PROGRESS)
        notify(collector->log, NOTICE_DETAIL, "%s", text);
    if (kind != NOTICE_WARNING || outcome->warnings.count == MAX_WARNINGS)
        return;
    /* A file that is read twice warns twice. What follows the first line is a hint. */
    size_t length = strcspn(text, "\n");
    vec_for_each (warning, &outcome->warnings) {
        if (strlen(*warning) == length && memcmp(*warning, text, length) == 0)
            return;
    }
    if ((kept = arena_copy(&outcome->texts, text, length)))
        error_destroy(vec_push(&outcome->warnings, kept));
}

static void note_lack(struct collector *collector, const char *file, struct error *error)
{
    collector->outcome.lacks_capture |= error != NULL;
    notify_error(&collector->observer, error_context(error, "there is no %s", file));
}

static bool exists(const char *file)
{
    return access(file, F_OK) == 0;
}

/* 0 if there is no such file. */
static int64_t written_at(const char *file)
{
    struct stat status;

    return stat(file, &status) < 0 ? 0 : status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
}

/* If memory runs out, the kernel is to take this process, and no service. */
static void offer_to_oom_killer(void)
{
    CLEANUP(close_fd) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    write_all(fd, "1000", strlen("1000"));
}

/* A process's latest heap stays at hand for its next incident, which may be its death. */
static void pass_heaps_on(struct collector *collector)
{
    const struct incident *incident = collector->incident;
    struct store_path latest =
        store_process_file(collector->store, &incident->identity.process, HEAP_FILE);

    if ((exists(HEAP_FILE) || condition_is_death(&incident->rule.condition)) &&
        link(latest.text, EARLIER_HEAP_FILE) == 0)
        collector->outcome.earlier_heap_utc = written_at(EARLIER_HEAP_FILE);
    if (!exists(HEAP_FILE))
        return;
    unlink(latest.text);
    if (link(HEAP_FILE, latest.text) < 0)
        notify_error(&collector->observer,
                     error_os(errno, "this heap cannot be kept for a later incident"));
}

static void note_death(struct collector *collector, const struct process_end *end, const char *how,
                       int64_t time_utc)
{
    const char *heap = exists(HEAP_FILE) ? HEAP_FILE : EARLIER_HEAP_FILE;

    collector->death =
        (struct death){*end, how, collector->incident->signals.values[SIGNAL_RSS],
                       exists(heap) ? heap : NULL, elapsed(written_at(heap), time_utc)};
}

/* A process that is near its limit may well reach it meanwhile. */
static void capture(struct collector *collector, const struct collection_task *task)
{
    CLEANUP(exit_watch_deinit) struct exit_watch exit = {0};
    struct process process = task->incident->identity.process;
    struct pause_budget pauses = task->pauses;
    struct process_end end;

    if (process_refresh(&process))
        exit_watch_init(&exit, &process);
    take_actions(task->incident, task->quota, &pauses, &collector->observer, &collector->outcome);
    collector->outcome.pause = task->pauses.left - pauses.left;
    pass_heaps_on(collector);
    if (exit_watch_check(&exit, &end) && end.is_oom_kill)
        note_death(collector, &end, arena_string(&collector->outcome.texts, end.how), clock_utc());
}

/* The tracer writes it, in a moment. */
static struct error *await_ring(const struct collector *collector)
{
    int64_t deadline = deadline_after(collector->incident->expects_ring ? RING_TIMEOUT : 0);

    while (!exists(BEFORE_FILE)) {
        TRY(observer_check(&collector->observer));
        if (clock_monotonic() >= deadline)
            return error_new("the flight recorder had nothing of this process");
        sleep_for(RING_CHECK_INTERVAL);
    }
    return NULL;
}

/* The oldest first. A core is left out, since it needs a runtime that may be a container's. */
static void list_captures(struct words *paths)
{
    static const char *const files[] = {BEFORE_FILE, AFTER_FILE, EARLIER_HEAP_FILE, HEAP_FILE};

    paths->count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        if (exists(files[i]))
            paths->items[paths->count++] = files[i];
    }
}

static struct error *write_findings(struct collector *collector)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(table_cleanup) struct table *table = NULL;
    struct outcome *outcome = &collector->outcome;
    const struct trace_settings settings = {0};
    struct words paths;

    list_captures(&paths);
    struct error *error =
        judge_captures(&paths, &settings, &collector->observer, &outcome->findings, NULL);
    outcome->is_judged |= paths.count > 0 && !error;
    outcome->lacks_capture |= error != NULL;
    notify_error(&collector->observer, error);
    TRY(collector->death.how ? judge_death(&collector->death, &outcome->findings) : NULL);

    TRY(outfile_init_own(&file, FINDINGS_FILE));
    TRY(jsonl_table_create(&file, &table));
    TRY(findings_write(&outcome->findings, "TARGET", table));
    return outfile_publish(&file);
}

/* Its warnings are in the page, and most were given with the findings. */
static struct error *write_page(struct collector *collector)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    const struct trace_settings settings = {0};
    struct words paths;

    list_captures(&paths);
    if (paths.count == 0)
        return NULL;
    TRY(outfile_init_own(&file, PAGE_FILE));
    struct observer silent = observer_follow(collector->log, NULL);
    return view_write(&(struct view_request){&paths, &settings}, &file, &silent);
}

/* A machine that loses power is not to come back with a finished incident of empty files. */
static void sync_folder(void)
{
    CLEANUP(close_directory) DIR *folder = opendir(".");

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        CLEANUP(close_fd) int fd = open(entry->d_name, O_RDONLY | O_CLOEXEC);
        fsync(fd);
    }
}

static void send_report(int socket, struct collection_report report)
{
    error_destroy(message_send(
        socket, &(struct message){MESSAGE_COLLECTED, .data = &report, .size = sizeof(report)}));
}

struct error *collect_incident(void *context, int socket, struct observer *observer)
{
    const struct collection_task *task = context;
    const struct incident *incident = task->incident;
    CLEANUP(collector_deinit)
    struct collector collector = {observer_follow(observer, on_notice), observer, task->store,
                                  incident};
    struct outcome *outcome = &collector.outcome;
    struct store_path folder = store_unfinished(task->store, incident->name, "");

    if (chdir(folder.text) < 0)
        return error_os(errno, "cannot enter %s", folder.text);
    offer_to_oom_killer();
    if (condition_is_death(&incident->rule.condition)) {
        pass_heaps_on(&collector);
        note_death(&collector, &incident->end, incident->reason, incident->time_utc);
    } else {
        capture(&collector, task);
    }
    send_report(socket, (struct collection_report){outcome->pause});
    if (incident->rule.actions & ACTION_TRACE)
        note_lack(&collector, BEFORE_FILE, await_ring(&collector));

    /* Not before, since a process that is being walked waits for us. */
    setpriority(PRIO_PROCESS, 0, NICENESS);
    note_lack(&collector, FINDINGS_FILE, write_findings(&collector));
    note_lack(&collector, PAGE_FILE, write_page(&collector));
    outcome->is_finished = true;
    TRY(manifest_write(".", incident, outcome));
    sync_folder();
    send_report(socket, (struct collection_report){.is_complete = !outcome->lacks_capture});
    return NULL;
}
