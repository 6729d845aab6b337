/* Keeps a heap walk from the crash that clr/unloading.h describes. */
#pragma once

#include "agent.h"

/*
 * If any collectible assembly has such statics, collects until no more are unloaded; failing that,
 * it gives AGENT_UNLOADING. For the worker.
 */
hresult unloading_await_end(struct agent *agent);

/*
 * One that was loaded after that could be dropped before the walk. So from its success until the
 * walk is over, a thread that loads a collectible module waits here.
 */
void unloading_note_load(struct agent *agent, uintptr_t module);
