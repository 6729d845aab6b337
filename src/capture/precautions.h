/* What is checked before a runtime is asked for something that could kill it. */
#pragma once

#include "capture/ipc/client.h"

/* For any session: the process must have a few megabytes to spare. */
MUST_USE struct error *check_room_to_trace(const struct ipc_client *client);

/* The part of the wanted EventPipe buffer that the process can afford to fill. */
uint64_t affordable_buffer(const struct ipc_client *client, uint64_t wanted);

/* For a walk by any route: the collection and the walk take memory inside the process. */
MUST_USE struct error *check_room_to_walk(const struct ipc_client *client);

/* Fails if the runtime is one that is known to crash in a heap walk. */
MUST_USE struct error *check_walk_is_survived(const struct ipc_client *client);

/* Adds to the remedy of a refusal that the user can override it. It passes other errors on. */
MUST_USE struct error *offer_force(struct error *error);
