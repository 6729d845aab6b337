#include "formats/etl/session.h"

#include "base/clock.h"
#include "formats/etl/buffers.h"
#include "formats/etl/record.h"

enum {
    LONGEST_RECORD = UINT16_MAX,
    TIME_ZONE_SIZE = 176,
    MODE_CIRCULAR = 0x2,
};

enum clock_type {
    CLOCK_IS_FILETIME = 2,
    CLOCK_IS_CYCLES = 3
};

bool etl_probe(struct cursor start)
{
    if (!etl_is_buffer_start(start))
        return false;

    const uint8_t *first = start.at + BUFFER_HEADER_SIZE;
    return (first[2] == 1 || first[2] == 2) && load_u16(first + 6) == KERNEL_ID(0, 0);
}

static int64_t utc_of_filetime(uint64_t filetime)
{
    uint64_t ticks = filetime - FILETIME_SECONDS_BEFORE_1970 * FILETIME_PER_SECOND;
    const uint64_t tick = SECOND / FILETIME_PER_SECOND;

    return ticks < LATEST_TIME / tick ? (int64_t)(ticks * tick) : 0;
}

static void read_fields(struct cursor *fields, struct etl_session *session,
                        struct source_info *info)
{
    cursor_take(fields, 12); /* the buffers' size and Windows' version */
    info->processors = cursor_u32(fields);
    info->is_cut = cursor_u64(fields) == 0; /* the end time, which is filled in last */
    cursor_take(fields, 8);
    uint32_t mode = cursor_u32(fields);
    uint32_t buffers_written = cursor_u32(fields);
    cursor_take(fields, 8);
    info->lost_events = cursor_u32(fields);
    uint32_t megahertz = cursor_u32(fields);
    cursor_take(fields, 2U * session->pointer_size + TIME_ZONE_SIZE + sizeof(uint64_t));
    session->frequency = cursor_i64(fields);
    info->start_utc = utc_of_filetime(cursor_u64(fields));
    uint32_t clock = cursor_u32(fields);
    session->lost_buffers = cursor_u32(fields);

    session->buffer_count = mode & MODE_CIRCULAR ? 0 : buffers_written;
    if (clock == CLOCK_IS_FILETIME)
        session->frequency = FILETIME_PER_SECOND;
    else if (clock == CLOCK_IS_CYCLES)
        session->frequency = megahertz * INT64_C(1000000);
}

struct error *etl_read_session(struct input *input, struct etl_session *session,
                               struct source_info *info)
{
    struct etl_record record = {0};
    struct cursor bytes;

    TRY(input_peek(input, BUFFER_HEADER_SIZE + LONGEST_RECORD, &bytes));
    cursor_take(&bytes, BUFFER_HEADER_SIZE);
    if (!etl_next_record(&bytes, &record))
        return error_of_kind(ERROR_TRUNCATED, "it is cut short, inside its header");
    *session = (struct etl_session){record.ticks, .pointer_size = record.descriptor.pointer_size};
    read_fields(&record.payload, session, info);
    if (record.payload.overrun || session->frequency <= 0)
        return error_new("its header is damaged, and gives no clock");
    info->start_clock = etl_time(&(struct etl_session){0, session->frequency}, record.ticks);
    return NULL;
}

int64_t etl_time(const struct etl_session *session, int64_t ticks)
{
    __int128 time = ((__int128)ticks - session->start_ticks) * SECOND / session->frequency;

    return (int64_t)MAX(MIN(time, LATEST_TIME), -LATEST_TIME);
}
