#include "capture/lttng/uprobes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/wording.h"
#include "capture/lttng/diagnosis.h"
#include "capture/lttng/probe_sites.h"
#include "capture/perf/machine.h"
#include "capture/perf/tracefs.h"

#define DEFINITIONS "uprobe_events"
#define TIME_TO_CLOSE MINUTE

/* Returns 0, or the errno. Truncating the file would remove everyone's probes. */
static int tell_kernel(int tracefs, const char *line)
{
    CLEANUP(close_fd) int fd = openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);

    return fd < 0 ? errno : write_all(fd, line, strlen(line));
}

/* False while a perf event still uses them. */
static bool remove_probes(int tracefs, const char *name)
{
    char line[128];

    snprintf(line, sizeof(line), "-:%s\n", name);
    return tell_kernel(tracefs, line) != EBUSY;
}

static void remove_later(struct cleanup_order *order)
{
    int64_t deadline = deadline_after(TIME_TO_CLOSE);

    while (!remove_probes(order->fds[0], order->data) && clock_monotonic() < deadline)
        sleep_for(50 * MILLISECOND);
}

void uprobes_deinit(struct uprobes *uprobes)
{
    if (!*uprobes->name)
        return;
    if (remove_probes(uprobes->tracefs, uprobes->name))
        cleanup_cancel(&uprobes->task);
    cleanup_hand_over(&uprobes->task);
    close(uprobes->tracefs);
    *uprobes = (struct uprobes){0};
}

struct error *uprobes_check(void)
{
    CLEANUP(close_fd) int tracefs = -1;

    if (!this_machine.takes_uprobes)
        return error_hint(error_new(reword("native frames are not available with LTTng on %s"),
                                    this_machine.name),
                          "Leave it out for managed stacks.");
    if (geteuid() != 0)
        return error_hint(error_new(reword("native frames need uprobes, which take root")),
                          "Use sudo, or leave it out for managed stacks.");
    TRY(error_context(tracefs_open(&tracefs), reword("taking native frames needs uprobes")));
    if (faccessat(tracefs, DEFINITIONS, W_OK, AT_EACCESS) < 0)
        return error_hint(error_os(errno, "%s, but cannot write " DEFINITIONS,
                                   reword("taking native frames needs uprobes")),
                          "Leave it out for managed stacks.");
    return NULL;
}

static struct error *open_provider(const struct process *process, int *library)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};

    TRY(mapping_list_read(&list, process->pid));
    struct live_mapping *provider = lttng_provider_among(&list);
    *library = provider ? mapping_open(process, provider) : -1;
    return *library < 0 ? error_new("cannot open the runtime's library of tracepoints") : NULL;
}

struct error *uprobes_init(struct uprobes *uprobes, struct cleanup *cleanup,
                           const struct process *process, const char *tracepoints)
{
    CLEANUP(vec_deinit) offset_list offsets = {0};
    CLEANUP(buffer_deinit) struct buffer format = {0};
    CLEANUP(close_fd) int library = -1;
    char line[256];

    TRY(open_provider(process, &library));
    TRY(find_probe_sites(library, tracepoints, &offsets));
    TRY(tracefs_open(&uprobes->tracefs));
    snprintf(uprobes->name, sizeof(uprobes->name), "clrlens/p%d_%" PRId64, getpid(), clock_utc());
    TRY(cleanup_set(
        cleanup, &uprobes->task,
        &(struct cleanup_order){
            remove_later, {uprobes->tracefs}, 1, uprobes->name, sizeof(uprobes->name)}));
    vec_for_each (offset, &offsets) {
        snprintf(line, sizeof(line), "p:%s %s:0x%" PRIx64 "\n", uprobes->name,
                 descriptor_path(library).text, *offset);
        int errnum = tell_kernel(uprobes->tracefs, line);
        if (errnum)
            return error_hint(error_os(errnum, "cannot set a uprobe"),
                              reword("Native frames need Linux 5.4 or later."));
    }
    TRY(tracefs_read_format(uprobes->tracefs, uprobes->name, &format));
    uprobes->tracepoint = tracepoint_id(&format);
    return NULL;
}
