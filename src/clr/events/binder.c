/* The search for an assembly, and the check of its signature. */
#include "clr/events/table.h"

static const struct enumerator stages[] = {
    {0, "FindInLoadContext"},
    {1, "AssemblyLoadContextLoad"},
    {2, "ApplicationAssemblies"},
    {3, "DefaultAssemblyLoadContextFallback"},
    {4, "ResolveSatelliteAssembly"},
    {5, "AssemblyLoadContextResolvingEvent"},
    {6, "AppDomainAssemblyResolveEvent"},
};

/* As the runtime sends them. TraceEvent has 2 and 3 the other way round. */
static const struct enumerator results[] = {
    {0, "Success"},
    {1, "AssemblyNotFound"},
    {2, "IncompatibleVersion"},
    {3, "MismatchedAssemblyName"},
    {4, "Failure"},
    {5, "Exception"},
};

static const struct enumerator path_sources[] = {
    {0, "ApplicationAssemblies"}, {1, "AppNativeImagePaths"},   {2, "AppPaths"},
    {3, "PlatformResourceRoots"}, {4, "SatelliteSubdirectory"}, {5, "Bundle"},
};

#define REQUEST_FIELDS                                                                             \
    INSTANCE(), TEXT("AssemblyName"), TEXT("AssemblyPath"), TEXT("RequestingAssembly"),            \
        TEXT("AssemblyLoadContext"), TEXT("RequestingAssemblyLoadContext")

static const struct field load_start[] = {REQUEST_FIELDS};

static const struct field load_stop[] = {
    REQUEST_FIELDS, BOOL("Success"), TEXT("ResultAssemblyName"), TEXT("ResultAssemblyPath"),
    BOOL("Cached"),
};

static const struct field attempt[] = {
    INSTANCE(),
    TEXT("AssemblyName"),
    U16("Stage", NAMED(stages)),
    TEXT("AssemblyLoadContext"),
    U16("Result", NAMED(results)),
    TEXT("ResultAssemblyName"),
    TEXT("ResultAssemblyPath"),
    TEXT("ErrorMessage"),
};

static const struct field probe[] = {
    INSTANCE(),
    TEXT("FilePath"),
    U16("Source", NAMED(path_sources)),
    I32("Result"),
};

static const struct field context_handler[] = {
    INSTANCE(),
    TEXT("AssemblyName"),
    TEXT("HandlerName"),
    TEXT("AssemblyLoadContext"),
    TEXT("ResultAssemblyName"),
    TEXT("ResultAssemblyPath"),
};

static const struct field domain_handler[] = {
    INSTANCE(),
    TEXT("AssemblyName"),
    TEXT("HandlerName"),
    TEXT("ResultAssemblyName"),
    TEXT("ResultAssemblyPath"),
};

static const struct field load_from_handler[] = {
    INSTANCE(),
    TEXT("AssemblyName"),
    BOOL("IsTrackedLoad"),
    TEXT("RequestingAssemblyPath"),
    TEXT("ComputedRequestedAssemblyPath"),
};

static const struct field strong_name[] = {
    HEX32("VerificationFlags"),
    HEX32("ErrorCode"),
    TEXT("FullyQualifiedAssemblyName"),
    INSTANCE(SINCE(1)),
};

static const struct field authenticode[] = {
    HEX32("VerificationFlags"),
    HEX32("ErrorCode"),
    TEXT("ModulePath"),
    INSTANCE(SINCE(1)),
};

static const struct event_row events[] = {
    {290, 0, "AssemblyLoadStart", INFO, KEYWORD_ASSEMBLY_LOADER, FIELDS(load_start), OPCODE_START},
    {291, 0, "AssemblyLoadStop", INFO, KEYWORD_ASSEMBLY_LOADER, FIELDS(load_stop), OPCODE_STOP},
    {292, 0, "ResolutionAttempted", INFO, KEYWORD_ASSEMBLY_LOADER, FIELDS(attempt)},
    {293, 0, "AssemblyLoadContextResolvingHandlerInvoked", INFO, KEYWORD_ASSEMBLY_LOADER,
     FIELDS(context_handler)},
    {294, 0, "AppDomainAssemblyResolveHandlerInvoked", INFO, KEYWORD_ASSEMBLY_LOADER,
     FIELDS(domain_handler)},
    {295, 0, "AssemblyLoadFromResolveHandlerInvoked", INFO, KEYWORD_ASSEMBLY_LOADER,
     FIELDS(load_from_handler)},
    {296, 0, "KnownPathProbed", INFO, KEYWORD_ASSEMBLY_LOADER, FIELDS(probe)},
    {181, 1, "StrongNameVerificationStart", VERBOSE, KEYWORD_SECURITY, FIELDS(strong_name),
     OPCODE_START},
    {182, 1, "StrongNameVerificationStop", INFO, KEYWORD_SECURITY, FIELDS(strong_name),
     OPCODE_STOP},
    {183, 1, "AuthenticodeVerificationStart", VERBOSE, KEYWORD_SECURITY, FIELDS(authenticode),
     OPCODE_START},
    {184, 1, "AuthenticodeVerificationStop", INFO, KEYWORD_SECURITY, FIELDS(authenticode),
     OPCODE_STOP},
};

const struct event_table clr_binder_events = TABLE(CLR_RUNTIME, events);
