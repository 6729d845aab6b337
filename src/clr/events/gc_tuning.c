/* What the collector tells about its own settings and decisions. */
#include "clr/events/table.h"

/* A heap reports at most one mechanism of each kind, as a bit beside the highest one. */
#define MECHANISM(index) (0x80000000U | 1U << (index))

static const struct enumerator compact_reasons[] = {
    {0, "not_specified"},
    {MECHANISM(0), "compact_low_ephemeral"},
    {MECHANISM(1), "compact_high_frag"},
    {MECHANISM(2), "compact_no_gaps"},
    {MECHANISM(3), "compact_loh_forced"},
    {MECHANISM(4), "compact_last_gc"},
    {MECHANISM(5), "compact_induced_compacting"},
    {MECHANISM(6), "compact_fragmented_gen0"},
    {MECHANISM(7), "compact_high_mem_load"},
    {MECHANISM(8), "compact_high_mem_frag"},
    {MECHANISM(9), "compact_vhigh_mem_frag"},
    {MECHANISM(10), "compact_no_gc_mode"},
    {MECHANISM(11), "compact_aggressive_compacting"},
};

static const struct enumerator expansions[] = {
    {0, "not_specified"},
    {MECHANISM(0), "expand_reuse_normal"},
    {MECHANISM(1), "expand_reuse_bestfit"},
    {MECHANISM(2), "expand_new_seg_ep"},
    {MECHANISM(3), "expand_new_seg"},
    {MECHANISM(4), "expand_no_memory"},
    {MECHANISM(5), "expand_next_full_gc"},
};

static const struct enumerator join_times[] = {{0, "Start"}, {1, "End"}};

static const struct enumerator join_types[] = {
    {0, "LastJoin"},
    {1, "Join"},
    {2, "Restart"},
    {3, "FirstJoin"},
};

static const struct enumerator bucket_kinds[] = {
    {0, "LargestFreeListItems"},
    {1, "PlugsInCondemned"},
};

static const struct enumerator setting_flags[] = {
    {0, "None"},
    {0x1, "GCSettingsConcurrent"},
    {0x2, "GCSettingsLargePages"},
    {0x4, "GCSettingsFrozenSegs"},
    {0x8, "GCSettingsHardLimitConfig"},
    {0x10, "GCSettingsNoAffinitize"},
};

static const struct field generation[] = {
    SIZE("SizeBefore"),
    SIZE("FreeListBefore"),
    SIZE("FreeObjBefore"),
    SIZE("SizeAfter"),
    SIZE("FreeListAfter"),
    SIZE("FreeObjAfter"),
    SIZE("In"),
    SIZE("PinnedSurv"),
    SIZE("NonePinnedSurv"),
    SIZE("NewAllocation"),
};

/* Earlier versions belong to the private provider, and have other layouts. */
static const struct field heap_history[] = {
    INSTANCE(SINCE(3)),
    SIZE("FreeListAllocated"),
    SIZE("FreeListRejected"),
    SIZE("EndOfSegAllocated"),
    SIZE("CondemnedAllocated"),
    SIZE("PinnedAllocated"),
    SIZE("PinnedAllocatedAdvance"),
    U32("RunningFreeListEfficiency"),
    U32("CondemnReasons0"),
    U32("CondemnReasons1"),
    U32("CompactMechanisms", NAMED(compact_reasons)),
    U32("ExpandMechanisms", NAMED(expansions)),
    U32("HeapIndex"),
    SIZE("ExtraGen0Commit"),
    U32("Count"),
    STRUCT("Values", generation, COUNT_AT(14)),
};

static const struct field join[] = {
    I32("Heap"),
    U32("JoinTime", NAMED(join_times)),
    U32("JoinType", NAMED(join_types)),
    INSTANCE(SINCE(1)),
    I32("JoinID", SINCE(2)),
};

/* The collector sends its own struct, with the padding that the compiler gave it. */
static const struct field compacted_heap[] = {
    U32("TimePlan"),  U32("TimeCompact"), U32("TimeRelocate"), SIZE("TotalRefs", ALIGNED),
    SIZE("ZeroRefs"),
};

static const struct field large_heap_compaction[] = {
    INSTANCE(),
    U16("Count"),
    STRUCT("Values", compacted_heap, COUNT_AT(1)),
};

static const struct field bucket[] = {U32("Index"), U32("Count"), SIZE("Size")};

static const struct field fit_buckets[] = {
    INSTANCE(),   U16("BucketKind", NAMED(bucket_kinds)), U64("TotalSize"),
    U16("Count"), STRUCT("Values", bucket, COUNT_AT(3)),
};

/* A collector that is newer than its runtime sends events by name, in layouts of its own. */
static const struct field dynamic[] = {
    TEXT("Name"),
    U32("DataSize"),
    BYTES("Data", COUNT_AT(1)),
    INSTANCE(),
};

static const struct field settings[] = {
    U64("HardLimit"),
    U64("LOHThreshold"),
    U64("PhysicalMemoryConfig"),
    U64("Gen0MinBudgetConfig"),
    U64("Gen0MaxBudgetConfig"),
    U32("HighMemPercentConfig"),
    U32("BitSettings", FLAGS(setting_flags)),
    INSTANCE(),
};

#define ANY_GC_KEYWORD                                                                             \
    (KEYWORD_GC | KEYWORD_GC_HANDLE | KEYWORD_GC_HEAP_DUMP | KEYWORD_GC_SAMPLED_HIGH |             \
     KEYWORD_GC_SURVIVAL | KEYWORD_GC_HEAP_COLLECT | KEYWORD_GC_TYPE_NAMES |                       \
     KEYWORD_GC_SAMPLED_LOW)

static const struct event_row events[] = {
    {204, 3, "GCPerHeapHistory", INFO, KEYWORD_GC, FIELDS(heap_history)},
    {203, 2, "GCJoin", VERBOSE, KEYWORD_GC, FIELDS(join)},
    {208, 0, "GCLOHCompact", INFO, KEYWORD_GC, FIELDS(large_heap_compaction)},
    {209, 0, "GCFitBucketInfo", VERBOSE, KEYWORD_GC, FIELDS(fit_buckets)},
    {39, 0, "GCDynamicEvent", INFO, ANY_GC_KEYWORD, FIELDS(dynamic)},
};

static const struct event_row rundown[] = {
    {10, 0, "GCSettingsRundown", INFO, KEYWORD_GC, FIELDS(settings)},
};

static const struct field pinned_plug[] = {POINTER("PlugStart"), POINTER("PlugEnd"),
                                           POINTER("GapBeforeSize"), INSTANCE()};

/* TraceEvent lists it among the public ones, so users of dotnet-trace know its name. */
static const struct event_row private_events[] = {
    {199, 0, "PinPlugAtGCTime", VERBOSE, KEYWORD_GC, FIELDS(pinned_plug)},
};

const struct event_table clr_gc_private_events = TABLE(CLR_PRIVATE, private_events);
const struct event_table clr_gc_tuning_events = TABLE(CLR_RUNTIME, events);
const struct event_table clr_gc_tuning_rundown = TABLE(CLR_RUNDOWN, rundown);
