/* The events that the agent makes itself. See docs/internals/file-formats.md. */
#pragma once

#include "metadata.h"
#include "outbox.h"

extern const struct event_type sampling_started, sampling_stopped, object_followed, object_survived,
    object_died, reference_fields, field_named, static_named, native_sampling_started,
    native_allocated, native_freed;

#define PACKED __attribute__((packed))

struct PACKED started_payload {
    uint8_t counts_all;
    uint8_t counts_large;
    uint8_t follows_objects;
};

struct PACKED survived_payload {
    uint32_t slot;
    uint32_t age;
    uint8_t was_examined;
    float scale;
    uint64_t address;
};

enum {
    LONGEST_FUNCTION_NAME = 23
};

struct allocated_payload {
    uint64_t address;
    uint64_t size;
    uint64_t weight;
    char16_t function[LONGEST_FUNCTION_NAME + 1]; /* it ends with the NUL */
};

enum allocation_kind {
    ALLOCATION_SMALL,
    ALLOCATION_LARGE,
};

enum {
    ALLOCATION_TICK = 10,
    ALLOCATION_SAMPLED = 303,
};

extern const struct event_type allocation_tick, allocation_sampled;

/* Objects that were counted, not sampled, are told as a tick for just their bytes. */
struct tick {
    struct PACKED tick_head {
        uint32_t bytes_32;
        uint32_t kind;
        uint16_t instance;
        uint64_t bytes;
        uint64_t class;
    } head;
    struct PACKED tick_tail {
        uint32_t heap;
        uint64_t address;
        uint64_t object_size;
    } tail;
};

enum {
    LARGEST_TICK = sizeof(struct tick) + LONGEST_NAME * sizeof(char16_t)
};

/* Writes the payload for one object, and returns its size. */
uint32_t tick_encode(const struct tick *tick, const struct name *type, void *payload);

/* Makes a payload stand for that many bytes. */
void tick_set_bytes(void *payload, uint64_t bytes);

/* For field_named and static_named. It waits for room. */
void write_name(struct outbox *outbox, const struct event_type *type, uint64_t key,
                const struct name *name);
