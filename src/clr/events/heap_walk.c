/* The heap in bulk: types, objects, references, roots, and what a collection kept or moved. */
#include "clr/events/table.h"

/* The bits from 0x100 on hold the rank of an array that has more than one dimension. */
static const struct enumerator type_flags[] = {
    {0, "None"},          {0x1, "Delegate"},
    {0x2, "Finalizable"}, {0x4, "ExternallyImplementedCOMObject"},
    {0x8, "Array"},       {0x10, "ModuleBaseAddress"},
};

static const struct enumerator root_kinds[] = {
    {0, "Stack"}, {1, "Finalizer"}, {2, "Handle"}, {3, "Older"}, {4, "SizedRef"}, {5, "Overflow"},
};

static const struct enumerator root_flags[] = {
    {0, "None"}, {0x1, "Pinning"}, {0x2, "WeakRef"}, {0x4, "Interior"}, {0x8, "RefCounted"},
};

static const struct enumerator static_flags[] = {{0, "None"}, {0x1, "ThreadLocal"}};

static const struct enumerator ccw_flags[] = {
    {0, "None"},
    {0x1, "Strong"},
    {0x2, "XAMLObject"},
    {0x4, "ExtendsComObject"},
};

static const struct enumerator rcw_flags[] = {
    {0, "None"},
    {0x1, "Duplicate"},
    {0x2, "XAMLObject"},
    {0x4, "ExtendsComObject"},
};

/* The index numbers the events of one kind within a walk, so a gap shows loss. */
#define BATCH_OF(element)                                                                          \
    U32("Index"), U32("Count"), INSTANCE(), STRUCT("Values", element, COUNT_AT(1))
#define UNNUMBERED_BATCH_OF(element)                                                               \
    U32("Count"), INSTANCE(), STRUCT("Values", element, COUNT_AT(0))

static const struct field type[] = {
    HEX64("TypeID"),           HEX64("ModuleID"),
    HEX32("TypeNameID"),       U32("Flags", FLAGS(type_flags)),
    U8("CorElementType"),      TEXT("Name"),
    U32("TypeParameterCount"), HEX64("TypeParameters", COUNT_AT(6)),
};

static const struct field node[] = {
    POINTER("Address"),
    U64("Size"),
    HEX64("TypeID"),
    U64("EdgeCount"),
};

static const struct field edge[] = {POINTER("Value"), U32("ReferencingFieldID")};

static const struct field root[] = {
    POINTER("RootedNodeAddress"),
    U8("GCRootKind", NAMED(root_kinds)),
    U32("GCRootFlag", FLAGS(root_flags)),
    POINTER("GCRootID"),
};

static const struct field weak_table_entry[] = {
    POINTER("GCKeyNodeID"),
    POINTER("GCValueNodeID"),
    POINTER("GCRootID"),
};

static const struct field static_root[] = {
    HEX64("GCRootID"), HEX64("ObjectID"), HEX64("TypeID"), U32("Flags", FLAGS(static_flags)),
    TEXT("FieldName"),
};

static const struct field ccw[] = {
    HEX64("GCRootID"),
    HEX64("ObjectID"),
    HEX64("TypeID"),
    HEX64("IUnknown"),
    U32("RefCount"),
    U32("PeggedRefCount"),
    U32("Flags", FLAGS(ccw_flags)),
};

static const struct field rcw[] = {
    HEX64("ObjectID"), HEX64("TypeID"), HEX64("IUnknown"),
    HEX64("VTable"),   U32("RefCount"), U32("Flags", FLAGS(rcw_flags)),
};

static const struct field surviving_range[] = {POINTER("RangeBase"), U64("RangeLength")};

static const struct field moved_range[] = {
    POINTER("OldRangeBase"),
    POINTER("NewRangeBase"),
    U64("RangeLength"),
};

static const struct field types[] = {UNNUMBERED_BATCH_OF(type)};
static const struct field nodes[] = {BATCH_OF(node)};
static const struct field edges[] = {BATCH_OF(edge)};
static const struct field roots[] = {BATCH_OF(root)};
static const struct field weak_table_entries[] = {BATCH_OF(weak_table_entry)};
static const struct field ccws[] = {UNNUMBERED_BATCH_OF(ccw)};
static const struct field rcws[] = {UNNUMBERED_BATCH_OF(rcw)};
static const struct field surviving_ranges[] = {BATCH_OF(surviving_range)};
static const struct field moved_ranges[] = {BATCH_OF(moved_range)};

static const struct field static_roots[] = {
    U32("Count"),
    HEX64("AppDomainID"),
    INSTANCE(),
    STRUCT("Values", static_root, COUNT_AT(0)),
};

static const struct field generation_range[] = {
    U8("Generation"), POINTER("RangeStart"), U64("RangeUsedLength"), U64("RangeReservedLength"),
    INSTANCE(),
};

static const struct field generation_aware[] = {U32("Count"), INSTANCE()};

static const struct event_row events[] = {
    {15, 0, "BulkType", INFO, KEYWORD_TYPE, FIELDS(types)},
    {18, 0, "GCBulkNode", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(nodes)},
    {19, 0, "GCBulkEdge", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(edges)},
    {16, 0, "GCBulkRootEdge", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(roots)},
    {17, 0, "GCBulkRootConditionalWeakTableElementEdge", INFO, KEYWORD_GC_HEAP_DUMP,
     FIELDS(weak_table_entries)},
    {38, 0, "GCBulkRootStaticVar", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(static_roots)},
    {36, 0, "GCBulkRootCCW", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(ccws)},
    {37, 0, "GCBulkRCW", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(rcws)},
    {206, 0, "GenAwareBegin", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(generation_aware)},
    {207, 0, "GenAwareEnd", INFO, KEYWORD_GC_HEAP_DUMP, FIELDS(generation_aware)},
    {21, 0, "GCBulkSurvivingObjectRanges", INFO, KEYWORD_GC_SURVIVAL, FIELDS(surviving_ranges)},
    {22, 0, "GCBulkMovedObjectRanges", INFO, KEYWORD_GC_SURVIVAL, FIELDS(moved_ranges)},
    {23, 0, "GCGenerationRange", INFO, KEYWORD_GC_SURVIVAL, FIELDS(generation_range)},
};

const struct event_table clr_heap_walk_events = TABLE(CLR_RUNTIME, events);
