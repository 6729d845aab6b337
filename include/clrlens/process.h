/* The .NET processes that are running. */
#ifndef CLRLENS_PROCESS_H
#define CLRLENS_PROCESS_H

#include <clrlens/base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct clrlens_process {
    pid_t pid;           /* as the caller numbers it, also for a process in a container */
    const char *name;    /* "Shop", also for `dotnet Shop.dll` */
    const char *runtime; /* "8.0.11", or "" if it cannot be told */
    const char *command;
};

/* A list, by pid. It reads /proc and talks to no process. Other users' show only to root. */
CLRLENS_MUST_USE struct clrlens_error *clrlens_process_list(struct clrlens_process ***list);

#ifdef __cplusplus
}
#endif

#endif
