/* The diagnostic port to which the runtimes of a launched command connect. */
#pragma once

#include "capture/ipc/listener.h"

struct launch_port {
    char directory[96];
    char path[108]; /* as long as a socket's address may be */
};

/* Makes a new directory for it. */
MUST_USE struct error *launch_port_create(struct launch_port *port);
MUST_USE struct error *launch_port_listen(const struct launch_port *port,
                                          const struct ipc_listener_options *options,
                                          struct ipc_listener **listener);
void launch_port_remove(const struct launch_port *port);
