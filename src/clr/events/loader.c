/* Domains, assemblies, modules and types, as they are loaded and as a rundown lists them. */
#include "clr/events/table.h"

static const struct enumerator domain_flags[] = {
    {0, "None"},
    {0x1, "Default"},
    {0x2, "Executable"},
    {0x4, "Shared"},
};

static const struct enumerator assembly_flags[] = {
    {0, "None"},     {0x1, "DomainNeutral"}, {0x2, "Dynamic"},
    {0x4, "Native"}, {0x8, "Collectible"},   {0x10, "ReadyToRun"},
};

static const struct enumerator module_flags[] = {
    {0, "None"},
    {0x1, "DomainNeutral"},
    {0x2, "Native"},
    {0x4, "Dynamic"},
    {0x8, "Manifest"},
    {0x10, "IbcOptimized"},
    {0x20, "ReadyToRunModule"},
    {0x40, "PartialReadyToRunModule"},
};

static const struct enumerator range_types[] = {{4, "ColdRange"}};

static const struct field domain[] = {
    HEX64("AppDomainID"),
    U32("AppDomainFlags", FLAGS(domain_flags)),
    TEXT("AppDomainName"),
    U32("AppDomainIndex", SINCE(1)),
    INSTANCE(),
};

static const struct field assembly_v0[] = {
    HEX64("AssemblyID"),
    HEX64("AppDomainID"),
    U32("AssemblyFlags", FLAGS(assembly_flags)),
    TEXT("FullyQualifiedAssemblyName"),
};

static const struct field assembly[] = {
    HEX64("AssemblyID"),
    HEX64("AppDomainID"),
    HEX64("BindingID"),
    U32("AssemblyFlags", FLAGS(assembly_flags)),
    TEXT("FullyQualifiedAssemblyName"),
    INSTANCE(),
};

static const struct field module[] = {
    HEX64("ModuleID"),
    HEX64("AssemblyID"),
    U32("ModuleFlags", FLAGS(module_flags)),
    U32("Reserved1"),
    TEXT("ModuleILPath"),
    TEXT("ModuleNativePath"),
    INSTANCE(SINCE(1)),
    GUID("ManagedPdbSignature", SINCE(2)),
    U32("ManagedPdbAge"),
    TEXT("ManagedPdbBuildPath"),
    GUID("NativePdbSignature"),
    U32("NativePdbAge"),
    TEXT("NativePdbBuildPath"),
    TEXT("NativeBuildID", SINCE(3)),
};

static const struct field domain_module[] = {
    HEX64("ModuleID"),        HEX64("AssemblyID"),
    HEX64("AppDomainID"),     U32("ModuleFlags", FLAGS(module_flags)),
    U32("Reserved1"),         TEXT("ModuleILPath"),
    TEXT("ModuleNativePath"), INSTANCE(SINCE(1)),
};

static const struct field module_range[] = {
    INSTANCE(),
    HEX64("ModuleID"),
    HEX32("RangeBegin"),
    U32("RangeSize"),
    U8("RangeType", NAMED(range_types)),
};

static const struct field symbols[] = {
    HEX64("ModuleId"),  U16("TotalChunks"),          U16("ChunkNumber"),
    U32("ChunkLength"), BYTES("Chunk", COUNT_AT(3)), INSTANCE(),
};

static const struct field type_start[] = {U32("TypeLoadStartID"), INSTANCE()};

static const struct field type_stop[] = {
    U32("TypeLoadStartID"), INSTANCE(), U16("LoadLevel"), HEX64("TypeID"), TEXT("TypeName"),
};

static const struct event_row events[] = {
    {156, 1, "AppDomainLoad", INFO, KEYWORD_LOADER, FIELDS(domain)},
    {157, 1, "AppDomainUnload", INFO, KEYWORD_LOADER, FIELDS(domain)},
    {154, 0, "AssemblyLoad", INFO, KEYWORD_LOADER, FIELDS(assembly_v0)},
    {154, 1, "AssemblyLoad", INFO, KEYWORD_LOADER, FIELDS(assembly)},
    {155, 0, "AssemblyUnload", INFO, KEYWORD_LOADER, FIELDS(assembly_v0)},
    {155, 1, "AssemblyUnload", INFO, KEYWORD_LOADER, FIELDS(assembly)},
    {152, 3, "ModuleLoad", INFO, KEYWORD_LOADER | KEYWORD_PERF_TRACK, FIELDS(module)},
    {153, 2, "ModuleUnload", INFO, KEYWORD_LOADER | KEYWORD_PERF_TRACK, FIELDS(module)},
    {151, 1, "DomainModuleLoad", INFO, KEYWORD_LOADER, FIELDS(domain_module)},
    {158, 0, "ModuleRangeLoad", INFO, KEYWORD_PERF_TRACK, FIELDS(module_range)},
    {260, 0, "CodeSymbols", VERBOSE, KEYWORD_CODE_SYMBOLS, FIELDS(symbols)},
    {73, 0, "TypeLoadStart", INFO, KEYWORD_TYPE_DIAGNOSTIC, FIELDS(type_start), OPCODE_START},
    {74, 0, "TypeLoadStop", INFO, KEYWORD_TYPE_DIAGNOSTIC, FIELDS(type_stop), OPCODE_STOP},
    /* A rundown in the manner of .NET Framework 2.0, which is what their "V2" means. */
    {149, 0, "ModuleDCStartV2", INFO, KEYWORD_LOADER, FIELDS(module)},
    {150, 0, "ModuleDCEndV2", INFO, KEYWORD_LOADER, FIELDS(module)},
};

static const struct event_row rundown[] = {
    {157, 1, "AppDomainDCStart", INFO, KEYWORD_LOADER, FIELDS(domain)},
    {158, 1, "AppDomainDCEnd", INFO, KEYWORD_LOADER, FIELDS(domain)},
    {155, 0, "AssemblyDCStart", INFO, KEYWORD_LOADER, FIELDS(assembly_v0)},
    {155, 1, "AssemblyDCStart", INFO, KEYWORD_LOADER, FIELDS(assembly)},
    {156, 0, "AssemblyDCEnd", INFO, KEYWORD_LOADER, FIELDS(assembly_v0)},
    {156, 1, "AssemblyDCEnd", INFO, KEYWORD_LOADER, FIELDS(assembly)},
    {153, 3, "ModuleDCStart", INFO, KEYWORD_LOADER | KEYWORD_PERF_TRACK, FIELDS(module)},
    {154, 3, "ModuleDCEnd", INFO, KEYWORD_LOADER | KEYWORD_PERF_TRACK, FIELDS(module)},
    {151, 1, "DomainModuleDCStart", INFO, KEYWORD_LOADER, FIELDS(domain_module)},
    {152, 1, "DomainModuleDCEnd", INFO, KEYWORD_LOADER, FIELDS(domain_module)},
    {160, 0, "ModuleRangeDCStart", INFO, KEYWORD_PERF_TRACK, FIELDS(module_range)},
    {161, 0, "ModuleRangeDCEnd", INFO, KEYWORD_PERF_TRACK, FIELDS(module_range)},
};

const struct event_table clr_loader_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_loader_rundown = TABLE(CLR_RUNDOWN, rundown);
