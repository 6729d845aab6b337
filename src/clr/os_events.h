/*
 * What the operating system says of a process, whichever kernel it was. The analyses know these
 * events alone, so a reader of a kernel's own events gives them in this form, or under these names.
 *
 * The "Universal" ones begin with the fields that TraceEvent expects of them.
 */
#pragma once

#include "base/buffer.h"
#include "model/dispatch.h"

#define OS_SAMPLES "Universal.Events"
#define OS_SYSTEM "Universal.System"
#define OS_PROVIDER OWN_PROVIDER "-OS"

enum os_event {
    OS_CPU_SAMPLE,     /* OS_SAMPLES cpu: Value (1), IntervalNs, UserOnly */
    OS_SWITCH,         /* OS_SAMPLES cswitch: Value (ns), Preempted; see os_append_switch() */
    OS_PROCESS_CREATE, /* OS_SYSTEM ProcessCreate: NamespaceId, Name, NamespaceName, ParentID */
    OS_PROCESS_EXIT,   /* OS_SYSTEM ProcessExit */
    OS_PROCESS_EXEC,   /* OS_PROVIDER ProcessExec: Name */
    OS_THREAD_CREATE,  /* OS_PROVIDER ThreadCreate, in the new thread */
    OS_THREAD_EXIT,    /* OS_PROVIDER ThreadExit */
    OS_THREAD_NAME,    /* OS_PROVIDER ThreadName: Name */
    OS_FILE_OPEN,      /* OS_PROVIDER FileOpen: Path, Access, Result, Error, DurationNs */
    OS_EVENT_COUNT
};

/* Adds them all to the catalog. */
MUST_USE struct error *os_events_add(struct catalog *catalog,
                                     const struct event_type *types[OS_EVENT_COUNT]);

/* Gives the catalog's nameless processes the names that these events have for them. */
MUST_USE struct error *os_learn_process_names(struct catalog *catalog,
                                              struct dispatcher *dispatcher);

/* The rest append payloads. `is_user_only` says that time in the kernel went unsampled. */
void os_append_cpu_sample(struct buffer *payload, int64_t interval, bool is_user_only);

/*
 * The event comes when the thread runs again, with the stack at which it stopped. That of
 * dotnet-trace's collect-linux has no Preempted, and comes when the thread stops.
 */
void os_append_switch(struct buffer *payload, int64_t time_off_cpu, bool was_preempted);

void os_append_process_create(struct buffer *payload, uint32_t pid, const char *name,
                              uint32_t parent);

/* For the events whose only field is Name. */
void os_append_name(struct buffer *payload, const char *name);

enum file_access {
    ACCESS_UNKNOWN,
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_READ_WRITE
};

/* The error of an open whose result was not recorded. */
#define UNKNOWN_OUTCOME "unknown"

struct file_open {
    const char *path; /* "" if unknown */
    enum file_access access;
    int64_t result;    /* as the system gives it: a descriptor, a negated errno, a status */
    const char *error; /* "" for success, or a name such as "ENOENT" */
    int64_t duration;
};

/* The event comes when the call returns. */
void os_append_file_open(struct buffer *payload, const struct file_open *open);
