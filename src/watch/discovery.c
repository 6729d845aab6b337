#include "watch/discovery.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "capture/process/socket.h"
#include "watch/usage.h"

#define FINALIZER_THREAD ".NET Finalizer"
#define PROBE_TIMEOUT (10 * SECOND)

/* Tools that come and go are left alone, and so is a runtime that is still starting. */
#define LEAST_AGE SECOND

/* A host may load the runtime at any time. */
#define LATE_PROBE_INTERVAL (5 * MINUTE)

enum {
    LEAST_THREADS = 3, /* the main one, the finalizer and the diagnostics server */
    EARLY_PROBES = 5,  /* each after twice as long as the one before */
    PROBES_IN_A_SCAN = 32,
    SCANS_BETWEEN_CHECKS = 5, /* for whether it has become another program */
};

/* A process with threads. */
struct candidate {
    struct discovery *discovery;
    pid_t pid;
    uint64_t start_ticks;
    uint64_t image;
    uint64_t seen_in; /* the last scan */
    int64_t probe_at;
    unsigned probes; /* of this image */
    bool is_found;
    bool is_unreachable;
    struct worker probe;
    LIST_ENTRY(candidate) link;
};

/* With a descriptor the data is an identity, and without one the reason. */
static struct error *send_outcome(int socket, const struct identity *identity)
{
    CLEANUP(close_fd) int socket_file = -1;
    CLEANUP(error_cleanup)
    struct error *reason = process_find_socket(&identity->process, &socket_file);
    char text[MESSAGE_DATA_SIZE];

    if (!reason)
        return message_send(socket, &(struct message){MESSAGE_PROBED, .data = identity,
                                                      sizeof(*identity), &socket_file});
    snprintf(text, sizeof(text), "%s is not watched: %s%s%s", identity->name, reason->message,
             reason->hint ? ". " : "", reason->hint ?: "");
    return message_send(socket, &(struct message){MESSAGE_PROBED, .data = text, strlen(text)});
}

static bool is_chosen_by_pid(const struct discovery *discovery)
{
    return discovery->selection->pids.count > 0;
}

/* It says nothing of a process that is not selected, or not known to be .NET. */
static struct error *probe(void *context, int socket, struct observer *observer)
{
    const struct candidate *candidate = context;
    const struct selection *selection = candidate->discovery->selection;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct program program = {0};
    struct identity identity;
    struct process process;

    (void)observer;
    CLEANUP(error_cleanup) struct error *gone = process_read(candidate->pid, &process);
    if (gone || process.start_ticks != candidate->start_ticks ||
        !selection_has_process(selection, &process))
        return NULL;
    error_destroy(program_describe(&process, &arena, &program));
    /* Without the right to look into it, only its threads tell, and the user should hear of that.
     */
    program.is_dotnet = program.is_dotnet || process_find_thread(process.pid, FINALIZER_THREAD);
    if (!(program.is_dotnet || is_chosen_by_pid(candidate->discovery)) ||
        !selection_has_name(selection, program.name ?: ""))
        return NULL;
    identity_read(&process, program.name, &identity);
    return send_outcome(socket, &identity);
}

static void set_unreachable(struct candidate *candidate, bool is_unreachable)
{
    candidate->discovery->unreachable += is_unreachable;
    candidate->discovery->unreachable -= TAKE_AND_RESET(candidate->is_unreachable, is_unreachable);
}

static void on_probed(struct worker *worker, const struct message *message)
{
    struct candidate *candidate = CONTAINER_OF(worker, struct candidate, probe);
    struct discovery *discovery = candidate->discovery;

    if (message->fd) {
        candidate->is_found = discovery->on_found(discovery, message->data, *message->fd);
        set_unreachable(candidate, !candidate->is_found);
    } else if (!candidate->is_unreachable && candidate->probes > 1) {
        /* At the first probe it may not have opened its socket yet. */
        notify(discovery->loop->observer, NOTICE_WARNING, "%s", (const char *)message->data);
        set_unreachable(candidate, true);
    }
}

static void on_probe_exit(struct worker *worker, int status)
{
    struct candidate *candidate = CONTAINER_OF(worker, struct candidate, probe);

    if (status != 0)
        notify(worker->loop->observer, NOTICE_DETAIL, "Process %d could not be examined in time.",
               candidate->pid);
}

static struct error *start_probe(struct candidate *candidate)
{
    const struct worker_task task = {probe, candidate, "clrlens-probe"};

    candidate->probe_at = deadline_after(
        candidate->probes < EARLY_PROBES ? SECOND / 2 << candidate->probes : LATE_PROBE_INTERVAL);
    candidate->probes++;
    TRY(worker_start(&candidate->probe, candidate->discovery->loop, &task));
    worker_set_deadline(&candidate->probe, deadline_after(PROBE_TIMEOUT));
    return NULL;
}

