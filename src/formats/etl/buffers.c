#include "formats/etl/buffers.h"

#include "formats/etl/record.h"
#include "formats/etl/xpress.h"

enum {
    LARGEST_BUFFER = 16 << 20, /* that Windows allows */
    HAS_WIDE_CPU = 0x20,       /* among the flags */
    IS_COMPRESSED = 0x40,
    LAST_CODE = 15, /* above any state or type of buffer */
    TELLING_SIZE = BUFFER_HEADER_SIZE + 8,
};

struct header {
    uint32_t stored_size; /* these two count the header */
    uint32_t used_size;
    uint32_t cpu;
    bool is_compressed;
    size_t found_size; /* how much of `stored_size` the file has */
};

enum condition {
    SOUND,
    DAMAGED,
    CUT
};

static bool read_header(const uint8_t *bytes, struct header *header)
{
    uint16_t flags = load_u16(bytes + 52);

    *header = (struct header){load_u32(bytes), load_u32(bytes + 48),
                              flags & HAS_WIDE_CPU ? load_u16(bytes + 40) : bytes[40],
                              flags & IS_COMPRESSED};
    return header->stored_size >= BUFFER_HEADER_SIZE && header->stored_size <= LARGEST_BUFFER &&
           header->used_size >= BUFFER_HEADER_SIZE &&
           header->used_size <= (header->is_compressed ? LARGEST_BUFFER : header->stored_size);
}

/* Compressed data begins with four bytes of flags, and has nothing yet to repeat. */
bool etl_is_buffer_start(struct cursor start)
{
    struct header header;

    return cursor_left(&start) >= TELLING_SIZE && read_header(start.at, &header) &&
           load_u32(start.at + 44) <= LAST_CODE && load_u16(start.at + 54) <= LAST_CODE &&
           load_u32(start.at + 4) <= LARGEST_BUFFER && header.used_size > TELLING_SIZE &&
           etl_is_record_start(start.at + BUFFER_HEADER_SIZE + (header.is_compressed ? 4 : 0));
}

static struct error *unpack(const struct header *header, struct cursor stored, struct buffer *out)
{
    size_t size = header->used_size - BUFFER_HEADER_SIZE;

    buffer_clear(out);
    if (!header->is_compressed)
        buffer_append(out, stored.at, MIN(size, cursor_left(&stored)));
    else if (buffer_reserve(out, size))
        out->size = xpress_decompress(stored, (uint8_t *)out->data, size);
    return buffer_check(out);
}

static bool has_whole_records(const struct etl_buffer *buffer)
{
    struct cursor records = etl_buffer_records(buffer);
    struct etl_record record = {0};

    while (etl_next_record(&records, &record))
        continue;
    return !records.overrun;
}

/* Unpacks as much as there is of the buffer that comes next, and consumes nothing. */
static struct error *load(struct input *input, struct etl_buffer *buffer, struct header *header,
                          enum condition *condition)
{
    struct cursor bytes;

    buffer_clear(&buffer->records);
    buffer->offset = input->offset;
    header->found_size = 0;
    TRY(input_peek(input, BUFFER_HEADER_SIZE, &bytes));
    *condition = cursor_left(&bytes) < BUFFER_HEADER_SIZE ? CUT : DAMAGED;
    if (*condition == CUT || !read_header(bytes.at, header))
        return NULL;

    buffer->cpu = header->cpu;
    TRY(input_peek(input, header->stored_size, &bytes));
    bytes = cursor_slice(&bytes, MIN(cursor_left(&bytes), header->stored_size));
    header->found_size = cursor_left(&bytes);
    if (header->found_size < header->stored_size)
        *condition = CUT;
    cursor_take(&bytes, BUFFER_HEADER_SIZE);
    TRY(unpack(header, bytes, &buffer->records));
    if (*condition != CUT && buffer->records.size == header->used_size - BUFFER_HEADER_SIZE)
        *condition = SOUND;
    return NULL;
}

/* Steps to where another buffer seems to begin. Room that was never written `is_blank`. */
static struct error *skip_damage(struct input *input, bool *is_blank, bool *is_at_end)
{
    struct cursor bytes;

    *is_blank = true;
    do {
        TRY(input_peek(input, 1, &bytes));
        *is_at_end = cursor_left(&bytes) == 0;
        if (*is_at_end)
            return NULL;
        *is_blank &= *bytes.at == 0;
        input_consume(input, 1);
        TRY(input_peek(input, TELLING_SIZE, &bytes));
    } while (!etl_is_buffer_start(bytes));
    return NULL;
}

struct error *etl_next_buffer(struct input *input, struct etl_buffer *buffer,
                              struct source_info *info, struct growth *growth, bool *found)
{
    enum condition condition;
    struct header header;
    bool is_blank;

    for (bool is_at_end = false; !is_at_end;) {
        TRY(load(input, buffer, &header, &condition));
        /* Damaged buffers count too, since they may overlap. */
        growth->stored = input->archive_size ?: input->offset + header.found_size;
        TRY(growth_add(growth, MAX(header.found_size, buffer->records.size)));
        *found = condition == SOUND && has_whole_records(buffer);
        if (*found) {
            input_consume(input, header.stored_size);
            return NULL;
        }
        TRY(skip_damage(input, &is_blank, &is_at_end));
        if (is_at_end && condition == CUT) {
            info->is_cut |= !is_blank;
            *found = buffer->records.size > 0;
        } else {
            info->damaged_parts += !is_at_end || !is_blank;
        }
    }
    return NULL;
}

struct error *etl_buffer_at(struct input *input, uint64_t offset, struct etl_buffer *buffer)
{
    enum condition condition;
    struct header header;

    TRY(input_seek(input, offset));
    return load(input, buffer, &header, &condition);
}
