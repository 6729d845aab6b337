/* Forks the suspended process, and keeps watch for as long as the copy lives. */
#pragma once

#include "agent.h"

/*
 * For a thread that the runtime has not adopted, once clrlens has passed its sockets. Unless it is
 * NULL, `while_suspended` sees the objects where the copy has them. It returns when clrlens has
 * closed the sockets, and tells whether that has read what it wanted.
 */
bool snapshot_serve(struct agent *agent, void (*while_suspended)(struct agent *agent));
