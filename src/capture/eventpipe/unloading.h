/* Keeps a heap walk from the crash that clr/unloading.h describes. */
#pragma once

#include "capture/ipc/client.h"

/*
 * If the process has collectible assemblies, has it collect until no more are unloaded. If that
 * never comes about it is an error, or with `is_forced` a warning. A process that has not loaded
 * the means to make such assemblies is asked nothing.
 */
MUST_USE struct error *eventpipe_await_unloading(struct ipc_client *client, bool is_forced);
