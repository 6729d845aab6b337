#include "capture/process/process.h"

bool process_refresh(struct process *process)
{
    struct process now = {0};
    CLEANUP(error_cleanup) struct error *error = process_read(process->pid, &now);

    if (error || now.start_ticks != process->start_ticks)
        return false;
    *process = now;
    return true;
}
