/* The assemblies that a running process has mapped. */
#pragma once

#include <limits.h>

#include "capture/process/mappings.h"

/* Zero-initialised, it is empty. */
struct loaded_assemblies {
    struct process process;
    struct mapping_list list;
    VEC(const char *) paths;
    char executable[PATH_MAX]; /* "" if it is not known */
    int missing_file;
};

/* A process that we cannot look into has none. */
MUST_USE struct error *loaded_assemblies_init(struct loaded_assemblies *loaded,
                                              const struct process *process);
void loaded_assemblies_deinit(struct loaded_assemblies *loaded);

/*
 * As a locator's `open_live`, with the assemblies as its context. Of an assembly it opens only the
 * very file that is loaded; others, such as a deps.json, are as the process sees them now.
 */
int loaded_assemblies_open(void *context, uint32_t process, const char *path);
