#include "capture/perf/attachment.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/wording.h"

enum {
    SPARE_DESCRIPTORS = 256 /* for sockets, files and libraries */
};

void attachment_deinit(struct attachment *attachment)
{
    vec_for_each (fd, &attachment->fds)
        close(*fd);
    vec_deinit(&attachment->fds);
    rings_deinit(&attachment->rings);
    map_deinit(&attachment->probe_numbers);
    map_deinit(&attachment->covered);
}

static struct error *open_probe(struct attachment *attachment, size_t number, pid_t tid,
                                const struct ring *ring)
{
    struct perf_event_attr attributes = attachment->probes.items[number].attributes;
    uint64_t id;

    attributes.disabled = attributes.enable_on_exec = tid == 0;
    TRY(vec_reserve(&attachment->fds, attachment->fds.count + 1));
    int fd = perf_open(&attributes, tid, ring->cpu);
    if (fd < 0)
        return error_os(errno, "cannot open a perf event for thread %d", tid);
    attachment->fds.items[attachment->fds.count++] = fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
        return error_os(errno, "cannot set up a perf event");
    return map_put(&attachment->probe_numbers, id, number);
}

static struct error *cover_thread(struct attachment *attachment, pid_t tid)
{
    for (size_t number = 0; number < attachment->probes.count; number++) {
        vec_for_each (ring, &attachment->rings.all)
            TRY(open_probe(attachment, number, tid, ring));
    }
    return NULL;
}

struct error *attachment_await_exec(struct attachment *attachment)
{
    return cover_thread(attachment, 0);
}

static struct error *find_descriptors(struct attachment *attachment, size_t threads)
{
    size_t cpus = attachment->rings.all.count;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (;;) {
        size_t needed = attachment->fds.count + (threads * attachment->probes.count + 1) * cpus +
                        SPARE_DESCRIPTORS;
        if (needed <= limit.rlim_max)
            return NULL;
        struct error *shortage = error_hint(
            error_new("%zu threads on %zu CPUs take %zu descriptors, and the limit is %ju", threads,
                      cpus, needed, (uintmax_t)limit.rlim_max),
            reword("Raise 'ulimit -Hn', or have clrlens launch the program, which needs fewer."));
        if (attachment->fds.count > 0 || !probes_drop_files(&attachment->probes))
            return shortage;
        notify_error(attachment->observer, error_context(shortage, "no file opens"));
    }
}

/* A thread may end at any time, and a child may belong to another user. */
static struct error *cover_if_possible(struct attachment *attachment, const struct task *thread,
                                       bool is_child, bool *is_covered)
{
    struct error *error = cover_thread(attachment, thread->tid);

    *is_covered = !error;
    if (error && is_child && is_denied(error->errnum) && thread->tid == thread->pid)
        notify(attachment->observer, NOTICE_WARNING,
               "the child process %d is not traced: permission denied", thread->pid);
    if (error && (error->errnum == ESRCH || (is_child && is_denied(error->errnum))))
        error_destroy(TAKE(error));
    return error ?: map_put(&attachment->covered, (uint64_t)thread->tid, true);
}

struct error *attachment_cover(struct attachment *attachment, pid_t pid, struct family *added)
{
    struct task *threads;
    size_t count = 0;

    TRY(family_list(added, pid));
    threads = added->threads.items;
    vec_for_each (thread, &added->threads) {
        if (!map_find(&attachment->covered, (uint64_t)thread->tid))
            threads[count++] = *thread;
    }
    added->threads.count = 0;
    TRY(find_descriptors(attachment, count));
    for (size_t i = 0; i < count; i++) {
        bool is_covered;
        TRY(cover_if_possible(attachment, &threads[i], threads[i].pid != pid, &is_covered));
        if (is_covered)
            threads[added->threads.count++] = threads[i];
    }
    return NULL;
}

uint64_t attachment_stop(struct attachment *attachment)
{
    uint64_t lost = 0;

    vec_for_each (fd, &attachment->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    vec_for_each (fd, &attachment->fds) {
        struct {
            uint64_t count, lost;
        } totals;
        if (attachment->probes.counts_loss && read(*fd, &totals, sizeof(totals)) == sizeof(totals))
            lost += totals.lost;
    }
    return lost;
}
