/* Threads of our own, which may run inside somebody else's program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/*
 * As pthread_create(), but the thread takes none of the program's signals, and reads and writes
 * numbers as in the "C" locale. It must not notify(): observers are called on their own thread.
 */
int thread_start(pthread_t *thread, void *(*work)(void *), void *argument);

/* Whether two of our threads can run at once. */
bool has_several_processors(void);
