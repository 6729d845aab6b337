/* The events of Windows itself, which a trace does not describe: the kernel's, and the merger's. */
#pragma once

#include "formats/etl/record.h"

#define ETL_KERNEL "Windows-Kernel"
#define ETL_KERNEL_FILE "Microsoft-Windows-Kernel-File"
#define ETL_MERGER "KernelTraceControl"

/* What a record is to the reader, besides an event. */
enum record_role {
    ROLE_NONE,
    ROLE_PROCESS,
    ROLE_THREAD,
    ROLE_SAMPLE,
    ROLE_SAMPLE_INTERVAL,
    ROLE_OPERATION_END,
    ROLE_VOLUME,
    ROLE_EVENT_NOTE,
    ROLE_MAP_NOTE,
    ROLE_IMAGE_NOTE, /* it bears the time and thread of an image's load, but not its stack */
    /* The rest are no events, but give others their stacks. */
    ROLE_STACK,
    ROLE_STACK_REFERENCE,
    ROLE_STACK_DEFINITION,
    ROLE_RUNTIME_STACK,
};

/*
 * If the provider is one of these, sets its name and the event's id; if the event is known, also
 * its name, layout and role.
 */
void describe_system_event(const struct etl_descriptor *descriptor, struct event_type *type,
                           enum record_role *role);

/*
 * A live session names the group of a kernel's event by a GUID. These two translate; the first
 * gives -1 for any other GUID.
 */
int kernel_group_of(const struct guid *guid);
struct guid kernel_group_guid(unsigned group);

#define SESSION_HEADER_ID KERNEL_ID(0, 0)
#define FILE_CREATE_ID KERNEL_ID(4, 64)
#define IMAGE_RUNDOWN_ID KERNEL_ID(20, 3)
#define SAMPLE_ID KERNEL_ID(15, 46)

/* A sample of a processor that had nothing to do gets this name in place of "Sample". */
#define IDLE_SAMPLE "IdleSample"
bool is_idle_sample(const struct etl_record *record);
