/* The thread pool: its threads, how it chooses their number, and its queues. */
#include "clr/events/table.h"

static const struct enumerator adjustment_reasons[] = {
    {0, "Warmup"},       {1, "Initializing"},   {2, "RandomMove"},
    {3, "ClimbingMove"}, {4, "ChangePoint"},    {5, "Stabilizing"},
    {6, "Starvation"},   {7, "ThreadTimedOut"}, {8, "CooperativeBlocking"},
};

static const struct field workers[] = {
    U32("ActiveWorkerThreadCount"),
    U32("RetiredWorkerThreadCount"),
    INSTANCE(),
};

static const struct field working[] = {U32("Count"), INSTANCE()};

static const struct field io_threads[] = {
    U32("IOThreadCount"),
    U32("RetiredIOThreads"),
    INSTANCE(SINCE(1)),
};

static const struct field limits[] = {
    U16("MinWorkerThreads"),
    U16("MaxWorkerThreads"),
    U16("MinIOCompletionThreads"),
    U16("MaxIOCompletionThreads"),
    INSTANCE(),
};

static const struct field sample[] = {DOUBLE("Throughput"), INSTANCE()};

static const struct field adjustment[] = {
    DOUBLE("AverageThroughput"),
    U32("NewWorkerThreadCount"),
    U32("Reason", NAMED(adjustment_reasons)),
    INSTANCE(),
};

static const struct field statistics[] = {
    DOUBLE("Duration"),
    DOUBLE("Throughput"),
    DOUBLE("ThreadWave"),
    DOUBLE("ThroughputWave"),
    DOUBLE("ThroughputErrorEstimate"),
    DOUBLE("AverageThroughputErrorEstimate"),
    DOUBLE("ThroughputRatio"),
    DOUBLE("Confidence"),
    DOUBLE("NewControlSetting"),
    U16("NewThreadWaveMagnitude"),
    INSTANCE(),
};

static const struct field work[] = {POINTER("WorkID"), INSTANCE()};

static const struct field io_enqueue[] = {
    POINTER("NativeOverlapped"),
    POINTER("Overlapped"),
    BOOL("MultiDequeues"),
    INSTANCE(),
};

static const struct field io[] = {POINTER("NativeOverlapped"), POINTER("Overlapped"), INSTANCE()};

static const struct field old_workers[] = {U32("WorkerThreadCount"), U32("RetiredWorkerThreads")};

static const struct field suspension[] = {U32("ClrThreadID"), U32("CpuUtilization")};

#define QUEUEING (KEYWORD_THREADING | KEYWORD_THREAD_TRANSFER)

static const struct event_row events[] = {
    {50, 0, "ThreadPoolWorkerThreadStart", INFO, KEYWORD_THREADING, FIELDS(workers), OPCODE_START},
    {51, 0, "ThreadPoolWorkerThreadStop", INFO, KEYWORD_THREADING, FIELDS(workers), OPCODE_STOP},
    {52, 0, "ThreadPoolWorkerThreadRetirementStart", INFO, KEYWORD_THREADING, FIELDS(workers),
     OPCODE_START},
    {53, 0, "ThreadPoolWorkerThreadRetirementStop", INFO, KEYWORD_THREADING, FIELDS(workers),
     OPCODE_STOP},
    {57, 0, "ThreadPoolWorkerThreadWait", INFO, KEYWORD_THREADING, FIELDS(workers)},
    {60, 0, "ThreadPoolWorkingThreadCount", VERBOSE, KEYWORD_THREADING, FIELDS(working),
     OPCODE_START},
    {44, 1, "IOThreadCreate", INFO, KEYWORD_THREADING, FIELDS(io_threads), OPCODE_START},
    {45, 1, "IOThreadTerminate", INFO, KEYWORD_THREADING, FIELDS(io_threads), OPCODE_STOP},
    {46, 1, "IOThreadRetire", INFO, KEYWORD_THREADING, FIELDS(io_threads), OPCODE_START},
    {47, 1, "IOThreadUnretire", INFO, KEYWORD_THREADING, FIELDS(io_threads), OPCODE_STOP},
    {59, 0, "ThreadPoolMinMaxThreads", INFO, KEYWORD_THREADING, FIELDS(limits)},
    {54, 0, "ThreadPoolWorkerThreadAdjustmentSample", INFO, KEYWORD_THREADING, FIELDS(sample)},
    {55, 0, "ThreadPoolWorkerThreadAdjustmentAdjustment", INFO, KEYWORD_THREADING,
     FIELDS(adjustment)},
    {56, 0, "ThreadPoolWorkerThreadAdjustmentStats", VERBOSE, KEYWORD_THREADING,
     FIELDS(statistics)},
    {61, 0, "ThreadPoolEnqueue", VERBOSE, QUEUEING, FIELDS(work)},
    {62, 0, "ThreadPoolDequeue", VERBOSE, QUEUEING, FIELDS(work)},
    {63, 0, "ThreadPoolIOEnqueue", VERBOSE, QUEUEING, FIELDS(io_enqueue)},
    {64, 0, "ThreadPoolIODequeue", VERBOSE, QUEUEING, FIELDS(io)},
    {65, 0, "ThreadPoolIOPack", VERBOSE, KEYWORD_THREADING, FIELDS(io)},
    /* The pool of .NET Framework 2.0. */
    {40, 0, "WorkerThreadCreate", INFO, KEYWORD_THREADING, FIELDS(old_workers), OPCODE_START},
    {41, 0, "WorkerThreadTerminate", INFO, KEYWORD_THREADING, FIELDS(old_workers), OPCODE_STOP},
    {42, 0, "WorkerThreadRetire", INFO, KEYWORD_THREADING, FIELDS(old_workers), OPCODE_START},
    {43, 0, "WorkerThreadUnretire", INFO, KEYWORD_THREADING, FIELDS(old_workers), OPCODE_STOP},
    {48, 0, "ThreadpoolSuspensionSuspendThread", INFO, KEYWORD_THREADING, FIELDS(suspension),
     OPCODE_START},
    {49, 0, "ThreadpoolSuspensionResumeThread", INFO, KEYWORD_THREADING, FIELDS(suspension),
     OPCODE_STOP},
};

const struct event_table clr_thread_pool_events = TABLE(CLR_RUNTIME, events);
