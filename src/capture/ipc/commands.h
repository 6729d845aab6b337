/* What a runtime can be asked, apart from tracing. */
#pragma once

#include "capture/ipc/exchange.h"

/* Each of these begins an exchange, as ipc_begin() does. */

/* Fills in `client->runtime`. */
void ipc_begin_greeting(struct ipc_exchange *exchange, struct ipc_client *client,
                        struct continuation then);

/* Leaves the environment as the runtime has it now in `reply`, as environment_find() takes it. */
void ipc_begin_environment(struct ipc_exchange *exchange, struct ipc_client *client,
                           struct continuation then);

/* Lets a runtime that waits at its start go on. It does no harm to any other. */
void ipc_begin_resume(struct ipc_exchange *exchange, struct ipc_client *client,
                      struct continuation then);

/* These two wait. The first asks only once. */
MUST_USE struct error *ipc_greet(struct ipc_client *client);
MUST_USE struct error *ipc_resume(struct ipc_client *client);
