/* How much more memory a process can take before the kernel kills something. */
#pragma once

#include "capture/process/process.h"

struct memory_room {
    uint64_t bytes;        /* UINT64_MAX if nothing is known */
    uint64_t cgroup_limit; /* if that is what binds; 0 if the machine's free memory does */
};

/* The least that the machine and each of the process's cgroups leave. Cache counts as free. */
struct memory_room process_memory_room(const struct process *process);

/* Lowers `room` to what a cgroup and its ancestors leave, in the hierarchy mounted at `mount`. */
void cgroup_narrow_room(const char *mount, const char *cgroup, struct memory_room *room);
