/*
 * Windows tells when I/O has been done, not when it could be. But a read of no bytes from a pipe is
 * done as soon as there are some, and leaves them there.
 */
#include <poll.h>

#include "base/units.h"
#include "base/windows/win32.h"

static bool is_waitable(const struct pollfd *polled)
{
    return polled->fd >= 0 && polled->events & POLLIN &&
           descriptor_kind(polled->fd) != DESCRIPTOR_CONNECTION;
}

static short state_of(const struct pollfd *polled)
{
    HANDLE handle = handle_of(polled->fd);
    DWORD available;

    if (polled->fd < 0)
        return 0;
    if (is_waitable(polled))
        return WaitForSingleObject(handle, 0) == WAIT_OBJECT_0 ? POLLIN : 0;
    if (descriptor_kind(polled->fd) != DESCRIPTOR_CONNECTION)
        return has_lost_reader(polled->fd) ? POLLHUP : 0;
    if (!PeekNamedPipe(handle, NULL, 0, NULL, &available, NULL))
        return POLLHUP;
    return (short)(polled->events & (available > 0 ? POLLIN | POLLOUT : POLLOUT));
}

static int count_ready(struct pollfd *fds, size_t count)
{
    int ready = 0;

    for (size_t i = 0; i < count; i++)
        ready += (fds[i].revents = state_of(&fds[i])) != 0;
    return ready;
}

/* ReadFileEx() leaves `hEvent` to its caller. Here it is set while the read is pending. */
static void CALLBACK on_read(DWORD code, DWORD size, OVERLAPPED *pending)
{
    (void)code, (void)size;
    pending->hEvent = NULL;
}

static void await_any(const struct pollfd *fds, size_t count, OVERLAPPED *reads, DWORD timeout_ms)
{
    HANDLE waitables[MAXIMUM_WAIT_OBJECTS];
    DWORD waitable_count = 0;
    char nothing;

    for (size_t i = 0; i < count; i++) {
        HANDLE handle = handle_of(fds[i].fd);
        if (is_waitable(&fds[i]) && waitable_count < ARRAY_SIZE(waitables))
            waitables[waitable_count++] = handle;
        if (descriptor_kind(fds[i].fd) != DESCRIPTOR_CONNECTION)
            continue;
        if (ReadFileEx(handle, &nothing, 0, &reads[i], on_read))
            reads[i].hEvent = handle;
        else
            timeout_ms = 0;
    }
    if (waitable_count > 0)
        WaitForMultipleObjectsEx(waitable_count, waitables, FALSE, timeout_ms, TRUE);
    else
        SleepEx(timeout_ms, TRUE);
    for (size_t i = 0; i < count; i++) {
        if (reads[i].hEvent)
            CancelIoEx(reads[i].hEvent, &reads[i]);
        while (reads[i].hEvent)
            SleepEx(INFINITE, TRUE);
    }
}

int poll(struct pollfd *fds, size_t count, int timeout_ms)
{
    int ready = count_ready(fds, count);

    if (ready > 0 || timeout_ms == 0)
        return ready;
    CLEANUP(free_pointer) OVERLAPPED *reads = calloc(MAX(count, 1), sizeof(*reads));
    if (!reads)
        return errno = ENOMEM, -1;
    await_any(fds, count, reads, timeout_ms < 0 ? INFINITE : (DWORD)timeout_ms);
    return count_ready(fds, count);
}

int ppoll(struct pollfd *fds, size_t count, const struct timespec *timeout, const void *signals)
{
    int64_t wait = timeout->tv_sec * SECOND + timeout->tv_nsec;

    (void)signals;
    return poll(fds, count, (int)((wait + MILLISECOND - 1) / MILLISECOND));
}
