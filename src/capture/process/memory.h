/* How much more memory a process can take before the kernel kills something. */
#pragma once

#include "base/vec.h"
#include "capture/process/process.h"
#include "model/footprint.h"

struct memory_room {
    uint64_t bytes;        /* UINT64_MAX if nothing is known */
    uint64_t cgroup_limit; /* if that is what binds; 0 if the machine's free memory does */
    uint64_t dirty_bytes;  /* the part of a cgroup's room that is free only once it is on disk */
    uint64_t swap_bytes;   /* that the machine has besides, if it is what binds */
};

/* The cgroups of a process, kept open to be read again and again. Zero-initialised, it has none. */
struct memory_gauge {
    VEC(struct cgroup_level) levels; /* its own first, then the ancestors */
};

/* Finds those that can be seen, in its mounts or in ours. */
void memory_gauge_init(struct memory_gauge *gauge, pid_t pid);
void memory_gauge_deinit(struct memory_gauge *gauge);

/* Adds a cgroup and its ancestors, in the hierarchy that is mounted at the directory `mount`. */
void memory_gauge_add(struct memory_gauge *gauge, int mount, const char *cgroup);

/* The least that the machine and each of the cgroups leave. Cache counts as free. */
struct memory_room memory_gauge_read(const struct memory_gauge *gauge);

/* The same, once. */
struct memory_room process_memory_room(const struct process *process);

/* That of the cgroup whose limit leaves the least. It does not fill in `own`. */
struct memory_charge memory_gauge_charge(const struct memory_gauge *gauge);
struct memory_charge process_memory_charge(pid_t pid);

/* How many processes the kernel has killed for want of memory. */
struct oom_kills {
    int64_t in_cgroup; /* the process's own; -1 if that cannot be read */
    uint64_t on_machine;
};

struct oom_kills memory_gauge_count_kills(const struct memory_gauge *gauge);

/* "its cgroup's limit of 1.0 GB leaves only 40.0 MB free", or the like for the machine. */
struct room_text {
    char text[128];
};

struct room_text describe_room(struct memory_room room);
