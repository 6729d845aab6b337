/*
 * The process that stands between clrlens and a launched command.
 *
 * Every .NET process below the command inherits the order to wait at its start until our port
 * resumes it. So someone must answer that port for as long as any of them lives, even if clrlens is
 * killed. The supervisor adopts orphans to know how long that is, and takes the port over when its
 * lifeline to clrlens closes.
 */
#pragma once

#include "capture/launch/launch.h"

/* What the supervisor sends on the lifeline. The other way go signals for the command, each an int.
 */
struct supervisor_report {
    enum {
        SUPERVISOR_STARTED,  /* the value is 0, or the errno for which the command could not run */
        SUPERVISOR_EXITED,   /* the value is the command's wait status */
        SUPERVISOR_DESERTED, /* its last descendant has gone too */
    } kind;
    int value;
};

/* Call it in a new child of clrlens. It removes the port, and its directory, when it ends. */
_Noreturn void supervisor_run(const struct launch_request *request, const struct launch_port *port,
                              int lifeline);
