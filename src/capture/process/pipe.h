/* The named pipe on which a runtime listens on Windows. */
#pragma once

#include "capture/process/process.h"

#define PIPES "\\\\.\\pipe\\"
#define RUNTIME_PIPE PIPES "dotnet-diagnostic-%d"

/* It connects to nothing. */
bool pipe_exists(const char *name);
bool process_has_pipe(pid_t pid);

/* A connection, or -1 and errno: EBUSY while the runtime serves another. */
int pipe_connect(const char *name);

/* The pid of the other end, or 0. */
pid_t pipe_peer(int connection);
