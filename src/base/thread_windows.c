#include "base/thread.h"

#include <unistd.h>

/* There are no signals, and nothing ever leaves the "C" locale. */
int thread_start(pthread_t *thread, void *(*work)(void *), void *argument)
{
    return pthread_create(thread, NULL, work, argument);
}

bool has_several_processors(void)
{
    return sysconf(_SC_NPROCESSORS_ONLN) > 1;
}
