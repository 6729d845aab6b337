/* An ETL file is a row of buffers, each filled by one processor and perhaps compressed. */
#pragma once

#include "base/input.h"
#include "base/limits.h"
#include "model/source.h"

enum {
    BUFFER_HEADER_SIZE = 72
};

/* Zero-initialised, it is empty. */
struct etl_buffer {
    struct buffer records; /* unpacked */
    uint64_t offset;       /* in the file */
    uint32_t cpu;
};

static inline void etl_buffer_deinit(struct etl_buffer *buffer)
{
    buffer_deinit(&buffer->records);
}

static inline struct cursor etl_buffer_records(const struct etl_buffer *buffer)
{
    return cursor_over(buffer->records.data, buffer->records.size);
}

/*
 * Reads the next sound buffer, if one is `found`. What it skips on the way, and a last buffer that
 * is cut short, are noted in `info`. All that it unpacks counts to `growth`.
 */
MUST_USE struct error *etl_next_buffer(struct input *input, struct etl_buffer *buffer,
                                       struct source_info *info, struct growth *growth,
                                       bool *found);

/* Reads again one that was found at this offset. */
MUST_USE struct error *etl_buffer_at(struct input *input, uint64_t offset,
                                     struct etl_buffer *buffer);

/* Whether these bytes begin a buffer that has records. */
bool etl_is_buffer_start(struct cursor start);
