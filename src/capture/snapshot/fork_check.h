/* Whether a process can afford a forked copy, and how much memory must stay free meanwhile. */
#pragma once

#include "capture/process/memory.h"

/* Fails with ERROR_REFUSED, the numbers and the remedy, unless forking is safe. */
MUST_USE struct error *fork_check(const struct process *process, struct memory_room room);

/* Given the room at the fork: the copy is killed when less than this is left. */
uint64_t fork_reserve(const struct process *process, struct memory_room room);
