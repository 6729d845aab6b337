/* The first record of a file, which describes the session and its clock. */
#pragma once

#include "base/input.h"
#include "model/source.h"

struct etl_session {
    int64_t start_ticks;
    int64_t frequency;
    uint32_t buffer_count; /* that the file should have; 0 if unknown */
    uint32_t lost_buffers;
    uint8_t pointer_size; /* the kernel's */
};

/* Whether a file that starts with these bytes is an ETL file. */
bool etl_probe(struct cursor start);

/* Consumes nothing. */
MUST_USE struct error *etl_read_session(struct input *input, struct etl_session *session,
                                        struct source_info *info);

/* In nanoseconds since the session's start. */
int64_t etl_time(const struct etl_session *session, int64_t ticks);
