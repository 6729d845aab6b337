/* The daemon's feature that holds its targets to the rules, and makes incidents. */
#pragma once

#include "watch/daemon.h"
#include "watch/rules/config.h"

/* Reads the rules and takes the directory. It borrows the settings. */
MUST_USE struct error *incidents_add_to(struct daemon *daemon,
                                        const struct incident_settings *settings);
