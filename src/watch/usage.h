/* What a process has used, from the one file of /proc that is cheap enough to read each second. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

struct usage {
    char state; /* as in ps(1) */
    double user_seconds;
    double system_seconds;
    uint64_t resident_bytes;
    uint64_t threads;
    uint64_t start_ticks;
    int64_t age;
    uint64_t image; /* changes when it runs another program */
};

/* A descriptor for usage_read(), which stays with this process if its pid is used again; or -1. */
int usage_open(pid_t pid);

/* False once the process has been reaped. */
bool usage_read(int fd, struct usage *usage);
