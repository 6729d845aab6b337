/* The compiler's decisions, tiered compilation, and the stubs for calls to native code. */
#include "clr/events/table.h"

static const struct enumerator tail_call_types[] = {
    {0, "OptimizedTailCall"},
    {1, "RecursiveLoop"},
    {2, "HelperAssistedTailCall"},
};

static const struct enumerator tiering_flags[] = {
    {0, "None"},        {0x1, "QuickJit"},   {0x2, "QuickJitForLoops"},
    {0x4, "TieredPGO"}, {0x8, "ReadyToRun"},
};

static const struct enumerator stub_flags[] = {
    {0, "None"},       {0x1, "ReverseInterop"}, {0x2, "ComInterop"},       {0x4, "NGenedStub"},
    {0x8, "Delegate"}, {0x10, "VarArg"},        {0x20, "UnmanagedCallee"}, {0x40, "StructMarshal"},
};

#define METHOD(role) TEXT(role "Namespace"), TEXT(role "Name"), TEXT(role "NameSignature")
#define INLINING_FIELDS METHOD("MethodBeingCompiled"), METHOD("Inliner"), METHOD("Inlinee")
#define TAIL_CALL_FIELDS                                                                           \
    METHOD("MethodBeingCompiled"), METHOD("Caller"), METHOD("Callee"), BOOL("TailPrefix")
#define INTEROP_FIELDS                                                                             \
    HEX32("ManagedInteropMethodToken"), TEXT("ManagedInteropMethodNamespace"),                     \
        TEXT("ManagedInteropMethodName"), TEXT("ManagedInteropMethodSignature")

static const struct field inlined[] = {INLINING_FIELDS, INSTANCE()};

static const struct field not_inlined[] = {
    INLINING_FIELDS,
    BOOL("FailAlways"),
    TEXT("FailReason"),
    INSTANCE(),
};

static const struct field not_inlined_ansi[] = {
    INLINING_FIELDS,
    BOOL("FailAlways"),
    NARROW_TEXT("FailReason"),
    INSTANCE(),
};

static const struct field tail_call[] = {
    TAIL_CALL_FIELDS,
    U32("TailCallType", NAMED(tail_call_types)),
    INSTANCE(),
};

static const struct field no_tail_call[] = {TAIL_CALL_FIELDS, TEXT("FailReason"), INSTANCE()};

static const struct field no_tail_call_ansi[] = {
    TAIL_CALL_FIELDS,
    NARROW_TEXT("FailReason"),
    INSTANCE(),
};

static const struct field code_memory[] = {
    HEX64("MethodID"),
    HEX64("ModuleID"),
    U64("JitHotCodeRequestSize"),
    U64("JitRODataRequestSize"),
    U64("AllocatedSizeForJitCode"),
    U32("JitAllocFlag"),
    INSTANCE(),
};

static const struct field tiering[] = {INSTANCE(), U32("Flags", FLAGS(tiering_flags))};

static const struct field tiering_pause[] = {INSTANCE()};

static const struct field tiering_resume[] = {INSTANCE(), U32("NewMethodCount")};

static const struct field batch_start[] = {INSTANCE(), U32("PendingMethodCount")};

static const struct field batch_stop[] = {
    INSTANCE(),
    U32("PendingMethodCount"),
    U32("JittedMethodCount"),
};

static const struct field new_stub[] = {
    INSTANCE(),
    HEX64("ModuleID"),
    HEX64("StubMethodID"),
    U32("StubFlags", FLAGS(stub_flags)),
    INTEROP_FIELDS,
    TEXT("NativeMethodSignature"),
    TEXT("StubMethodSignature"),
    TEXT("StubMethodILCode"),
};

static const struct field cached_stub[] = {
    INSTANCE(),
    HEX64("ModuleID"),
    HEX64("StubMethodID"),
    INTEROP_FIELDS,
};

static const struct event_row events[] = {
    {185, 0, "MethodJitInliningSucceeded", VERBOSE, KEYWORD_JIT_TRACING, FIELDS(inlined)},
    {192, 0, "MethodJitInliningFailed", VERBOSE, KEYWORD_JIT_TRACING, FIELDS(not_inlined)},
    {186, 0, "MethodJitInliningFailedAnsi", VERBOSE, KEYWORD_JIT_TRACING, FIELDS(not_inlined_ansi)},
    {188, 0, "MethodJitTailCallSucceeded", VERBOSE, KEYWORD_JIT_TRACING, FIELDS(tail_call)},
    {191, 0, "MethodJitTailCallFailed", VERBOSE, KEYWORD_JIT_TRACING, FIELDS(no_tail_call)},
    {189, 0, "MethodJitTailCallFailedAnsi", VERBOSE, KEYWORD_JIT_TRACING,
     FIELDS(no_tail_call_ansi)},
    {146, 0, "MethodJitMemoryAllocatedForCode", VERBOSE, KEYWORD_JIT, FIELDS(code_memory)},
    {280, 0, "TieredCompilationSettings", INFO, KEYWORD_COMPILATION, FIELDS(tiering)},
    {281, 0, "TieredCompilationPause", INFO, KEYWORD_COMPILATION, FIELDS(tiering_pause)},
    {282, 0, "TieredCompilationResume", INFO, KEYWORD_COMPILATION, FIELDS(tiering_resume)},
    {283, 0, "TieredCompilationBackgroundJitStart", INFO, KEYWORD_COMPILATION, FIELDS(batch_start),
     OPCODE_START},
    {284, 0, "TieredCompilationBackgroundJitStop", INFO, KEYWORD_COMPILATION, FIELDS(batch_stop),
     OPCODE_STOP},
    {88, 0, "ILStubGenerated", INFO, KEYWORD_INTEROP, FIELDS(new_stub)},
    {89, 0, "ILStubCacheHit", INFO, KEYWORD_INTEROP, FIELDS(cached_stub)},
};

static const struct event_row rundown[] = {
    {280, 0, "TieredCompilationSettingsDCStart", INFO, KEYWORD_COMPILATION, FIELDS(tiering)},
};

const struct event_table clr_jit_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_jit_rundown = TABLE(CLR_RUNDOWN, rundown);
