#include "capture/perf/access.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/units.h"

/* The highest values of perf_event_paranoid that allow these to an ordinary user. */
enum {
    PARANOID_FOR_KERNEL = 1,
    PARANOID_FOR_USER_SPACE = 2,
};

struct perf_event_attr perf_attributes(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .type = type,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
        .sample_id_all = true,
        .exclude_kernel = true,
        .exclude_callchain_kernel = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

int perf_open(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    /* The kernel writes to the attributes when it finds them too large. */
    struct perf_event_attr copy = *attributes;

    return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_try(struct perf_event_attr attributes, pid_t tid)
{
    attributes.disabled = true;
    attributes.inherit = false;
    CLEANUP(close_fd) int fd = perf_open(&attributes, tid, -1);
    return fd < 0 ? errno : 0;
}

long perf_setting(const char *name, long otherwise)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    char path[64];

    snprintf(path, sizeof(path), "/proc/sys/kernel/perf_event_%s", name);
    CLEANUP(error_cleanup) struct error *unread = read_file(path, KB, &text);
    return unread ? otherwise : strtol(buffer_string(&text), NULL, 10);
}

/* The kernel itself rejects unknown flags before it asks for any right. */
static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0 && syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 &&
           errno != EINVAL;
}

struct error *perf_refusal(int errnum)
{
    long paranoid = perf_setting("paranoid", PARANOID_FOR_USER_SPACE);

    if (is_filtered())
        return error_hint(error_new("a seccomp filter forbids perf_event_open"),
                          "Run clrlens on the host, give its container CAP_PERFMON, or allow that "
                          "call in the seccomp profile or in the unit's SystemCallFilter.");
    if (!is_denied(errnum))
        return error_os(errnum, "this kernel does not offer perf events");
    if (paranoid > PARANOID_FOR_USER_SPACE)
        return error_hint(
            error_new("kernel.perf_event_paranoid is %ld, which forbids perf events", paranoid),
            "Run clrlens as root, or set it with 'sysctl kernel.perf_event_paranoid=%d'.",
            PARANOID_FOR_USER_SPACE);
    return error_hint(
        error_os(errnum, "cannot open perf events for the process"),
        "That needs the process's own user, or CAP_PERFMON. SELinux can forbid it too.");
}

struct error *perf_kernel_refusal(void)
{
    return error_hint(error_new("kernel.perf_event_paranoid is %ld",
                                perf_setting("paranoid", PARANOID_FOR_USER_SPACE)),
                      "Sampling the kernel needs root, CAP_PERFMON, or a value of %d or less.",
                      PARANOID_FOR_KERNEL);
}
