#include "formats/nettrace/event_header.h"

/* The specification has it the other way round; the runtime and TraceEvent agree on this. */
#define IS_NOT_SORTED (UINT32_C(1) << 31)

struct block_rows block_rows_of(struct cursor block, uint32_t version)
{
    struct block_rows rows = {.bytes = block, .version = version};

    if (version >= 4) {
        uint16_t header_size = cursor_u16(&rows.bytes);
        rows.is_compressed = cursor_u16(&rows.bytes) & EVENT_BLOCK_IS_COMPRESSED;
        cursor_take(&rows.bytes, header_size - UINT64_C(4));
    }
    return rows;
}

static void read_activities(struct cursor *row, struct event_header *header)
{
    cursor_copy(row, &header->activity, sizeof(struct guid));
    cursor_copy(row, &header->related_activity, sizeof(struct guid));
}

static void read_netperf_header(struct cursor *row, struct event_header *header)
{
    header->type = cursor_u32(row);
    header->thread = cursor_u32(row);
    header->timestamp = cursor_u64(row);
    read_activities(row, header);
    /* It is written in time order, and does not tell of loss: one sequence runs through it all. */
    header->sequence++;
    header->is_sorted = true;
}

static void read_nettrace_header(struct cursor *row, uint32_t version, struct event_header *header)
{
    uint32_t type = cursor_u32(row);

    header->type = type & ~IS_NOT_SORTED;
    header->is_sorted = !(type & IS_NOT_SORTED);
    header->sequence = cursor_u32(row);
    header->thread = cursor_u64(row);
    header->capturing_thread = cursor_u64(row);
    header->cpu = cursor_u32(row);
    header->stack = cursor_u32(row);
    header->timestamp = cursor_u64(row);
    if (version >= 6)
        header->labels = cursor_u32(row);
    else
        read_activities(row, header);
}

static const uint8_t *next_plain(struct block_rows *rows)
{
    struct cursor row = cursor_slice(&rows->bytes, cursor_u32(&rows->bytes));

    rows->new_parts = ALL_HEADER_PARTS;
    if (rows->version < 4)
        read_netperf_header(&row, &rows->header);
    else
        read_nettrace_header(&row, rows->version, &rows->header);
    rows->header.size = cursor_u32(&row);
    const uint8_t *payload = cursor_take(&row, rows->header.size);
    if (rows->version < 4)
        rows->stack = cursor_slice(&row, cursor_u32(&row));
    if (row.overrun) {
        cursor_fail(&rows->bytes);
        return NULL;
    }
    size_t padding = rows->version < 6 ? -cursor_offset(&rows->bytes) % 4 : 0;
    cursor_take(&rows->bytes, MIN(padding, cursor_left(&rows->bytes)));
    return payload;
}

static const uint8_t *next_compressed(struct block_rows *rows)
{
    uint8_t padded[MAX_COMPRESSED_HEADER] = {0};

    memcpy(padded, rows->bytes.at, MIN(cursor_left(&rows->bytes), sizeof(padded)));
    if (!cursor_take(&rows->bytes, read_compressed_header(rows, padded)))
        return NULL;
    return cursor_take(&rows->bytes, rows->header.size);
}

const uint8_t *block_rows_next(struct block_rows *rows)
{
    return rows->is_compressed ? next_compressed(rows) : next_plain(rows);
}
