/* A descriptor that one thread makes readable, to end another's wait. It stays so until cleared. */
#pragma once

/* For close_fd(); or -1 and errno. */
int wakeup_create(void);

/* Safe in a signal handler and from any thread. */
void wakeup_signal(int fd);
void wakeup_clear(int fd);
