/* The course of a garbage collection: suspension, marking, the result, and finalizers. */
#include "clr/events/table.h"

static const struct enumerator reasons[] = {
    {0, "AllocSmall"},         {1, "Induced"},
    {2, "LowMemory"},          {3, "Empty"},
    {4, "AllocLarge"},         {5, "OutOfSpaceSOH"},
    {6, "OutOfSpaceLOH"},      {7, "InducedNotForced"},
    {8, "Internal"},           {9, "InducedLowMemory"},
    {10, "InducedCompacting"}, {11, "LowMemoryHost"},
    {12, "PMFullGC"},          {13, "LowMemoryHostBlocking"},
    {14, "BgcTuningSOH"},      {15, "BgcTuningLOH"},
    {16, "BgcStepping"},       {17, "InducedAggressive"},
};

static const struct enumerator collection_types[] = {
    {0, "NonConcurrentGC"},
    {1, "BackgroundGC"},
    {2, "ForegroundGC"},
};

static const struct enumerator suspension_reasons[] = {
    {0, "SuspendOther"},
    {1, "SuspendForGC"},
    {2, "SuspendForAppDomainShutdown"},
    {3, "SuspendForCodePitching"},
    {4, "SuspendForShutdown"},
    {5, "SuspendForDebugger"},
    {6, "SuspendForGCPrep"},
    {7, "SuspendForDebuggerSweep"},
};

static const struct enumerator segment_types[] = {
    {0, "SmallObjectHeap"},
    {1, "LargeObjectHeap"},
    {2, "ReadOnlyHeap"},
    {3, "PinnedObjectHeap"},
};

static const struct enumerator mark_roots[] = {
    {0, "MarkStack"},    {1, "MarkFQ"},       {2, "MarkHandles"},          {3, "MarkOlder"},
    {4, "MarkSizedRef"}, {5, "MarkOverflow"}, {6, "MarkDependentHandles"}, {7, "MarkNewFQ"},
    {8, "MarkSteal"},    {9, "MarkBGCRoots"},
};

static const struct enumerator pause_modes[] = {
    {0, "Batch"}, {1, "Interactive"}, {2, "LowLatency"}, {3, "SustainedLowLatency"}, {4, "NoGC"},
};

static const struct enumerator mechanisms[] = {
    {0, "None"},       {0x1, "Concurrent"},   {0x2, "Compaction"}, {0x4, "Promotion"},
    {0x8, "Demotion"}, {0x10, "CardBundles"}, {0x20, "Elevation"},
};

static const struct field instance[] = {INSTANCE(SINCE(1))};

static const struct field triggered[] = {U32("Reason", NAMED(reasons)), INSTANCE()};

static const struct field suspend_v0[] = {U16("Reason", NAMED(suspension_reasons))};

static const struct field suspend[] = {
    U32("Reason", NAMED(suspension_reasons)),
    U32("Count"),
    INSTANCE(),
};

static const struct field start_v0[] = {U32("Count"), U32("Reason", NAMED(reasons))};

static const struct field start[] = {
    U32("Count"),
    U32("Depth"),
    U32("Reason", NAMED(reasons)),
    U32("Type", NAMED(collection_types)),
    INSTANCE(),
    U64("ClientSequenceNumber", SINCE(2)),
};

static const struct field end_v0[] = {U32("Count"), U16("Depth")};

static const struct field end[] = {U32("Count"), U32("Depth"), INSTANCE()};

static const struct field mark[] = {U32("HeapNum"), INSTANCE()};

static const struct field mark_with_type[] = {
    U32("HeapNum"),
    INSTANCE(),
    U32("Type", NAMED(mark_roots)),
    U64("Bytes"),
};

static const struct field pin[] = {
    POINTER("HandleID"), POINTER("ObjectID"), U64("ObjectSize"), TEXT("TypeName"), INSTANCE(),
};

/* Generation 3 is the large object heap, and 4 the pinned one. */
static const struct field heap_stats[] = {
    U64("GenerationSize0"),
    U64("TotalPromotedSize0"),
    U64("GenerationSize1"),
    U64("TotalPromotedSize1"),
    U64("GenerationSize2"),
    U64("TotalPromotedSize2"),
    U64("GenerationSize3"),
    U64("TotalPromotedSize3"),
    U64("FinalizationPromotedSize"),
    U64("FinalizationPromotedCount"),
    U32("PinnedObjectCount"),
    U32("SinkBlockCount"),
    U32("GCHandleCount"),
    INSTANCE(SINCE(1)),
    U64("GenerationSize4", SINCE(2)),
    U64("TotalPromotedSize4"),
};

