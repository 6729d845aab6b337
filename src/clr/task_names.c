#include "clr/task_names.h"

#include <strings.h>

#include "base/match.h"
#include "clr/describe.h"

/* Those of the runtime's that are neither the task and the opcode together, nor the opcode alone.
 */
static const struct {
    const char *theirs;
    const char *ours;
} irregular[] = {
    {"AllocationSampling", "AllocationSampled"},
    {"AppDomainResourceManagement/DomainEnter", "ThreadDomainEnter"},
    {"AppDomainResourceManagement/MemAllocated", "AppDomainMemAllocated"},
    {"AppDomainResourceManagement/MemSurvived", "AppDomainMemSurvived"},
    {"AssemblyLoader/Start", "AssemblyLoadStart"},
    {"AssemblyLoader/Stop", "AssemblyLoadStop"},
    {"ClrStack/Walk", "CLRStackWalk"},
    {"CodeSymbols/Start", "CodeSymbols"},
    {"EventSourceEvent", "EventSource"},
    {"Exception/Start", "ExceptionThrown"},
    {"Exception/Stop", "ExceptionThrownStop"},
    {"GC/DestoryGCHandle", "DestroyGCHandle"},
    {"GC/FinalizersStart", "GCFinalizersBegin"},
    {"GC/FinalizersStop", "GCFinalizersEnd"},
    {"GC/MarkCards", "GCMarkOlderGenerationRoots"},
    {"GC/RestartEEStart", "GCRestartEEBegin"},
    {"GC/RestartEEStop", "GCRestartEEEnd"},
    {"GC/SampledObjectAllocation", "GCSampledObjectAllocation*"},
    {"GC/Stop", "GCEnd"},
    {"GC/SuspendEEStart", "GCSuspendEEBegin"},
    {"GC/SuspendEEStop", "GCSuspendEEEnd"},
    {"ILStub/StubCacheHit", "ILStubCacheHit"},
    {"ILStub/StubGenerated", "ILStubGenerated"},
    {"IOThreadCreation/Start", "IOThreadCreate"},
    {"IOThreadCreation/Stop", "IOThreadTerminate"},
    {"IOThreadRetirement/Start", "IOThreadRetire"},
    {"IOThreadRetirement/Stop", "IOThreadUnretire"},
    {"JitInstrumentationData/InstrumentationData", "JitInstrumentationData"},
    {"JitInstrumentationDataVerbose/InstrumentationData", "JitInstrumentationDataVerbose"},
    {"Loader/ModuleDCStopV2", "ModuleDCEndV2"},
    {"Method/DCStopCompleteV2", "DCEndCompleteV2"},
    {"Method/DCStopV2", "MethodDCEndV2"},
    {"Method/DCStopVerboseV2", "MethodDCEndVerboseV2"},
    {"Method/InliningFailed", "MethodJitInliningFailed"},
    {"Method/InliningFailedAnsi", "MethodJitInliningFailedAnsi"},
    {"Method/InliningSucceeded", "MethodJitInliningSucceeded"},
    {"Method/MemoryAllocatedForJitCode", "MethodJitMemoryAllocatedForCode"},
    {"Method/TailCallFailed", "MethodJitTailCallFailed*"},
    {"Method/TailCallSucceeded", "MethodJitTailCallSucceeded"},
    {"Runtime/Start", "RuntimeInformationStart"},
    {"ThreadPoolWorkingThreadCount/Start", "ThreadPoolWorkingThreadCount"},
};

static bool is_runtime_event(const char *name)
{
    struct clr_event_iterator iterator = {0};

    for (struct event_type type; clr_next_event(&iterator, &type);) {
        if (strcasecmp(type.name, name) == 0 && strcmp(type.provider, CLR_RUNDOWN) != 0)
            return true;
    }
    return false;
}

void clr_append_task_name(struct buffer *out, const char *provider, const char *name)
{
    bool is_runtime = glob_match(provider, CLR_RUNTIME) || glob_match(provider, CLR_PRIVATE);
    const char *slash = strchr(name, '/');

    for (size_t i = 0; is_runtime && i < ARRAY_SIZE(irregular); i++) {
        if (strcasecmp(irregular[i].theirs, name) == 0)
            return buffer_puts(out, irregular[i].ours);
    }
    if (slash && !(is_runtime && is_runtime_event(slash + 1)))
        buffer_append(out, name, (size_t)(slash - name));
    buffer_puts(out, slash ? slash + 1 : name);
}
