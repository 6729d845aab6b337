#include "base/wakeup.h"

#include "base/windows/win32.h"

int wakeup_create(void)
{
    return descriptor_of(CreateEventW(NULL, TRUE, FALSE, NULL), DESCRIPTOR_WAITABLE);
}

void wakeup_signal(int fd)
{
    SetEvent(handle_of(fd));
}

void wakeup_clear(int fd)
{
    ResetEvent(handle_of(fd));
}
