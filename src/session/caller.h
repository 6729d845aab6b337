/* What a live session knows of whoever runs it, which is the command line or the library. */
#pragma once

#include "base/observer.h"

struct caller {
    struct observer *observer;
    char **command;  /* to launch, ending with NULL; NULL for a process that already runs */
    bool can_follow; /* advice may be to follow child processes */

    /* These may be NULL. */
    void (*catch_interrupts)(void);      /* from now on, they must only cancel the observer */
    struct error *(*check_reader)(void); /* fails once nobody wants the events any more */

    /* The session sets these. */
    int command_exit_code; /* if the command failed of its own accord */
    bool is_incomplete;    /* what it saved lacks something */
};
