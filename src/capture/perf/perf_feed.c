#include "capture/perf/perf_feed.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "capture/perf/translator.h"

#define CPU_RING (4 * MB)
#define OS_RING (16 * MB)

/* A record bears a time from before it is written, and a virtual CPU may be paused in between. */
#define WRITING_TIME (100 * MILLISECOND)

/* The inner id of a thread, and the libraries of a child, can be read only while it lives. */
#define CLOSE_WATCH (10 * MILLISECOND)

enum {
    MOST_ROUNDS = 8, /* of attaching to the threads that began during the round before */
};

struct perf_feed {
    struct feed feed;
    struct perf_outcome *outcome;
    struct attachment attachment;
    struct perf_records records;
    struct perf_translator translator;
    VEC(struct process) roots; /* that still run */
    bool awaits_launch;
    struct loop *loop;
    struct watcher watcher;
    int epoll;        /* over the rings */
    int64_t interval; /* between looks at them */
    struct error *failure;
    int64_t check_at;     /* when the process is next looked at */
    int64_t sweep_at;     /* when the threads are listed a last time */
    int64_t stopped_at;   /* 0 while it runs */
    uint64_t lost_in_all; /* as the events said when they were stopped */
};

static struct perf_feed *perf_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct perf_feed, feed);
}

static struct error *cover_family(struct perf_feed *perf, pid_t pid, bool *found_any)
{
    CLEANUP(family_deinit) struct family added = {0};
    struct perf_record record = {RECORD_FOUND, clock_monotonic()};

    record.may_be_doubled = perf->attachment.fds.count > 0;
    TRY(attachment_cover(&perf->attachment, pid, &added));
    vec_for_each (thread, &added.threads) {
        record.task = task_read(thread->pid, thread->tid);
        TRY(perf_records_add_found(&perf->records, record));
    }
    *found_any |= added.threads.count > 0;
    return NULL;
}

static struct error *cover_new_threads(struct perf_feed *perf, bool *found_any)
{
    *found_any = false;
    vec_for_each (root, &perf->roots)
        TRY(cover_family(perf, root->pid, found_any));
    return NULL;
}

static struct error *drain(struct perf_feed *perf)
{
    return rings_drain(&perf->attachment.rings, perf_records_take, &perf->records);
}

static void stop(struct feed *feed)
{
    struct perf_feed *perf = perf_of(feed);

    if (perf->stopped_at)
        return;
    feed->state = FEED_STOPPED;
    perf->stopped_at = clock_monotonic();
    perf->lost_in_all = attachment_stop(&perf->attachment);
    perf->failure = perf->failure ?: drain(perf);
    watcher_stop(&perf->watcher);
}

static void receive(struct watcher *watcher)
{
    struct perf_feed *perf = CONTAINER_OF(watcher, struct perf_feed, watcher);
    int64_t now = clock_monotonic();
    struct epoll_event wakings[16];

    epoll_wait(perf->epoll, wakings, ARRAY_SIZE(wakings), 0);
    if ((perf->failure = drain(perf)))
        return;
    watcher_start(watcher, perf->loop, perf->epoll, POLLIN, now + perf->interval);
    perf->feed.complete_until = now - WRITING_TIME;
    if (now < perf->check_at || perf->awaits_launch)
        return;

    /* A process counts as ended with its first thread. The others get one more turn. */
    perf->check_at = now + WRITING_TIME;
    if (perf->roots.count == 0)
        stop(&perf->feed);
    while (perf->roots.count > 0 && !process_refresh(vec_last(&perf->roots)))
        perf->roots.count--;
}

/* Keeps up what the feed itself has to know. */
static struct error *note(struct perf_feed *perf, const struct perf_record *record)
{
    bool is_leader = record->tid == record->pid;

    if (record->kind == RECORD_LOSS)
        perf->outcome->lost += record->lost;
    if (record->kind == RECORD_THROTTLING)
        perf->outcome->throttled += record->lost;
    if (record->kind == RECORD_EXEC || (record->kind == RECORD_EXIT && is_leader))
        unwinder_forget(&perf->records.unwinder, record->pid);
    if (record->kind == RECORD_FORK && perf->sweep_at != NO_DEADLINE)
        TRY(map_put(&perf->attachment.covered, (uint64_t)record->task.tid, true));
    if (record->kind == RECORD_EXEC && TAKE_AND_RESET(perf->awaits_launch, false)) {
        struct process command;
        CLEANUP(error_cleanup) struct error *gone = process_read(record->pid, &command);
        return gone ? NULL : vec_push(&perf->roots, command);
    }
    return NULL;
}

/* A thread that was being created as we attached to its parent has inherited nothing. */
static struct error *sweep(struct perf_feed *perf)
{
    bool found_any;

