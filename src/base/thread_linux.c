#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "base/c_locale.h"

struct task {
    void *(*work)(void *);
    void *argument;
};

static void *run(void *argument)
{
    CLEANUP(free_pointer) struct task *task = argument;

    IN_C_LOCALE;
    return task->work(task->argument);
}

int thread_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    struct task *task = malloc(sizeof(*task));
    sigset_t all;
    sigset_t before;

    if (!task)
        return ENOMEM;
    *task = (struct task){work, argument};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int errnum = pthread_create(thread, NULL, run, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (errnum)
        free(task);
    return errnum;
}

bool has_several_processors(void)
{
    cpu_set_t cpus;

    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) > 1;
}
