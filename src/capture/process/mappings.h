/* The executable memory of a running process, and the files behind it. */
#pragma once

#include "capture/process/process.h"
#include "clr/native_events.h"

struct live_mapping {
    struct native_mapping mapping; /* its path is "" for generated code */
    uint64_t inode;
    uint64_t image_start; /* where the start of the same file is mapped, or 0 */
    bool is_code_heap;    /* of the runtime, for methods and stubs; known only under W^X */
};

/* Zero-initialised, it is empty. */
struct mapping_list {
    VEC(struct live_mapping) mappings;   /* by address */
    VEC(struct live_mapping) assemblies; /* where each one's file starts, executable or not */
    struct buffer text;                  /* holds the paths */
};

void mapping_list_deinit(struct mapping_list *list);

/* Replaces the list with what the process has now. It leaves each `elf` zero. */
MUST_USE struct error *mapping_list_read(struct mapping_list *list, pid_t pid);

/* The same, from the contents of /proc/PID/maps in the list's `text`. */
MUST_USE struct error *mapping_list_parse(struct mapping_list *list);

/* One line of that. Its path lies in the line. */
struct live_mapping mapping_parse_line(char *line);

/* Opens the very file that is mapped, or gives -1. Only root can open one that is gone. */
int mapping_open_file(const struct process *process, const struct live_mapping *live);

/* The same, and fills in the mapping's `elf`: from the process's memory, if there is no file. */
int mapping_open(const struct process *process, struct live_mapping *live);

bool is_assembly_path(const char *path);
