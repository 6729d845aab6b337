/* The process that the agent finds itself in. */
#pragma once

#include "runtime.h"

/*
 * Keeps out every other agent that claims, for as long as `fd` is open; else AGENT_BUSY. A profiler
 * sees only its own sessions, but each of those gets every heap walk, and the runtime names a type
 * only once for all of them.
 */
hresult host_claim(int *fd);

/* Resident memory that is not a file's, and so an upper bound for the managed heap; or 0. */
uint64_t host_resident_bytes(void);

/* Every open descriptor is below it. */
int host_descriptor_limit(void);

uint64_t host_this_thread(void);

bool host_is_finalizer_thread(void);

/* Whether the runtime's finalizer thread has a processor, or waits for one or for the disk. */
bool host_finalizer_is_running(void);

/* What all agents in the process share, and nobody else: a flag and a turn. It may give -1. */
int host_open_shared(void);

/* False if another has the turn. */
bool host_take_turn(int shared);
void host_end_turn(int shared);

/* A descriptor sees the flag raised only by the others. */
void host_set_flag(int shared, bool is_raised);
bool host_flag_is_raised(int shared);
