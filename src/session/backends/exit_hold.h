/*
 * Has the agent hold a launched command's runtime when it begins to exit, so that live_let_run()
 * returns while its heap can still be taken. Where the agent cannot load, it does nothing.
 */
#pragma once

#include "session/backend.h"

/* NULL without memory. */
struct backend *exit_hold_backend_create(void);
