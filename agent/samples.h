/*
 * Sends samples, under the full names of their types.
 *
 * The runtime calls a nested type by its last part alone, such as `<>c` or `Entry`, and does not
 * let the thread that it tells ask for more. So the first samples of such a type wait for another.
 */
#pragma once

#include "tracked_objects.h"
#include "type_names.h"

/* The payload of a GCAllocationTick or an AllocationSampled. */
struct sample_layout {
    uint32_t kind;
    uintptr_t class; /* these two are 0 unless it is laid out exactly as expected */
    uintptr_t object;
    uint32_t name_start;
    uint32_t name_end;
};

struct sample_layout sample_read(const struct outgoing *sample);

enum {
    WAITING_WORDS = 1 << 16
};

/* Set what stands before `waiting`, and leave the rest zero. */
struct samples {
    struct outbox *outbox;
    struct tracked_objects *tracked;
    struct type_names *names;
    int wake_fd;             /* is signalled when samples_serve() has work */
    pthread_mutex_t serving; /* never taken by an allocating thread */
    pthread_mutex_t lock;    /* for the room that is being filled */

    unsigned waiting;
    struct waiting_room {
        size_t used;
        uint64_t words[WAITING_WORDS];
    } rooms[2];
};

/* For a sample whose name is as it should be. `slot` is that of its tracked object, or NO_SLOT. */
void samples_send(struct samples *samples, const struct outgoing *sample, uint32_t slot);

/* For one of the runtime's. */
void samples_pass_on(struct samples *samples, const struct outgoing *sample, uint32_t slot);

/* Names and sends those that wait. Call it before any module is unloaded, too. */
void samples_serve(struct samples *samples);