/* In microseconds. Which phases there are depends on the kind of collection. */
static const struct field phase[] = {U32("Time")};

static const struct field global_history[] = {
    U64("FinalYoungestDesired"),
    I32("NumHeaps"),
    U32("CondemnedGeneration"),
    U32("Gen0ReductionCount"),
    U32("Reason", NAMED(reasons)),
    U32("GlobalMechanisms", FLAGS(mechanisms)),
    INSTANCE(SINCE(1)),
    U32("PauseMode", NAMED(pause_modes), SINCE(2)),
    U32("MemoryPressure"),
    U32("CondemnReasons0", SINCE(3)),
    U32("CondemnReasons1"),
    U32("Count", SINCE(4)),
    STRUCT("Values", phase, COUNT_AT(11)),
};

static const struct field create_segment[] = {
    HEX64("Address"),
    U64("Size"),
    U32("Type", NAMED(segment_types)),
    INSTANCE(SINCE(1)),
};

static const struct field free_segment[] = {HEX64("Address"), INSTANCE(SINCE(1))};

static const struct field finalize[] = {POINTER("TypeID"), POINTER("ObjectID"), INSTANCE()};

static const struct field finalizers_end[] = {U32("Count"), INSTANCE(SINCE(1))};

static const struct event_row events[] = {
    {35, 0, "GCTriggered", INFO, KEYWORD_GC, FIELDS(triggered)},
    {9, 0, "GCSuspendEEBegin", INFO, KEYWORD_GC, FIELDS(suspend_v0)},
    {9, 1, "GCSuspendEEBegin", INFO, KEYWORD_GC, FIELDS(suspend)},
    {8, 1, "GCSuspendEEEnd", INFO, KEYWORD_GC, FIELDS(instance)},
    {1, 0, "GCStart", INFO, KEYWORD_GC, FIELDS(start_v0), OPCODE_START},
    {1, 2, "GCStart", INFO, KEYWORD_GC, FIELDS(start), OPCODE_START},
    {25, 0, "GCMarkStackRoots", INFO, KEYWORD_GC, FIELDS(mark)},
    {26, 0, "GCMarkFinalizeQueueRoots", INFO, KEYWORD_GC, FIELDS(mark)},
    {27, 0, "GCMarkHandles", INFO, KEYWORD_GC, FIELDS(mark)},
    {28, 0, "GCMarkOlderGenerationRoots", INFO, KEYWORD_GC, FIELDS(mark)},
    {202, 0, "GCMarkWithType", INFO, KEYWORD_GC, FIELDS(mark_with_type)},
    {33, 0, "PinObjectAtGCTime", VERBOSE, KEYWORD_GC, FIELDS(pin)},
    {205, 4, "GCGlobalHeapHistory", INFO, KEYWORD_GC, FIELDS(global_history)},
    {2, 0, "GCEnd", INFO, KEYWORD_GC, FIELDS(end_v0), OPCODE_STOP},
    {2, 1, "GCEnd", INFO, KEYWORD_GC, FIELDS(end), OPCODE_STOP},
    {4, 2, "GCHeapStats", INFO, KEYWORD_GC, FIELDS(heap_stats)},
    {7, 1, "GCRestartEEBegin", INFO, KEYWORD_GC, FIELDS(instance)},
    {3, 1, "GCRestartEEEnd", INFO, KEYWORD_GC, FIELDS(instance)},
    {14, 1, "GCFinalizersBegin", INFO, KEYWORD_GC, FIELDS(instance)},
    {29, 0, "FinalizeObject", VERBOSE, KEYWORD_GC, FIELDS(finalize)},
    {13, 1, "GCFinalizersEnd", INFO, KEYWORD_GC, FIELDS(finalizers_end)},
    {5, 1, "GCCreateSegment", INFO, KEYWORD_GC, FIELDS(create_segment)},
    {6, 1, "GCFreeSegment", INFO, KEYWORD_GC, FIELDS(free_segment)},
    {11, 1, "GCCreateConcurrentThread", INFO, KEYWORD_GC | KEYWORD_THREADING, FIELDS(instance)},
    {12, 1, "GCTerminateConcurrentThread", INFO, KEYWORD_GC | KEYWORD_THREADING, FIELDS(instance)},
};

const struct event_table clr_gc_events = TABLE(CLR_RUNTIME, events);
