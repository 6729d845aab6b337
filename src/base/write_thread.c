#include "base/write_thread.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"

struct write_thread {
    pthread_t id;
    pthread_mutex_t lock;
    pthread_cond_t turn; /* only one of the two ever waits for it */
    struct buffer batch; /* the thread's, unless it is empty */
    int fd;
    int errnum;
    bool should_end;
};

static void *work(void *argument)
{
    struct write_thread *thread = argument;

    pthread_mutex_lock(&thread->lock);
    while (!thread->should_end) {
        if (thread->batch.size == 0) {
            pthread_cond_wait(&thread->turn, &thread->lock);
            continue;
        }
        pthread_mutex_unlock(&thread->lock);
        int errnum = write_all(thread->fd, thread->batch.data, thread->batch.size);
        pthread_mutex_lock(&thread->lock);
        thread->errnum = errnum;
        buffer_clear(&thread->batch);
        pthread_cond_signal(&thread->turn);
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

static bool can_pay(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && has_several_processors();
}

struct write_thread *write_thread_create(int fd)
{
    CLEANUP(free_pointer)
    struct write_thread *thread = can_pay(fd) ? malloc(sizeof(*thread)) : NULL;

    if (!thread)
        return NULL;
    *thread = (struct write_thread){
        .lock = PTHREAD_MUTEX_INITIALIZER, .turn = PTHREAD_COND_INITIALIZER, .fd = fd};
    return thread_start(&thread->id, work, thread) == 0 ? TAKE(thread) : NULL;
}

static void lock_when_idle(struct write_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    while (thread->batch.size > 0)
        pthread_cond_wait(&thread->turn, &thread->lock);
}

static void unlock_and_wake(struct write_thread *thread)
{
    pthread_mutex_unlock(&thread->lock);
    pthread_cond_signal(&thread->turn);
}

void write_thread_destroy(struct write_thread *thread)
{
    if (!thread)
        return;
    lock_when_idle(thread);
    thread->should_end = true;
    unlock_and_wake(thread);
    pthread_join(thread->id, NULL);
    buffer_deinit(&thread->batch);
    free(thread);
}

int write_thread_await(struct write_thread *thread)
{
    lock_when_idle(thread);
    int errnum = thread->errnum;
    pthread_mutex_unlock(&thread->lock);
    return errnum;
}

int write_thread_hand(struct write_thread *thread, struct buffer *batch)
{
    lock_when_idle(thread);
    int errnum = thread->errnum;
    if (!errnum)
        *batch = TAKE_AND_RESET(thread->batch, *batch);
    unlock_and_wake(thread);
    return errnum;
}
