/* How much CPU a process has had, and how long it has waited for the machine, up to one moment. */
#pragma once

#include "base/units.h"

/* Times are in nanoseconds. Whatever cannot be read is 0. */
struct supply {
    int64_t time;
    unsigned cores;  /* on which it may run */
    uint64_t used;   /* by all its threads, ended ones too */
    uint64_t queued; /* the time for which its threads were ready to run, and did not */

    /* Of the cgroup with the tightest quota. */
    double quota; /* in cores */
    uint64_t periods;
    uint64_t throttled_periods;

    /* Of its cgroup, or else of the machine: the time for which all that had work were stalled. */
    bool has_pressure;
    bool is_pressure_of_machine;
    uint64_t memory_stall;
    uint64_t io_stall;
};
