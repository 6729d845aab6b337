/* The events of a live session in time order, decoded as those of a file are. */
#pragma once

#include "capture/etw/scope.h"
#include "capture/etw/session.h"
#include "formats/etl/decoder.h"
#include "formats/etl/merged.h"

/* How soon to ask again after AGAIN. */
#define ETW_POLL_INTERVAL (20 * MILLISECOND)

/* Zero-initialised, it may be deinitialised. */
struct etw_stream {
    struct etw_session *session;
    struct etl_decoder decoder;
    struct etw_losses losses; /* final at the end */

    struct etw_scope scope;
    struct merged_notes installed; /* descriptions */
    struct interner seen_kinds;
    struct etw_record *record;
    size_t records_in_a_row;
    int64_t complete_ticks; /* no earlier record is still expected */
    uint64_t arrivals;
    int64_t heard_at;
    int64_t losses_due_at;
    uint32_t first_pid;
    uint64_t newly_lost;
    struct event loss;
    bool is_stopped;
};

/* Takes over the session, also when it fails. `manifests` may be NULL. */
MUST_USE struct error *etw_stream_init(struct etw_stream *stream, struct etw_session *session,
                                       const struct etw_options *options,
                                       const struct source_options *source,
                                       const struct manifests *manifests);
void etw_stream_deinit(struct etw_stream *stream);

/*
 * As source_next(), or AGAIN. Times count from the session's start. ETW does not say when it lost
 * events, so their loss comes where it was noticed.
 */
MUST_USE struct error *etw_stream_next(struct etw_stream *stream, const struct event **event);

/* It still gives what is on its way. */
MUST_USE struct error *etw_stream_stop(struct etw_stream *stream);
