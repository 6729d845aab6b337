/* One file of packets, read event by event. What is damaged is counted and stepped over. */
#pragma once

#include "formats/ctf/decoder.h"
#include "formats/folder.h"
#include "model/source.h"

/* What the streams of a folder share. */
struct ctf_shared {
    struct source_info *info;
    /* LTTng may spread a stream over several files, through which its counters go on. */
    VEC(struct ctf_counters) counters;
    struct map counter_numbers;
};

struct ctf_counters {
    uint64_t packets; /* the sequence number that should come next */
    uint64_t discarded;
    uint64_t damaged_parts; /* of the folder, when the stream last ended a packet */
};

/* Set the first four members, and leave the rest zero. */
struct ctf_stream {
    const struct folder *folder;
    const struct folder_file *file;
    const struct ctf_metadata *metadata;
    struct ctf_shared *shared;

    /* What it stands at: an event, whose header has been read, or else a loss, or else its end. */
    const struct ctf_class *event;
    uint64_t lost;
    int64_t time;       /* in nanoseconds since 1970 */
    int64_t first_time; /* of its first packet */
    bool has_had_packet;

    const struct ctf_class *class;
    struct ctf_decoder decoder;
    struct buffer packet;
    bool is_in_packet;
    bool is_packet_cut;
    uint64_t latest_clock;  /* that an event of this packet can have */
    uint64_t event_start;   /* in bits */
    uint64_t next_offset;   /* of a packet */
    uint64_t search_offset; /* from where to look for one, should none be there */
    struct ctf_clock clock;
    int64_t clock_zero;
};

void ctf_stream_deinit(struct ctf_stream *stream);

/* Moves to the next event or loss. The event that it stood at must have been read. */
MUST_USE struct error *ctf_stream_advance(struct ctf_stream *stream);

static inline bool ctf_stream_has_ended(const struct ctf_stream *stream)
{
    return !stream->event && stream->lost == 0;
}

/*
 * Reads the rest of the event that it stands at, and says whether that was whole. The payload is
 * written to `scratch`. For one that is verbatim that may be NULL, and it then lies in the packet.
 */
bool ctf_stream_read_event(struct ctf_stream *stream, struct buffer *scratch, struct event *event);
