/* The notation that the tables of this folder are written in. Only describe.c reads them. */
#pragma once

#include "clr/providers.h"

/*
 * A row describes an event up to `version`. Later versions mostly add fields at the end, which
 * SINCE marks. One that changed the layout has a row of its own, right after the earlier one.
 */
struct event_row {
    uint16_t id;
    uint8_t version;
    const char *name;
    uint8_t level;
    uint64_t keywords;
    struct layout layout;
    uint8_t opcode;
};

struct event_table {
    const char *provider;
    const struct event_row *rows;
    size_t count;
};

extern const struct event_table clr_gc_events, clr_gc_tuning_events, clr_gc_tuning_rundown,
    clr_gc_private_events, clr_allocation_events, clr_heap_walk_events, clr_loader_events,
    clr_loader_rundown, clr_binder_events, clr_method_events, clr_method_rundown, clr_jit_events,
    clr_jit_rundown, clr_thread_events, clr_thread_rundown, clr_thread_pool_events,
    clr_exception_events, clr_process_events, clr_process_rundown, clr_sample_profiler_events,
    clr_eventpipe_events;

#define INFO LEVEL_INFORMATIONAL
#define VERBOSE LEVEL_VERBOSE

/* clang-format off */
#define TABLE(provider, rows) {provider, rows, ARRAY_SIZE(rows)}
#define FIELDS(fields) {fields, ARRAY_SIZE(fields)}
#define NO_FIELDS {NULL, 0}

/* A field is its type, its name, and any of the options below. */
#define FIELD(field_type, ...) {.type = (field_type), .name = __VA_ARGS__}
/* clang-format on */
#define U8(...) FIELD(FIELD_U8, __VA_ARGS__)
#define U16(...) FIELD(FIELD_U16, __VA_ARGS__)
#define U32(...) FIELD(FIELD_U32, __VA_ARGS__)
#define U64(...) FIELD(FIELD_U64, __VA_ARGS__)
#define I32(...) FIELD(FIELD_I32, __VA_ARGS__)
#define I64(...) FIELD(FIELD_I64, __VA_ARGS__)
#define HEX32(...) FIELD(FIELD_U32, __VA_ARGS__, .is_hex = true)
#define HEX64(...) FIELD(FIELD_U64, __VA_ARGS__, .is_hex = true)
#define POINTER(...) FIELD(FIELD_POINTER, __VA_ARGS__)
#define SIZE(...) FIELD(FIELD_SIZE, __VA_ARGS__)
#define DOUBLE(...) FIELD(FIELD_F64, __VA_ARGS__)
#define BOOL(...) FIELD(FIELD_BOOL32, __VA_ARGS__)
#define GUID(...) FIELD(FIELD_GUID, __VA_ARGS__)
#define BYTES(...) FIELD(FIELD_BYTE, __VA_ARGS__)
#define TEXT(...) FIELD(FIELD_STRING16, __VA_ARGS__)
#define NARROW_TEXT(...) FIELD(FIELD_STRING8, __VA_ARGS__)
#define STRUCT(name, fields, ...) FIELD(FIELD_STRUCT, name, .members = FIELDS(fields), __VA_ARGS__)

/* Which of a process's runtimes is speaking. Nearly every event has it. */
#define INSTANCE(...) U16("ClrInstanceID", __VA_ARGS__)

#define SINCE(version) .since = (version)
#define COUNT_AT(field_index) .repeat = REPEAT_BY_FIELD, .count = (field_index)
#define ALIGNED .is_aligned = true
#define NAMED(items) .enumeration = (&(const struct enumeration){items, ARRAY_SIZE(items), false})
#define FLAGS(items) .enumeration = (&(const struct enumeration){items, ARRAY_SIZE(items), true})
