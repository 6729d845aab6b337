#include "output/export/thread_log.h"

#include "base/file.h"

enum {
    PAGE_STRETCHES = 256,
    PAGE_BYTES = PAGE_STRETCHES * sizeof(struct stretch)
};

void thread_log_deinit(struct thread_log *log)
{
    vec_for_each (thread, &log->threads) {
        vec_deinit(&thread->pages);
        vec_deinit(&thread->latest);
    }
    vec_deinit(&log->threads);
    map_deinit(&log->index);
    if (log->size > 0)
        close_fd(&log->fd);
}

static struct error *write_page(struct thread_log *log, struct logged_thread *thread)
{
    if (log->size == 0)
        TRY(open_scratch_file(temporary_directory(), &log->fd));
    log->size += PAGE_BYTES;

    int errnum = write_all(log->fd, thread->latest.items, PAGE_BYTES);
    if (errnum)
        return error_os(errnum, "cannot write a scratch file in %s", temporary_directory());
    thread->latest.count = 0;
    return vec_push(&thread->pages, log->size - PAGE_BYTES);
}

struct error *thread_log_add(struct thread_log *log, uint64_t key, uint32_t pid, uint64_t tid,
                             struct stretch stretch)
{
    struct logged_thread *thread;

    TRY(vec_entry(&log->threads, &log->index, key, &thread));
    thread->pid = pid;
    thread->tid = tid;
    thread->weight += stretch.length;

    struct stretch *last = thread->latest.count > 0 ? vec_last(&thread->latest) : NULL;
    if (last && last->node == stretch.node && stretch.start <= last->start + last->length) {
        last->length += stretch.length;
        return NULL;
    }
    if (thread->latest.count == PAGE_STRETCHES)
        TRY(write_page(log, thread));
    return vec_push(&thread->latest, stretch);
}

struct error *thread_log_replay(const struct thread_log *log, const struct logged_thread *thread,
                                stretch_handler *handle, void *context)
{
    struct stretch page[PAGE_STRETCHES];

    vec_for_each (offset, &thread->pages) {
        ssize_t size = pread(log->fd, page, PAGE_BYTES, (off_t)*offset);
        if (size != PAGE_BYTES)
            return error_os(size < 0 ? errno : EIO, "cannot read a scratch file");
        for (size_t i = 0; i < PAGE_STRETCHES; i++)
            TRY(handle(context, page[i]));
    }
    vec_for_each (stretch, &thread->latest)
        TRY(handle(context, *stretch));
    return NULL;
}