    if (perf->feed.complete_until >= perf->sweep_at) {
        perf->sweep_at = NO_DEADLINE;
        notify_error(perf->attachment.observer, cover_new_threads(perf, &found_any));
    }
    return AGAIN;
}

/* The kernel reports a loss with the next record that fits, so the last one may be untold. */
static struct error *conclude(struct perf_feed *perf, struct event *event)
{
    struct perf_record loss = {RECORD_LOSS, perf->stopped_at};

    if (perf->lost_in_all > perf->outcome->lost) {
        loss.lost = perf->lost_in_all - perf->outcome->lost;
        TRY(note(perf, &loss));
        return perf_translate(&perf->translator, &loss, event);
    }
    TRY(perf_translator_conclude(&perf->translator, perf->stopped_at, event));
    if (!event->type)
        perf->feed.state = FEED_ENDED;
    return NULL;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct perf_feed *perf = perf_of(feed);
    struct perf_record record;

    TRY(TAKE(perf->failure));
    event->type = NULL;
    while (!event->type) {
        bool is_given;
        TRY(perf_records_next(&perf->records, perf->stopped_at ?: feed->complete_until, &record,
                              &is_given));
        if (!is_given)
            return perf->stopped_at ? conclude(perf, event) : sweep(perf);
        TRY(note(perf, &record));
        TRY(perf_translate(&perf->translator, &record, event));
    }
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct perf_feed *perf = perf_of(feed);

    perf_translator_deinit(&perf->translator);
    perf_records_deinit(&perf->records);
    attachment_deinit(&perf->attachment);
    vec_deinit(&perf->roots);
    watcher_stop(&perf->watcher);
    close_fd(&perf->epoll);
    error_destroy(perf->failure);
    free(perf);
}

static struct error *prepare_waking(struct perf_feed *perf)
{
    struct epoll_event readable = {.events = EPOLLIN};
    bool is_ready = (perf->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0;

    perf->interval = perf->awaits_launch ? CLOSE_WATCH : WRITING_TIME;
    vec_for_each (root, &perf->roots) {
        if (root->pid != root->inner_pid)
            perf->interval = CLOSE_WATCH;
    }
    vec_for_each (ring, &perf->attachment.rings.all)
        is_ready = is_ready && epoll_ctl(perf->epoll, EPOLL_CTL_ADD, ring->fd, &readable) == 0;
    timer_start(&perf->watcher, perf->loop, 0);
    return is_ready ? NULL : error_os(errno, "cannot wait for perf events");
}

static struct error *attach(struct perf_feed *perf)
{
    bool found_any = true;

    for (unsigned round = 0; round < MOST_ROUNDS && found_any; round++)
        TRY(cover_new_threads(perf, &found_any));
    perf->sweep_at = clock_monotonic();
    return NULL;
}

static struct error *start(struct perf_feed *perf, const struct perf_feed_options *options)
{
    struct attachment *attachment = &perf->attachment;
    const struct perf_request *request = &options->request;
    pid_t example = perf->awaits_launch ? 0 : options->processes->pid;

    TRY(vec_append(&perf->roots, options->processes, options->process_count));
    TRY(probes_choose(&attachment->probes, request, example, attachment->observer));
    TRY(rings_init(&attachment->rings,
                   request->os_events || request->mark.type ? OS_RING : CPU_RING));
    probes_copy_stacks(&attachment->probes, attachment->rings.size);
    TRY(prepare_waking(perf));
    TRY(perf_translator_init(&perf->translator));
    *perf->outcome = (struct perf_outcome){attachment->probes.sees_kernel,
                                           .buffer_bytes = attachment->rings.size};
    perf->feed.start = clock_monotonic();
    return perf->awaits_launch ? attachment_await_exec(attachment) : attach(perf);
}

struct error *perf_feed_create(const struct perf_feed_options *options, struct feed **feed)
{
    struct perf_feed *perf;

    TRY_ALLOC(perf = malloc(sizeof(*perf)));
    *perf = (struct perf_feed){
        .feed = {next, stop, destroy, "the kernel", FEED_RUNNING},
        .outcome = options->outcome,
        .attachment = {.observer = options->loop->observer},
        .records = {&perf->attachment, process_clock_offset(getpid()),
                    .unwinder = {.offers_callers = !options->request.mark.type}},
        .translator = {&perf->attachment.probes, options->catalog},
        .awaits_launch = options->process_count == 0,
        .loop = options->loop,
        .watcher = {receive},
        .epoll = -1,
        .sweep_at = NO_DEADLINE,
    };
    struct error *error = start(perf, options);
    if (error)
        destroy(&perf->feed);
    else
        *feed = &perf->feed;
    return error;
}
