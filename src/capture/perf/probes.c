#include "capture/perf/probes.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "capture/perf/machine.h"

/* PERF_FORMAT_LOST, which only the headers of Linux 6.0 and later have. */
#define FORMAT_LOST (1U << 4)

#define LARGEST_STACK_COPY (8 * KB)

enum {
    STACKS_IN_A_RING = 512 /* at least; and a second's worth of CPU samples */
};

static struct perf_probe *add(struct probes *probes, enum probe_role role, uint32_t type,
                              uint64_t config)
{
    struct perf_probe *probe = &probes->items[probes->count++];

    *probe = (struct perf_probe){role, perf_attributes(type, config)};
    probe->attributes.inherit = true;
    probe->attributes.sample_period = 1;
    probe->attributes.exclude_kernel = !probes->sees_kernel;
    probe->attributes.read_format = probes->counts_loss ? FORMAT_LOST : 0;
    return probe;
}

static void with_whole_stack(struct perf_event_attr *attributes)
{
    attributes->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attributes->exclude_callchain_kernel = attributes->exclude_kernel;
}

static void add_cpu(struct probes *probes, uint64_t frequency, struct observer *observer)
{
    struct perf_probe *probe = add(probes, PROBE_CPU, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    long highest = perf_setting("max_sample_rate", 0);

    if (highest > 0 && frequency > (uint64_t)highest) {
        notify(observer, NOTICE_WARNING,
               "sampling at %ld Hz, not %" PRIu64 ": kernel.perf_event_max_sample_rate allows no "
               "more",
               highest, frequency);
        frequency = (uint64_t)highest;
    }
    probes->interval = SECOND / (int64_t)frequency;
    probe->attributes.sample_period = (uint64_t)probes->interval;
    with_whole_stack(&probe->attributes);
}

/* Anyone gets the records of switches. Only the samples have stacks, and they are the kernel's. */
static void add_switches(struct probes *probes)
{
    struct perf_probe *probe =
        add(probes, PROBE_SWITCH, PERF_TYPE_SOFTWARE,
            probes->sees_kernel ? PERF_COUNT_SW_CONTEXT_SWITCHES : PERF_COUNT_SW_DUMMY);

    probe->attributes.context_switch = true;
    with_whole_stack(&probe->attributes);
}

static void add_mark(struct probes *probes, struct perf_mark mark)
{
    struct perf_probe *probe = add(probes, PROBE_MARK, PERF_TYPE_TRACEPOINT, mark.tracepoint);

    probe->attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
    probes->mark_type = mark.type;
}

static struct error *add_tracepoint(struct probes *probes, enum probe_role role, int tracefs,
                                    const char *call)
{
    CLEANUP(buffer_deinit) struct buffer format = {0};
    bool is_entry = role == PROBE_OPEN_ENTRY;
    char name[64];

    snprintf(name, sizeof(name), "syscalls/sys_%s_%s", is_entry ? "enter" : "exit", call);
    TRY(tracefs_read_format(tracefs, name, &format));
    struct perf_probe *probe = add(probes, role, PERF_TYPE_TRACEPOINT, tracepoint_id(&format));
    probe->attributes.sample_type |= PERF_SAMPLE_RAW | (is_entry ? PERF_SAMPLE_CALLCHAIN : 0);
    probe->path = tracepoint_field(&format, "__filename_val");
    probe->path_address = tracepoint_field(&format, "filename");
    probe->flags = tracepoint_field(&format, "flags");
    probe->result = tracepoint_field(&format, "ret");
    return NULL;
}

static struct error *add_call(struct probes *probes, int tracefs, const char *call)
{
    size_t count = probes->count;
    struct error *error = add_tracepoint(probes, PROBE_OPEN_ENTRY, tracefs, call)
                              ?: add_tracepoint(probes, PROBE_OPEN_EXIT, tracefs, call);

    if (error)
        probes->count = count;
    return error;
}

static struct error *add_files(struct probes *probes, pid_t tid, struct observer *observer)
{
    const struct perf_probe *entry = &probes->items[probes->count];
    CLEANUP(close_fd) int tracefs = -1;

    TRY(tracefs_open(&tracefs));
    TRY(add_call(probes, tracefs, "openat"));
    /* Not every kernel has these two. musl uses the first where it can. */
    error_destroy(add_call(probes, tracefs, "open"));
    error_destroy(add_call(probes, tracefs, "openat2"));

    int refusal = perf_try(entry->attributes, tid);
    if (refusal) {
        probes_drop_files(probes);
        return error_os(refusal, "cannot open the tracepoints of system calls");
    }
    if (entry->path.size == 0)
        notify(observer, NOTICE_WARNING,
               "some file opens will have no names: this kernel's tracepoints do not copy them");
    return NULL;
}

static struct error *find_rights(struct probes *probes, pid_t tid)
{
    struct perf_event_attr plain = perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    struct perf_event_attr with_kernel = plain;
    struct perf_event_attr with_loss = plain;
    int refusal = perf_try(plain, tid);

    if (refusal)
        return perf_refusal(refusal);
    with_kernel.exclude_kernel = false;
    with_loss.read_format = FORMAT_LOST;
    probes->sees_kernel = perf_try(with_kernel, tid) == 0;
    probes->counts_loss = perf_try(with_loss, tid) == 0;
    return NULL;
}

static void warn_of_kernel(const struct perf_request *request, struct observer *observer)
{
    notify_error(
        observer,
        error_context(perf_kernel_refusal(), "%s%s%s",
                      request->frequency ? "no kernel frames, and no time in the kernel" : "",
                      request->frequency && request->os_events ? "; " : "",
                      request->os_events ? "only the runtime's sampler can give stacks "
                                           "for time off the CPU"
                                         : ""));
}

struct error *probes_choose(struct probes *probes, const struct perf_request *request, pid_t tid,
                            struct observer *observer)
{
    struct perf_event_attr *first = &probes->items[0].attributes;

    *probes = (struct probes){
        .deepest_chain = (size_t)MAX(perf_setting("max_stack", PERF_MAX_STACK_DEPTH), 1),
        .os_events = request->os_events,
    };
    TRY(find_rights(probes, tid));
    if (!probes->sees_kernel)
        warn_of_kernel(request, observer);
    if (request->frequency)
        add_cpu(probes, request->frequency, observer);
    if (request->os_events) {
        add_switches(probes);
        notify_error(observer, error_context(add_files(probes, tid, observer), "no file opens"));
    }
    if (request->mark.type)
        add_mark(probes, request->mark);
    first->task = first->comm = first->comm_exec = true;
    return NULL;
}

void probes_copy_stacks(struct probes *probes, size_t ring_size)
{
    for (size_t i = 0; i < probes->count; i++) {
        struct perf_probe *probe = &probes->items[i];
        if (!this_machine.unwound_registers ||
            !(probe->attributes.sample_type & PERF_SAMPLE_CALLCHAIN))
            continue;
        size_t rate = probe->role == PROBE_CPU ? (size_t)(SECOND / probes->interval) : 0;
        size_t size = MIN(ring_size / MAX(rate, STACKS_IN_A_RING), LARGEST_STACK_COPY);
        probe->attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        probe->attributes.sample_regs_user = this_machine.unwound_registers;
        probe->attributes.sample_stack_user =
            (uint32_t)(size - size % sizeof(uint64_t)) ?: sizeof(uint64_t);
    }
}

bool probes_drop_files(struct probes *probes)
{
    size_t count = probes->count;

    while (probes->os_events &&
           probes->items[probes->count - 1].attributes.type == PERF_TYPE_TRACEPOINT)
        probes->count--;
    return probes->count < count;
}
