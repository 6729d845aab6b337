/*
 * Tells which field holds each reference of a heap walk. The walk itself leaves out null fields, so
 * a reference's position says nothing. In the pause, fields only get numbers; names follow after.
 */
#pragma once

#include "outbox.h"

enum {
    FIELD_SLOTS = 1 << 16,
    FIELD_CHUNK_SIZE = 15 << 10,
};

/* Set `runtime` and `outbox`, and leave the rest zero. It is for one thread at a time. */
struct fields {
    struct runtime *runtime;
    struct outbox *outbox;
    uint32_t entry_count;
    uint32_t field_count;

    struct __attribute__((packed)) field_chunk {
        uint32_t index;
        uint16_t size;
        uint8_t bytes[FIELD_CHUNK_SIZE];
    } chunk;

    /* By hash. An entry is a field of a class, or says how the class is laid out. */
    struct field_entry {
        uintptr_t class;
        uint32_t offset;
        uint32_t value;
    } entries[FIELD_SLOTS];
};

/* For each GCBulkNode event, while it is being delivered: only then do its addresses hold. */
void fields_add_objects(struct fields *fields, const struct delivered_event *nodes);

/* After the walk's last. */
void fields_flush(struct fields *fields);

/* When the process runs again. No module may have been unloaded since the walk. */
void fields_name(struct fields *fields);
