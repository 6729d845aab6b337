/*
 * A stand-in for ETW, since Wine has only stubs. launcher.c loads it into unmodified programs.
 *
 * The folder that ETW_STAND_IN names takes the kernel's place. It has the sessions, which outlive
 * their controller as on Windows, a file of records for each, and calls.log. A call that breaks a
 * rule of Microsoft's documentation fails, and is logged as a violation.
 */
#pragma once

#include <windows.h>

#include <evntcons.h>
#include <evntrace.h>
#include <stdbool.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MOST_PIDS = 8,
    POLL_MILLISECONDS = 5,
};

struct enabling {
    GUID provider;
    ULONG change; /* that made it; 0 for an unused one */
    UCHAR level;
    ULONGLONG keywords;
    bool has_stacks;
    DWORD pids[MOST_PIDS];
    BYTE arguments[MAX_EVENT_FILTER_DATA_SIZE];
    ULONG arguments_size;
};

struct session {
    ULONG id; /* its handle, and the name of its file; 0 once it has been stopped */
    WCHAR name[64];
    EVENT_TRACE_PROPERTIES properties;
    struct enabling enablings[16];
    CLASSIC_EVENT_ID stack_events[8];
    ULONG flushes;
    ULONG records;
    bool has_consumer;
};

struct provider_process {
    DWORD pid;
    ULONG heeded; /* the last change */
};

struct machine {
    ULONG changes;
    struct session sessions[4];
    struct provider_process processes[8];
};

/* In a session's file. The parts follow it: the payload, and then the extended data. */
struct stored_record {
    EVENT_HEADER header;
    ULONG cpu;
    ULONG part_count;
    struct part {
        USHORT type;
        USHORT size;
    } parts[5];
};

struct record {
    struct stored_record stored;
    const void *bytes[5];
};

/* machine.c */
extern struct machine *machine;
void machine_open(void);
void lock(void);
void unlock(void);
HANDLE open_records(ULONG session_id);
struct session *session_named(const WCHAR *name);
struct enabling *enabling_here(struct session *session, const GUID *provider);
void record_add(struct record *record, USHORT type, const void *bytes, size_t size);
void record_store(struct session *session, struct record *record);
bool has_fault(const char *name);
__attribute__((format(gnu_printf, 1, 2))) void note(const char *format, ...);
ULONG violation(const char *rule);

#define REQUIRE(rule)                                                                              \
    do {                                                                                           \
        if (!(rule))                                                                               \
            return violation(#rule);                                                               \
    } while (0)

/* loading.c */
BOOL queue_stand_in(const PROCESS_INFORMATION *child);

/* kernel.c */
void kernel_describe_process(struct session *session);
void kernel_observe_thread(struct session *session, void *const *frames, size_t depth);

/* installed.c */
void installed_register(void);

/* provider.c */
ULONG WINAPI event_register(const GUID *id, PENABLECALLBACK callback, void *context,
                            REGHANDLE *handle);
ULONG WINAPI event_write(REGHANDLE handle, const EVENT_DESCRIPTOR *event, ULONG count,
                         EVENT_DATA_DESCRIPTOR *data);

/* What each file stands in for. A list ends with {0}. */
struct substitute {
    const char *name;
    void *function;
};

extern const struct substitute controller_calls[], consumer_calls[], provider_calls[],
    installed_calls[];
