/* The named pipe on which a runtime listens on Windows. */
#pragma once

#include "capture/process/process.h"

struct pipe_name {
    char text[256];
};

/* As in DOTNET_DiagnosticPorts, a pipe may be given by the last part of its name. */
struct pipe_name pipe_name(const char *typed);
struct pipe_name runtime_pipe_name(pid_t pid);

/* It connects to nothing. */
bool pipe_exists(const char *name);

/* A connection, or -1 and errno: EBUSY while the runtime serves another. */
int pipe_connect(const char *name);
