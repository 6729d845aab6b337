/* Waiting for descriptors. Only input is ever waited for: see write() in descriptors_windows.c. */
#pragma once

#define POLLIN 0x1
#define POLLOUT 0x4
#define POLLHUP 0x10

struct pollfd {
    int fd;
    short events;
    short revents;
};

int poll(struct pollfd *fds, size_t count, int timeout_ms);
int ppoll(struct pollfd *fds, size_t count, const struct timespec *timeout, const void *signals);
