/* Finds the socket on which a process's runtime listens, without connecting to anything. */
#pragma once

#include "capture/process/program.h"

/*
 * Gives an O_PATH descriptor for it, whatever the process's namespaces and TMPDIR. If there is
 * none to be had, the error says why, and what to do.
 */
MUST_USE struct error *process_find_socket(const struct process *process, int *fd);

/* Whether a socket bears this very process's name in its temporary directory. */
bool process_has_usual_socket(const struct process *process);

/*
 * Appends the paths, each with its NUL, of the runtimes' sockets in our temporary directory that
 * belong to none of the programs, as in a sidecar. One that is not known to listen may be a dead
 * process's, and is left out unless there are no programs.
 */
void find_unclaimed_sockets(const struct programs *programs, struct buffer *paths);

/* The error for a process that we have no right to examine. */
MUST_USE struct error *process_denied(const struct process *process);

/* Whether it is known to hold no connection on that socket, not even that of a tool that died. */
bool process_socket_is_idle(const struct process *process);
