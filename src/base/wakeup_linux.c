#include "base/wakeup.h"

#include <sys/eventfd.h>

int wakeup_create(void)
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void wakeup_signal(int fd)
{
    eventfd_write(fd, 1);
}

void wakeup_clear(int fd)
{
    eventfd_read(fd, &(eventfd_t){0});
}
