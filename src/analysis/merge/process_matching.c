#include "analysis/merge/process_matching.h"

#include <inttypes.h>

struct known_process {
    struct surveyed_process marks; /* from all its traces; the machine is the timeline's number */
    uint32_t process;
    uint32_t earlier; /* of the same machine and pid; an index plus one */
};

struct process_matching {
    struct catalog *catalog;
    struct observer *observer;
    VEC(struct known_process) known;
    struct map latest; /* by machine and pid, as `earlier` */
    uint32_t spare_pid;
    struct map pids; /* all that the traces have, and all that are made up; 1 once it is taken */
    bool are_shared;
};

static void matching_deinit(struct process_matching *matching)
{
    vec_deinit(&matching->known);
    map_deinit(&matching->latest);
    map_deinit(&matching->pids);
}

/* Containers share a machine and often a pid, and so does a process with its successor. */
static bool are_one(const struct surveyed_process *a, const struct surveyed_process *b)
{
    if (a->core_library && b->core_library)
        return a->core_library == b->core_library;
    return !a->command || !b->command || strcmp(a->command, b->command) == 0;
}

/* Other readers take a pid to be signed. */
static uint32_t unused_pid(struct process_matching *matching, uint32_t pid)
{
    while (map_find(&matching->pids, pid) && pid <= INT32_MAX - PID_STEP)
        pid += PID_STEP;
    while (map_find(&matching->pids, pid))
        pid = PID_STEP + ++matching->spare_pid;
    return pid;
}

static struct error *add_process(struct process_matching *matching, const struct survey *trace,
                                 const struct surveyed_process *marks)
{
    struct known_process known = {*marks, (uint32_t)matching->catalog->processes.count};
    uint32_t pid = marks->pid;
    uint64_t *latest;

    if (map_get(&matching->pids, pid, false)) {
        pid = unused_pid(matching, pid);
        notify(matching->observer, NOTICE_WARNING,
               "process %" PRIu32 " of %s is not the same as the one before with that pid, and "
               "shows as %" PRIu32,
               marks->pid, trace->name, pid);
    }
    TRY(map_put(&matching->pids, pid, true));
    TRY(vec_push(&matching->catalog->processes, (struct process_identity){marks->machine, pid}));
    TRY_ALLOC(latest = map_entry(&matching->latest, map_pair(marks->machine, marks->pid)));
    known.earlier = (uint32_t)TAKE_AND_RESET(*latest, matching->known.count + 1);
    return vec_push(&matching->known, known);
}

static struct known_process *known_at(const struct process_matching *matching, uint64_t number)
{
    return number > 0 ? &matching->known.items[number - 1] : NULL;
}

/* The first that may be this process, or NULL. */
static struct known_process *find_known(const struct process_matching *matching,
                                        const struct surveyed_process *marks)
{
    uint64_t latest = map_get(&matching->latest, map_pair(marks->machine, marks->pid), 0);
    struct known_process *first = NULL;

    for (struct known_process *known = known_at(matching, latest); known;
         known = known_at(matching, known->earlier)) {
        if (are_one(&known->marks, marks))
            first = known;
    }
    return first;
}

static struct error *enter_process(struct process_matching *matching, const struct survey *trace,
                                   const struct surveyed_process *process)
{
    struct surveyed_process marks = *process;

    /* A trace that was merged before has further machines, numbered above its own. */
    marks.machine = process->machine - trace->machine + trace->clock;

    struct known_process *known = find_known(matching, &marks);
    if (known) {
        matching->are_shared = true;
    } else {
        TRY(add_process(matching, trace, &marks));
        known = vec_last(&matching->known);
    }
    known->marks.core_library = known->marks.core_library ?: marks.core_library;
    known->marks.command = known->marks.command ?: marks.command;
    return catalog_alias_process(matching->catalog, process->machine, process->pid, known->process);
}

struct error *enter_processes(const struct survey *traces, size_t count, struct catalog *catalog,
                              struct observer *observer, bool *are_shared)
{
    CLEANUP(matching_deinit) struct process_matching matching = {catalog, observer};

    for (size_t i = 0; i < count; i++) {
        vec_for_each (process, &traces[i].processes)
            TRY(map_put(&matching.pids, process->pid, false));
    }
    for (size_t i = 0; i < count; i++) {
        vec_for_each (process, &traces[i].processes)
            TRY(enter_process(&matching, &traces[i], process));
    }
    *are_shared = matching.are_shared;
    return NULL;
}
