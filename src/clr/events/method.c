/* Where the code of each method lies, as it is loaded and as a rundown lists it. */
#include "clr/events/table.h"

/* Three of the flags' bits are a number. Its values go downwards, so that 3 is not read as 1|2. */
#define TIER(number) ((number) << 7)

static const struct enumerator method_flags[] = {
    {0, "None"},
    {0x1, "Dynamic"},
    {0x2, "Generic"},
    {0x4, "HasSharedGenericCode"},
    {0x8, "Jitted"},
    {0x10, "JitHelper"},
    {0x20, "ProfilerRejectedPrecompiledCode"},
    {0x40, "ReadyToRunRejectedPrecompiledCode"},
    {TIER(7), "OptimizedTier1Instrumented"},
    {TIER(6), "QuickJittedInstrumented"},
    {TIER(5), "OptimizedTier1OSR"},
    {TIER(4), "OptimizedTier1"},
    {TIER(3), "QuickJitted"},
    {TIER(2), "Optimized"},
    {TIER(1), "MinOptJitted"},
    {0x10000000, "ColdSection"},
};

#define CODE_FIELDS                                                                                \
    HEX64("MethodID"), HEX64("ModuleID"), HEX64("MethodStartAddress"), U32("MethodSize"),          \
        HEX32("MethodToken"), U32("MethodFlags", FLAGS(method_flags))
#define NAME_FIELDS TEXT("MethodNamespace"), TEXT("MethodName"), TEXT("MethodSignature")

static const struct field method[] = {CODE_FIELDS, INSTANCE(SINCE(1)), U64("ReJITID", SINCE(2))};

static const struct field named_method[] = {
    CODE_FIELDS,
    NAME_FIELDS,
    INSTANCE(SINCE(1)),
    U64("ReJITID", SINCE(2)),
};

static const struct field jitting[] = {
    HEX64("MethodID"),   HEX64("ModuleID"), HEX32("MethodToken"),
    U32("MethodILSize"), NAME_FIELDS,       INSTANCE(SINCE(1)),
};

static const struct field details[] = {
    HEX64("MethodID"),         HEX64("TypeID"),         HEX32("MethodToken"),
    U32("TypeParameterCount"), HEX64("LoaderModuleID"), HEX64("TypeParameters", COUNT_AT(3)),
};

/* An IL offset of -1 has no source, -2 is the prologue, and -3 the epilogue. */
static const struct field offset_map[] = {
    HEX64("MethodID"),
    U64("ReJITID"),
    U8("MethodExtent"),
    U16("CountOfMapEntries"),
    I32("ILOffsets", COUNT_AT(3)),
    U32("NativeOffsets", COUNT_AT(3)),
    INSTANCE(),
    U64("ILVersionID", SINCE(1)),
};

static const struct field entry_point_start[] = {HEX64("MethodID"), INSTANCE()};

static const struct field entry_point[] = {
    HEX64("MethodID"),
    NAME_FIELDS,
    HEX64("EntryPoint"),
    INSTANCE(),
};

#define PROFILE_FIELDS INSTANCE(), HEX32("MethodFlags"), U32("DataSize"), HEX64("MethodID")

static const struct field profile[] = {PROFILE_FIELDS, BYTES("Data", COUNT_AT(2))};

static const struct field named_profile[] = {
    PROFILE_FIELDS, HEX64("ModuleID"),          HEX32("MethodToken"),
    NAME_FIELDS,    BYTES("Data", COUNT_AT(2)),
};

#define ANY_CODE (KEYWORD_JIT | KEYWORD_NGEN)

static const struct event_row events[] = {
    {145, 1, "MethodJittingStarted", VERBOSE, KEYWORD_JIT, FIELDS(jitting)},
    {141, 2, "MethodLoad", INFO, ANY_CODE, FIELDS(method)},
    {142, 2, "MethodUnload", INFO, ANY_CODE, FIELDS(method)},
    {143, 2, "MethodLoadVerbose", INFO, ANY_CODE, FIELDS(named_method)},
    {144, 2, "MethodUnloadVerbose", INFO, ANY_CODE, FIELDS(named_method)},
    {72, 0, "MethodDetails", INFO, KEYWORD_METHOD_DIAGNOSTIC, FIELDS(details)},
    {190, 1, "MethodILToNativeMap", VERBOSE, KEYWORD_IL_TO_NATIVE_MAP, FIELDS(offset_map)},
    {160, 0, "R2RGetEntryPointStart", INFO, KEYWORD_COMPILATION_DIAGNOSTIC,
     FIELDS(entry_point_start)},
    {159, 0, "R2RGetEntryPoint", INFO, KEYWORD_COMPILATION_DIAGNOSTIC, FIELDS(entry_point)},
    {297, 0, "JitInstrumentationData", INFO, KEYWORD_JIT_INSTRUMENTATION, FIELDS(profile)},
    {298, 0, "JitInstrumentationDataVerbose", INFO, KEYWORD_JIT_INSTRUMENTATION,
     FIELDS(named_profile)},
    /* A rundown in the manner of .NET Framework 2.0, which is what their "V2" means. */
    {137, 0, "MethodDCStartV2", INFO, ANY_CODE, FIELDS(method)},
    {138, 0, "MethodDCEndV2", INFO, ANY_CODE, FIELDS(method)},
    {139, 0, "MethodDCStartVerboseV2", INFO, ANY_CODE, FIELDS(named_method)},
    {140, 0, "MethodDCEndVerboseV2", INFO, ANY_CODE, FIELDS(named_method)},
    {135, 0, "DCStartCompleteV2", INFO, ANY_CODE, NO_FIELDS},
    {136, 0, "DCEndCompleteV2", INFO, ANY_CODE, NO_FIELDS},
};

static const struct event_row rundown[] = {
    {141, 2, "MethodDCStart", INFO, ANY_CODE, FIELDS(method)},
    {142, 2, "MethodDCEnd", INFO, ANY_CODE, FIELDS(method)},
    {143, 2, "MethodDCStartVerbose", INFO, ANY_CODE, FIELDS(named_method)},
    {144, 2, "MethodDCEndVerbose", INFO, ANY_CODE, FIELDS(named_method)},
    {149, 1, "MethodDCStartILToNativeMap", VERBOSE, KEYWORD_IL_TO_NATIVE_MAP, FIELDS(offset_map)},
    {150, 1, "MethodDCEndILToNativeMap", VERBOSE, KEYWORD_IL_TO_NATIVE_MAP, FIELDS(offset_map)},
};

const struct event_table clr_method_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_method_rundown = TABLE(CLR_RUNDOWN, rundown);
