/*
 * A heap walk reads the statics of every assembly that is loaded. Those of a collectible one that
 * has become unreachable are gone by then, and the runtime crashes on them.
 */
#pragma once

#include "agent.h"

/*
 * If any collectible assembly has such statics, collects until no more are unloaded; failing that,
 * it gives AGENT_UNLOADING. For the worker.
 */
hresult unloading_await_end(struct agent *agent);
