/* Opens perf events, and finds out why when the kernel refuses. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

/* What all our events have in common. Their records bear the monotonic clock. */
struct perf_event_attr perf_attributes(uint32_t type, uint64_t config);

/* A descriptor, or -1 with errno set. Thread 0 is the caller. */
int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu);

/* 0 if the event can be opened for the thread, or else the errno. */
int perf_try(struct perf_event_attr attributes, pid_t tid);

/* The number in /proc/sys/kernel/perf_event_`name`. */
long perf_setting(const char *name, long otherwise);

/* An error that names what forbids even the events of user space, with its remedy. */
MUST_USE struct error *perf_refusal(int errnum);

/* The same, for a user who may have those, but not the events of the kernel. */
MUST_USE struct error *perf_kernel_refusal(void);
