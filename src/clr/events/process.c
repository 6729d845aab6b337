/* The runtime as a whole, the tools that watch it, and the trace itself. */
#include "clr/events/table.h"

static const struct enumerator skus[] = {
    {0, "None"},
    {0x1, "DesktopClr"},
    {0x2, "CoreClr"},
    {0x4, "Mono"},
};

static const struct enumerator startup_modes[] = {
    {0, "None"},     {0x1, "ManagedExe"},   {0x2, "HostedClr"},
    {0x4, "IjwDll"}, {0x8, "ComActivated"}, {0x10, "Other"},
};

static const struct enumerator startup_flags[] = {
    {0, "None"},
    {0x1, "CONCURRENT_GC"},
    {0x2, "LOADER_OPTIMIZATION_SINGLE_DOMAIN"},
    {0x4, "LOADER_OPTIMIZATION_MULTI_DOMAIN"},
    {0x10, "LOADER_SAFEMODE"},
    {0x100, "LOADER_SETPREFERENCE"},
    {0x1000, "SERVER_GC"},
    {0x2000, "HOARD_GC_VM"},
    {0x4000, "SINGLE_VERSION_HOSTING_INTERFACE"},
    {0x10000, "LEGACY_IMPERSONATION"},
    {0x20000, "DISABLE_COMMITTHREADSTACK"},
    {0x40000, "ALWAYSFLOW_IMPERSONATION"},
    {0x80000, "TRIM_GC_COMMIT"},
    {0x100000, "ETW"},
    {0x200000, "SERVER_BUILD"},
    {0x400000, "ARM"},
};

static const struct enumerator sample_types[] = {{0, "Error"}, {1, "External"}, {2, "Managed"}};

static const struct field runtime[] = {
    INSTANCE(),
    U16("Sku", FLAGS(skus)),
    U16("BclMajorVersion"),
    U16("BclMinorVersion"),
    U16("BclBuildNumber"),
    U16("BclQfeNumber"),
    U16("VMMajorVersion"),
    U16("VMMinorVersion"),
    U16("VMBuildNumber"),
    U16("VMQfeNumber"),
    U32("StartupFlags", FLAGS(startup_flags)),
    U8("StartupMode", FLAGS(startup_modes)),
    TEXT("CommandLine"),
    GUID("ComObjectGuid"),
    TEXT("RuntimeDllPath"),
};

static const struct field checkpoint[] = {INSTANCE(), TEXT("Name"), I64("Timestamp")};

/* ETW's stack for the thread's previous event. It is declared with two frames, but has them all. */
static const struct field stack_walk[] = {
    INSTANCE(), U8("Reserved1"), U8("Reserved2"), U32("FrameCount"), POINTER("Stack", COUNT_AT(3)),
};

/* How an application's event reaches LTTng. */
static const struct field event_source[] = {
    I32("EventID"),
    TEXT("EventName"),
    TEXT("EventSourceName"),
    TEXT("Payload"),
};

static const struct field profiler_message[] = {INSTANCE(), TEXT("Message")};

static const struct field instance[] = {INSTANCE(SINCE(1))};

static const struct field thread_sample[] = {U32("Type", NAMED(sample_types))};

static const struct field process_info[] = {
    TEXT("CommandLine"),
    TEXT("OSInformation", SINCE(1)),
    TEXT("ArchInformation"),
};

#define ANY_RUNDOWN (KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_NGEN | KEYWORD_IL_TO_NATIVE_MAP)

static const struct event_row events[] = {
    {187, 0, "RuntimeInformationStart", INFO, 0, FIELDS(runtime), OPCODE_START},
    {300, 0, "ExecutionCheckpoint", INFO, KEYWORD_PERF_TRACK, FIELDS(checkpoint)},
    {82, 0, "CLRStackWalk", LEVEL_ALWAYS, KEYWORD_STACK, FIELDS(stack_walk)},
    {270, 0, "EventSource", INFO, KEYWORD_EVENT_SOURCE, FIELDS(event_source)},
    {299, 0, "ProfilerMessage", INFO, KEYWORD_PROFILER, FIELDS(profiler_message)},
    {240, 0, "DebugIPCEventStart", INFO, KEYWORD_DEBUGGER, NO_FIELDS, OPCODE_START},
    {241, 0, "DebugIPCEventEnd", INFO, KEYWORD_DEBUGGER, NO_FIELDS, OPCODE_STOP},
    {242, 0, "DebugExceptionProcessingStart", INFO, KEYWORD_DEBUGGER, NO_FIELDS, OPCODE_START},
    {243, 0, "DebugExceptionProcessingEnd", INFO, KEYWORD_DEBUGGER, NO_FIELDS, OPCODE_STOP},
};

static const struct event_row rundown[] = {
    {187, 0, "RuntimeInformationDCStart", INFO, 0, FIELDS(runtime), OPCODE_START},
    {300, 0, "ExecutionCheckpointDCEnd", INFO, 0, FIELDS(checkpoint)},
    {0, 0, "CLRStackWalkDCStart", LEVEL_ALWAYS, KEYWORD_STACK, FIELDS(stack_walk)},
    {147, 1, "DCStartInit", INFO, ANY_RUNDOWN, FIELDS(instance)},
    {145, 1, "DCStartComplete", INFO, ANY_RUNDOWN, FIELDS(instance)},
    {148, 1, "DCEndInit", INFO, ANY_RUNDOWN, FIELDS(instance)},
    {146, 1, "DCEndComplete", INFO, ANY_RUNDOWN, FIELDS(instance)},
};

static const struct event_row sample_profiler[] = {
    {0, 0, "ThreadSample", INFO, 0, FIELDS(thread_sample)},
};

static const struct event_row eventpipe[] = {
    {1, 1, "ProcessInfo", LEVEL_ALWAYS, 0, FIELDS(process_info)},
};

const struct event_table clr_process_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_process_rundown = TABLE(CLR_RUNDOWN, rundown);
const struct event_table clr_sample_profiler_events = TABLE(CLR_SAMPLE_PROFILER, sample_profiler);
const struct event_table clr_eventpipe_events = TABLE(CLR_EVENTPIPE, eventpipe);