static void forget(struct candidate *candidate)
{
    set_unreachable(candidate, false);
    worker_deinit(&candidate->probe);
    map_remove(&candidate->discovery->by_pid, (uint64_t)candidate->pid);
    LIST_REMOVE(candidate, link);
    free(candidate);
}

static struct error *add_candidate(struct discovery *discovery, pid_t pid, uint64_t start_ticks)
{
    CLEANUP(free_pointer) struct candidate *candidate = malloc(sizeof(*candidate));

    TRY_ALLOC(candidate);
    *candidate = (struct candidate){discovery, pid, start_ticks, .seen_in = discovery->scans,
                                    .probe = {on_probed, on_probe_exit}};
    TRY(map_put(&discovery->by_pid, (uint64_t)pid, (uintptr_t)candidate));
    LIST_INSERT_HEAD(&discovery->candidates, candidate, link);
    candidate = NULL;
    return NULL;
}

/* One call tells, where reading a file of every process would cost ten times as much. */
static bool has_threads(int proc, const char *pid)
{
    char path[NAME_MAX + sizeof("/task")];
    struct stat status;

    snprintf(path, sizeof(path), "%s/task", pid);
    return fstatat(proc, path, &status, 0) == 0 && status.st_nlink >= 2 + LEAST_THREADS;
}

static struct error *list_candidates(struct discovery *discovery)
{
    CLEANUP(close_directory) DIR *proc = opendir("/proc");

    if (!proc)
        return error_os(errno, "cannot read /proc");
    for (const struct dirent *entry; (entry = readdir(proc));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct candidate *known = (void *)(uintptr_t)map_get(&discovery->by_pid, (uint64_t)pid, 0);
        if (known)
            known->seen_in = discovery->scans;
        else if (has_threads(dirfd(proc), entry->d_name))
            TRY(add_candidate(discovery, pid, 0));
    }
    return NULL;
}

/* False if it has gone. */
static bool check_image(struct candidate *candidate)
{
    CLEANUP(close_fd) int fd = usage_open(candidate->pid);
    struct usage usage;

    if (!usage_read(fd, &usage) ||
        (candidate->start_ticks && usage.start_ticks != candidate->start_ticks))
        return false;
    candidate->start_ticks = usage.start_ticks;
    if (TAKE_AND_RESET(candidate->image, usage.image) == usage.image)
        return true;
    candidate->probes = 0;
    candidate->probe_at =
        is_chosen_by_pid(candidate->discovery) ? 0 : deadline_after(LEAST_AGE - usage.age);
    return true;
}

static bool is_still_there(struct candidate *candidate)
{
    const struct discovery *discovery = candidate->discovery;

    if (!is_chosen_by_pid(discovery) && candidate->seen_in != discovery->scans)
        return false;
    if (candidate->image && (discovery->scans + (uint64_t)candidate->pid) % SCANS_BETWEEN_CHECKS)
        return true;
    return check_image(candidate);
}

/* Those that have had fewer probes go first, so no crowd of old processes delays a new one. */
static struct error *start_probes(struct discovery *discovery)
{
    int64_t now = clock_monotonic();
    struct candidate *candidate;
    unsigned started = 0;

    for (unsigned probes = 0; probes <= EARLY_PROBES; probes++) {
        LIST_FOREACH (candidate, &discovery->candidates, link) {
            if (MIN(candidate->probes, EARLY_PROBES) == probes && !candidate->is_found &&
                !candidate->probe.pid && now >= candidate->probe_at && started++ < PROBES_IN_A_SCAN)
                TRY(start_probe(candidate));
        }
    }
    return NULL;
}

struct error *discovery_scan(struct discovery *discovery)
{
    discovery->scans++;
    if (!is_chosen_by_pid(discovery))
        TRY(list_candidates(discovery));
    for (struct candidate *each = LIST_FIRST(&discovery->candidates), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (!is_still_there(each))
            forget(each);
    }
    return start_probes(discovery);
}

struct error *discovery_start(struct discovery *discovery)
{
    const struct pid_list *pids = &discovery->selection->pids;

    TRY(check_proc() ?: selection_check(discovery->selection));
    for (size_t i = 0; i < pids->count; i++) {
        struct process process;
        TRY(process_read(pids->items[i], &process));
        if (!map_find(&discovery->by_pid, (uint64_t)process.pid))
            TRY(add_candidate(discovery, process.pid, process.start_ticks));
    }
    return NULL;
}

void discovery_deinit(struct discovery *discovery)
{
    for (struct candidate *each = LIST_FIRST(&discovery->candidates), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        forget(each);
    }
    map_deinit(&discovery->by_pid);
}
