/*
 * Keeps clrlens from using up the memory of its own cgroup or machine, which may be that of the
 * service as well. Growing arrays go to disk once it has half of what was free. Other arrays, and
 * files on tmpfs, are refused unless a reserve is left. A file on disk is written out before its
 * pages pile up.
 */
#pragma once

#include "base/error.h"

/* For the whole process, and so not for a library. */
void budget_enable(void);

/* Replaces the error for want of memory with one that has the numbers, if the budget caused it. */
MUST_USE struct error *budget_explain(struct error *error);

/* Whether the file takes memory that cannot be dropped, as on tmpfs. */
bool is_in_memory(int fd);

/* How much a file may grow by on its file system, if some is to be left to others. */
uint64_t disk_room(int fd);
