/* Finds the directories of a process's cgroups, of version 1 or 2. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* The directory is borrowed for the call. One may come twice, through two mounts. */
typedef void cgroup_visitor(void *context, int directory);

/*
 * Visits those of the controller and of the unified hierarchy that can be seen, in its mounts or in
 * ours: its own first, and then the ancestors.
 */
void process_visit_cgroups(pid_t pid, const char *controller, cgroup_visitor *visit, void *context);

/* The same for one cgroup, in the hierarchy that is mounted at the directory `mount`. */
void visit_cgroup_and_ancestors(int mount, const char *cgroup, cgroup_visitor *visit,
                                void *context);

/* Replaces `text` with a small file of a directory. It gives that, or "" if it cannot be read. */
const char *read_kernel_file(const char *directory, const char *name, struct buffer *text);
