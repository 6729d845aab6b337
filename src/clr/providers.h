/* The providers that are part of the runtime, and the levels and keywords that select events. */
#pragma once

#include "model/event.h"

#define CLR_RUNTIME "Microsoft-Windows-DotNETRuntime"
#define CLR_RUNDOWN "Microsoft-Windows-DotNETRuntimeRundown"
#define CLR_SAMPLE_PROFILER "Microsoft-DotNETCore-SampleProfiler"
#define CLR_EVENTPIPE "Microsoft-DotNETCore-EventPipe"

/* .NET Native has a provider of its own for CLR_RUNTIME's events, which are read under that name.
 */
#define CLR_NATIVE "Microsoft-Windows-DotNETNative"

/* These two are for the runtime's own developers. Their events pass through as bytes. */
#define CLR_PRIVATE "Microsoft-Windows-DotNETRuntimePrivate"
#define RUNTIME_COUNTERS "System.Runtime"
#define METERS_PROVIDER "System.Diagnostics.Metrics"
#define CLR_STRESS "Microsoft-Windows-DotNETRuntimeStress"

/* Sources of events in .NET's libraries. */
#define ASPNET_HOSTING "Microsoft.AspNetCore.Hosting"
#define METERS_PROVIDER "System.Diagnostics.Metrics"
#define DIAGNOSTIC_SOURCE "Microsoft-Diagnostics-DiagnosticSource"
#define TASK_EVENTS "System.Threading.Tasks.TplEventSource"

/* A session gets the events of its level and of those before it. */
enum clr_level {
    LEVEL_ALWAYS,
    LEVEL_CRITICAL,
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_INFORMATIONAL,
    LEVEL_VERBOSE,
};

#define KEYWORD_BIT(index) (UINT64_C(1) << (index))

/* The runtime's keywords. The rundown's have the same values, but for RUNDOWN_*. */
#define KEYWORD_GC KEYWORD_BIT(0)
#define KEYWORD_GC_HANDLE KEYWORD_BIT(1)
#define KEYWORD_ASSEMBLY_LOADER KEYWORD_BIT(2)
#define KEYWORD_LOADER KEYWORD_BIT(3)
#define KEYWORD_JIT KEYWORD_BIT(4)
#define KEYWORD_NGEN KEYWORD_BIT(5)
#define KEYWORD_START_ENUMERATION KEYWORD_BIT(6)
#define KEYWORD_END_ENUMERATION KEYWORD_BIT(7)
#define KEYWORD_SECURITY KEYWORD_BIT(10)
#define KEYWORD_APP_DOMAIN_RESOURCES KEYWORD_BIT(11)
#define KEYWORD_JIT_TRACING KEYWORD_BIT(12)
#define KEYWORD_INTEROP KEYWORD_BIT(13)
#define KEYWORD_CONTENTION KEYWORD_BIT(14)
#define KEYWORD_EXCEPTION KEYWORD_BIT(15)
#define KEYWORD_THREADING KEYWORD_BIT(16)
#define KEYWORD_IL_TO_NATIVE_MAP KEYWORD_BIT(17)
#define KEYWORD_SUPPRESS_NGEN KEYWORD_BIT(18)
#define KEYWORD_TYPE KEYWORD_BIT(19)
#define KEYWORD_GC_HEAP_DUMP KEYWORD_BIT(20)
#define KEYWORD_GC_SAMPLED_HIGH KEYWORD_BIT(21)
#define KEYWORD_GC_SURVIVAL KEYWORD_BIT(22)
#define KEYWORD_GC_HEAP_COLLECT KEYWORD_BIT(23) /* enabling it forces a full collection */
#define KEYWORD_GC_TYPE_NAMES KEYWORD_BIT(24)
#define KEYWORD_GC_SAMPLED_LOW KEYWORD_BIT(25)
#define KEYWORD_PERF_TRACK KEYWORD_BIT(29)
#define KEYWORD_STACK KEYWORD_BIT(30)
#define KEYWORD_THREAD_TRANSFER KEYWORD_BIT(31)
#define KEYWORD_DEBUGGER KEYWORD_BIT(32)
#define KEYWORD_MONITORING KEYWORD_BIT(33)
#define KEYWORD_CODE_SYMBOLS KEYWORD_BIT(34)
#define KEYWORD_EVENT_SOURCE KEYWORD_BIT(35)
#define KEYWORD_COMPILATION KEYWORD_BIT(36)
#define KEYWORD_COMPILATION_DIAGNOSTIC KEYWORD_BIT(37)
#define KEYWORD_METHOD_DIAGNOSTIC KEYWORD_BIT(38)
#define KEYWORD_TYPE_DIAGNOSTIC KEYWORD_BIT(39)
#define KEYWORD_JIT_INSTRUMENTATION KEYWORD_BIT(40)
#define KEYWORD_PROFILER KEYWORD_BIT(41)
#define KEYWORD_WAIT_HANDLE KEYWORD_BIT(42)
#define KEYWORD_ALLOCATION_SAMPLING KEYWORD_BIT(43) /* switches GCAllocationTick off */

/* What triggers a heap walk and delivers it, at LEVEL_VERBOSE. */
#define KEYWORDS_HEAP_WALK                                                                         \
    (KEYWORD_GC | KEYWORD_TYPE | KEYWORD_GC_HEAP_DUMP | KEYWORD_GC_HEAP_COLLECT |                  \
     KEYWORD_GC_TYPE_NAMES)

#define RUNDOWN_AT_START KEYWORD_BIT(6)
#define RUNDOWN_AT_END KEYWORD_BIT(8)
#define RUNDOWN_CODE_SYMBOLS KEYWORD_BIT(31)

/* The rundown that the runtime makes unless it is asked for another. */
#define RUNDOWN_DEFAULT                                                                            \
    (KEYWORD_GC | KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_NGEN | RUNDOWN_AT_END |                   \
     KEYWORD_IL_TO_NATIVE_MAP | RUNDOWN_CODE_SYMBOLS)

/* ETW knows the runtime's providers by GUIDs. Both of these give NULL for any other provider. */
const char *clr_provider_with_guid(const struct guid *guid);
const struct guid *clr_guid_of_provider(const char *name);
