/* Allocations, handles and memory pressure. */
#include "clr/events/table.h"

static const struct enumerator allocation_kinds[] = {{0, "Small"}, {1, "Large"}, {2, "Pinned"}};

static const struct enumerator handle_kinds[] = {
    {0, "WeakShort"},
    {1, "WeakLong"},
    {2, "Strong"},
    {3, "Pinned"},
    {4, "Variable"},
    {5, "RefCounted"},
    {6, "Dependent"},
    {7, "AsyncPinned"},
    {8, "SizedRef"},
    {9, "WeakNativeCom"},
    {10, "WeakInteriorPointer"},
    {11, "CrossReference"},
};

static const struct field tick[] = {
    U32("AllocationAmount"),
    U32("AllocationKind", NAMED(allocation_kinds)),
    INSTANCE(SINCE(1)),
    U64("AllocationAmount64", SINCE(2)),
    POINTER("TypeID"),
    TEXT("TypeName"),
    U32("HeapIndex"),
    POINTER("Address", SINCE(3)),
    U64("ObjectSize", SINCE(4)),
};

static const struct field random_sample[] = {
    U32("AllocationKind", NAMED(allocation_kinds)),
    INSTANCE(),
    POINTER("TypeID"),
    TEXT("TypeName"),
    POINTER("Address"),
    U64("ObjectSize"),
    U64("SampledByteOffset"),
};

static const struct field type_sample[] = {
    POINTER("Address"),
    POINTER("TypeID"),
    U32("ObjectCountForTypeSample"),
    U64("TotalSizeForTypeSample"),
    INSTANCE(),
};

static const struct field set_handle[] = {
    POINTER("HandleID"), POINTER("ObjectID"),  U32("Kind", NAMED(handle_kinds)),
    U32("Generation"),   HEX64("AppDomainID"), INSTANCE(),
};

static const struct field destroy_handle[] = {POINTER("HandleID"), INSTANCE()};

static const struct field more_pressure[] = {U64("BytesAllocated"), INSTANCE()};

static const struct field less_pressure[] = {U64("BytesFreed"), INSTANCE()};

static const struct field domain_allocated[] = {HEX64("AppDomainID"), U64("Allocated"), INSTANCE()};

static const struct field domain_survived[] = {
    HEX64("AppDomainID"),
    U64("Survived"),
    U64("ProcessSurvived"),
    INSTANCE(),
};

static const struct event_row events[] = {
    {10, 4, "GCAllocationTick", VERBOSE, KEYWORD_GC, FIELDS(tick)},
    {303, 0, "AllocationSampled", INFO, KEYWORD_ALLOCATION_SAMPLING, FIELDS(random_sample)},
    {20, 0, "GCSampledObjectAllocationHigh", INFO, KEYWORD_GC_SAMPLED_HIGH, FIELDS(type_sample)},
    {32, 0, "GCSampledObjectAllocationLow", INFO, KEYWORD_GC_SAMPLED_LOW, FIELDS(type_sample)},
    {30, 0, "SetGCHandle", INFO, KEYWORD_GC_HANDLE, FIELDS(set_handle)},
    {31, 0, "DestroyGCHandle", INFO, KEYWORD_GC_HANDLE, FIELDS(destroy_handle)},
    {200, 0, "IncreaseMemoryPressure", VERBOSE, KEYWORD_GC, FIELDS(more_pressure)},
    {201, 0, "DecreaseMemoryPressure", VERBOSE, KEYWORD_GC, FIELDS(less_pressure)},
    {83, 0, "AppDomainMemAllocated", INFO, KEYWORD_APP_DOMAIN_RESOURCES, FIELDS(domain_allocated)},
    {84, 0, "AppDomainMemSurvived", INFO, KEYWORD_APP_DOMAIN_RESOURCES, FIELDS(domain_survived)},
};

const struct event_table clr_allocation_events = TABLE(CLR_RUNTIME, events);
