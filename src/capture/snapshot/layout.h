/* Describes a live process to a `struct memory`: its name, its mappings and its threads. */
#pragma once

#include "capture/process/process.h"
#include "snapshot/memory.h"

/* `maps` is a descriptor for a /proc/PID/maps. */
MUST_USE struct error *layout_read(struct memory *memory, const struct process *process, int maps);

/* Adds those that it lacks, without their registers. */
MUST_USE struct error *layout_add_threads(struct memory *memory, pid_t pid);

/* The id that a thread has in its own process; 0 if it has ended. */
uint32_t layout_inner_tid(pid_t outer);

/* The kernel would also read what is merely reserved, and build page tables for it. */
size_t layout_readable_size(const struct memory *memory, uint64_t address, size_t wanted);

/* The operation `read` for a process itself, whose /proc/PID/mem is `file`. */
MUST_USE struct error *layout_read_process(const struct memory *memory, int file, uint64_t address,
                                           void *into, size_t size, size_t *got);

/* Appends a file of /proc that another process has opened for us. */
MUST_USE struct error *read_passed_file(int fd, struct buffer *contents);
