#include "analysis/merge/kinship.h"

#include <inttypes.h>

struct known_process {
    struct surveyed_process marks; /* from all its traces; the machine is the timeline's number */
    uint32_t process;
};

struct kinship {
    struct catalog *catalog;
    struct observer *observer;
    VEC(struct known_process) known;
    struct map pids; /* all that the traces have, and all that are made up; 1 once it is taken */
    bool are_shared;
};

static void kinship_deinit(struct kinship *kinship)
{
    vec_deinit(&kinship->known);
    map_deinit(&kinship->pids);
}

/* Containers share a machine and often a pid, and so does a process with its successor. */
static bool are_one(const struct surveyed_process *a, const struct surveyed_process *b)
{
    if (a->machine != b->machine || a->pid != b->pid)
        return false;
    if (a->core_library && b->core_library)
        return a->core_library == b->core_library;
    return !a->command || !b->command || strcmp(a->command, b->command) == 0;
}

/* Other readers take a pid to be signed. */
static uint32_t unused_pid(const struct map *pids, uint32_t pid)
{
    while (map_find(pids, pid))
        pid = pid <= INT32_MAX - PID_STEP ? pid + PID_STEP : pid % PID_STEP + PID_STEP + 1;
    return pid;
}

static struct error *add_process(struct kinship *kinship, const struct survey *trace,
                                 const struct surveyed_process *marks)
{
    struct known_process known = {*marks, (uint32_t)kinship->catalog->processes.count};
    uint32_t pid = marks->pid;

    if (map_get(&kinship->pids, pid, false)) {
        pid = unused_pid(&kinship->pids, pid);
        notify(kinship->observer, NOTICE_WARNING,
               "process %" PRIu32 " of %s is not the same as the one before with that pid, and "
               "shows as %" PRIu32,
               marks->pid, trace->name, pid);
    }
    TRY(map_put(&kinship->pids, pid, true));
    TRY(vec_push(&kinship->catalog->processes, (struct process_identity){marks->machine, pid}));
    return vec_push(&kinship->known, known);
}

static struct error *enter_process(struct kinship *kinship, const struct survey *trace,
                                   const struct surveyed_process *process)
{
    struct surveyed_process marks = *process;
    size_t index = map_get(&kinship->pids, process->pid, false) ? 0 : kinship->known.count;

    /* A trace that was merged before has further machines, numbered above its own. */
    marks.machine = process->machine - trace->machine + trace->clock;
    while (index < kinship->known.count && !are_one(&kinship->known.items[index].marks, &marks))
        index++;
    if (index < kinship->known.count)
        kinship->are_shared = true;
    else
        TRY(add_process(kinship, trace, &marks));

    struct known_process *known = &kinship->known.items[index];
    known->marks.core_library = known->marks.core_library ?: marks.core_library;
    known->marks.command = known->marks.command ?: marks.command;
    return catalog_alias_process(kinship->catalog, process->machine, process->pid, known->process);
}

struct error *enter_processes(const struct survey *traces, size_t count, struct catalog *catalog,
                              struct observer *observer, bool *are_shared)
{
    CLEANUP(kinship_deinit) struct kinship kinship = {catalog, observer};

    for (size_t i = 0; i < count; i++) {
        vec_for_each (process, &traces[i].processes)
            TRY(map_put(&kinship.pids, process->pid, false));
    }
    for (size_t i = 0; i < count; i++) {
        vec_for_each (process, &traces[i].processes)
            TRY(enter_process(&kinship, &traces[i], process));
    }
    *are_shared = kinship.are_shared;
    return NULL;
}
