/* Reads a process's use of CPU, and its cgroup's quota and pressure. Anybody may. */
#pragma once

#include <sys/types.h>

#include "model/supply.h"

void process_read_supply(pid_t pid, struct supply *supply);

/* The part of that which one cgroup's directory adds. It visits for a `struct supply`. */
void supply_read_cgroup(void *context, int directory);
