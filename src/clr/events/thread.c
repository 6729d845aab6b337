/* Threads, and their waits for locks and handles. */
#include "clr/events/table.h"

static const struct enumerator thread_flags[] = {
    {0, "None"},
    {0x1, "GCSpecial"},
    {0x2, "Finalizer"},
    {0x4, "ThreadPoolWorker"},
};

static const struct enumerator contention_kinds[] = {{0, "Managed"}, {1, "Native"}};

static const struct enumerator wait_sources[] = {{0, "Unknown"}, {1, "MonitorWait"}};

static const struct field thread[] = {
    HEX64("ManagedThreadID"),  HEX64("AppDomainID"), U32("Flags", FLAGS(thread_flags)),
    U32("ManagedThreadIndex"), U32("OSThreadID"),    INSTANCE(),
};

static const struct field in_domain[] = {
    HEX64("ManagedThreadID"),
    HEX64("AppDomainID"),
    INSTANCE(),
};

static const struct field handover[] = {POINTER("ID"), INSTANCE()};

static const struct field lock[] = {POINTER("LockID"), POINTER("AssociatedObjectID"), INSTANCE()};

static const struct field contention_start[] = {
    U8("ContentionFlags", NAMED(contention_kinds), SINCE(1)),
    INSTANCE(),
    POINTER("LockID", SINCE(2)),
    POINTER("AssociatedObjectID"),
    U64("LockOwnerThreadID"),
};

static const struct field contention_stop[] = {
    U8("ContentionFlags", NAMED(contention_kinds)),
    INSTANCE(),
    DOUBLE("DurationNs", SINCE(1)),
};

static const struct field wait_start[] = {
    U8("WaitSource", NAMED(wait_sources)),
    POINTER("AssociatedObjectID"),
    INSTANCE(),
};

static const struct field wait_stop[] = {INSTANCE()};

static const struct field spin_cost[] = {
    INSTANCE(),
    DOUBLE("NsPerYield"),
    DOUBLE("EstablishedNsPerYield"),
};

#define THREAD_LIFE (KEYWORD_THREADING | KEYWORD_APP_DOMAIN_RESOURCES)

static const struct event_row events[] = {
    {85, 0, "ThreadCreated", INFO, THREAD_LIFE, FIELDS(thread)},
    {86, 0, "ThreadTerminated", INFO, THREAD_LIFE, FIELDS(in_domain)},
    {87, 0, "ThreadDomainEnter", INFO, THREAD_LIFE, FIELDS(in_domain)},
    {70, 0, "ThreadCreating", INFO, KEYWORD_THREADING | KEYWORD_THREAD_TRANSFER, FIELDS(handover)},
    {71, 0, "ThreadRunning", INFO, KEYWORD_THREADING | KEYWORD_THREAD_TRANSFER, FIELDS(handover)},
    {90, 0, "ContentionLockCreated", INFO, KEYWORD_CONTENTION, FIELDS(lock)},
    {81, 2, "ContentionStart", INFO, KEYWORD_CONTENTION, FIELDS(contention_start), OPCODE_START},
    {91, 1, "ContentionStop", INFO, KEYWORD_CONTENTION, FIELDS(contention_stop), OPCODE_STOP},
    {301, 0, "WaitHandleWaitStart", VERBOSE, KEYWORD_WAIT_HANDLE, FIELDS(wait_start), OPCODE_START},
    {302, 0, "WaitHandleWaitStop", VERBOSE, KEYWORD_WAIT_HANDLE, FIELDS(wait_stop), OPCODE_STOP},
    {58, 0, "YieldProcessorMeasurement", INFO, KEYWORD_THREADING, FIELDS(spin_cost)},
};

static const struct event_row rundown[] = {
    {159, 0, "ThreadDC", INFO, THREAD_LIFE, FIELDS(thread)},
};

const struct event_table clr_thread_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_thread_rundown = TABLE(CLR_RUNDOWN, rundown);
