/* The assemblies that a running process has mapped. */
#pragma once

#include "capture/process/mappings.h"

/* Zero-initialised, it is empty. */
struct loaded_assemblies {
    struct process process;
    struct mapping_list list;
    VEC(const char *) paths;
    int missing_file;
};

/* A process that we cannot look into has none. */
MUST_USE struct error *loaded_assemblies_init(struct loaded_assemblies *loaded,
                                              const struct process *process);
void loaded_assemblies_deinit(struct loaded_assemblies *loaded);

/* Opens the very file that the process has loaded by that path, or see NOT_IN_CONTAINER. */
int loaded_assemblies_open(const struct loaded_assemblies *loaded, const char *path);
