/* Tells whether a process that is not our child has ended, and as far as the system allows, how. */
#pragma once

#include "capture/process/memory.h"

/* Zero-initialised, it watches nothing. */
struct exit_watch {
    struct process process;
    int pidfd; /* on Windows, its handle; may be -1 */
    bool may_see_status;
    struct memory_gauge gauge;
    struct oom_kills kills_before;
};

struct process_end {
    bool is_known; /* more than that it has ended */
    bool is_oom_kill;
    bool is_failure; /* a signal, the OOM killer, or an exit code other than 0 */
    bool is_crash;   /* on Windows: its exit code is that of an exception */
    int signal;      /* that killed it, if that is known; else 0 */
    char how[128];   /* follows "it": "was killed by SIGSEGV", or "has ended" if that is all */
};

/* While it still runs, since most clues go with it. */
void exit_watch_init(struct exit_watch *watch, const struct process *process);
void exit_watch_deinit(struct exit_watch *watch);

/* False while it runs. A process that is being torn down counts as ended. It never waits. */
bool exit_watch_check(const struct exit_watch *watch, struct process_end *end);
