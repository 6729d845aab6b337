/* What only /proc and cgroups can tell. On Windows each gives the answer for "not known". */
#include "base/file.h"
#include "capture/process/budget.h"
#include "capture/process/memory.h"
#include "capture/process/native_aot.h"
#include "capture/process/resident.h"
#include "capture/process/socket.h"
#include "capture/process/tracker.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

void budget_enable(void)
{
}

struct error *budget_explain(struct error *error)
{
    return error;
}

void memory_gauge_init(struct memory_gauge *gauge, pid_t pid)
{
}

void memory_gauge_deinit(struct memory_gauge *gauge)
{
}

bool process_is_native_aot(const struct process *process)
{
    return false;
}

bool process_has_server_gc(const struct process *process)
{
    return false;
}

bool process_socket_is_idle(const struct process *process)
{
    return false;
}

int64_t process_clock_offset(pid_t pid)
{
    return 0;
}

int process_open_memory(pid_t pid)
{
    return errno = ENOSYS, -1;
}

void process_divide_resident(pid_t pid, struct heap_graph *graph)
{
}

void find_unclaimed_sockets(const struct programs *programs, struct buffer *paths)
{
}

/* ETW describes a process's images by itself, so a tracker only opens files. */

void tracker_init(struct tracker *tracker, const struct process *process, uint32_t number)
{
    *tracker = (struct tracker){*process, number};
}

void tracker_deinit(struct tracker *tracker)
{
}

struct error *tracker_note_stack(struct tracker *tracker, struct native_emitter *emitter,
                                 struct stack stack)
{
    return NULL;
}

struct error *tracker_finish(struct tracker *tracker, struct native_emitter *emitter, bool repeats)
{
    return NULL;
}

bool tracker_is_in_code_heap(const struct tracker *tracker, uint64_t address)
{
    return false;
}

int tracker_open(const struct tracker *tracker, const char *path)
{
    return is_local_path(path) ? open_regular_file(path) : -1;
}
