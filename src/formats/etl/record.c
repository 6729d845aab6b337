#include "formats/etl/record.h"

#include <ctype.h>

enum {
    MARK_EVENT = 0xc0, /* in the fourth byte */
    MARK_MESSAGE = 0x90,
    RECORD_ALIGNMENT = 8,
    HAS_EXTENSIONS = 0x1, /* among a modern record's flags */
    IS_STRING = 0x4,
};

enum extension {
    EXTENSION_RELATED_ACTIVITY = 1,
    EXTENSION_STACK32 = 5,
    EXTENSION_STACK64 = 6,
    EXTENSION_SCHEMA = 11,
    EXTENSION_TRAITS = 12,
};

enum message_part {
    MESSAGE_SEQUENCE = 0x1,
    MESSAGE_GUID = 0x2,
    MESSAGE_COMPONENT = 0x4,
    MESSAGE_TIME = 0x18,
    MESSAGE_OWNER = 0x20,
    MESSAGE_POINTER32 = 0x40,
};

/* By the third byte. */
static const struct header_form {
    uint8_t size;
    uint8_t kind;
    uint8_t pointer_size;
} forms[] = {
    [0x01] = {32, RECORD_KERNEL, 4},  [0x02] = {32, RECORD_KERNEL, 8},
    [0x03] = {24, RECORD_KERNEL, 4},  [0x04] = {24, RECORD_KERNEL, 8},
    [0x10] = {16, RECORD_KERNEL, 4},  [0x11] = {16, RECORD_KERNEL, 8},
    [0x0a] = {48, RECORD_CLASSIC, 4}, [0x14] = {48, RECORD_CLASSIC, 8},
    [0x0b] = {72, RECORD_CLASSIC, 4}, [0x15] = {72, RECORD_CLASSIC, 8},
    [0x12] = {80, RECORD_MODERN, 4},  [0x13] = {80, RECORD_MODERN, 8},
};

bool guid_parse(const char *text, struct guid *guid)
{
    static const uint8_t places[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    const char *at = text + (*text == '{');
    size_t count = 0;

    for (; count < sizeof(places) && isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1]);
         count++) {
        guid->bytes[places[count]] = (uint8_t)strtoul((char[]){at[0], at[1], 0}, NULL, 16);
        at += 2 + (at[2] == '-');
    }
    return count == sizeof(places) && strcmp(at, *text == '{' ? "}" : "") == 0;
}

bool etl_is_record_start(const uint8_t *bytes)
{
    return bytes[3] == MARK_MESSAGE ||
           (bytes[3] == MARK_EVENT && bytes[2] < ARRAY_SIZE(forms) && forms[bytes[2]].size > 0);
}

static void read_owner_and_time(const uint8_t *header, struct etl_record *record)
{
    record->tid = load_u32(header + 8);
    record->pid = load_u32(header + 12);
    record->ticks = load_i64(header + 16);
}

static void read_kernel(const uint8_t *header, size_t size, struct etl_record *record)
{
    /* The byte after the version counts the processor's counters that precede the payload. */
    cursor_take(&record->payload, sizeof(uint64_t) * ((header[1] & 7) + (header[1] >> 7)));
    record->descriptor.version = header[0];
    record->descriptor.opcode = header[6];
    record->descriptor.id = load_u16(header + 6);
    if (size > 16)
        read_owner_and_time(header, record);
    else
        record->ticks = load_i64(header + 8);
}

static void read_classic(const uint8_t *header, struct etl_record *record)
{
    read_owner_and_time(header, record);
    memcpy(&record->descriptor.provider, header + 24, sizeof(struct guid));
    record->descriptor.id = record->descriptor.opcode = header[4];
    record->descriptor.level = header[5];
    record->descriptor.version = header[6];
}

void etl_record_extend(struct etl_record *record, unsigned type, struct cursor data)
{
    if (type == EXTENSION_RELATED_ACTIVITY) {
        record->related_activity = (const void *)cursor_take(&data, sizeof(struct guid));
    } else if (type == EXTENSION_STACK32 || type == EXTENSION_STACK64) {
        cursor_take(&data, sizeof(uint64_t));
        record->frames = data;
        record->frame_size = type == EXTENSION_STACK32 ? 4 : 8;
    } else if (type == EXTENSION_SCHEMA) {
        record->schema = data;
    } else if (type == EXTENSION_TRAITS) {
        record->traits = data;
    }
}

/* Returns whether another follows. */
static bool read_extension(struct etl_record *record)
{
    struct cursor *bytes = &record->payload;
    uint16_t padded_size = cursor_u16(bytes);
    uint16_t type = cursor_u16(bytes);
    bool is_continued = cursor_u16(bytes) & 1;
    uint16_t size = cursor_u16(bytes);
    struct cursor data = cursor_slice(bytes, size);

    cursor_take(bytes, (uint64_t)padded_size - size - 4 * sizeof(uint16_t));
    etl_record_extend(record, type, data);
    return is_continued;
}

static void read_modern(const uint8_t *header, struct etl_record *record)
{
    static const struct guid none;
    const struct guid *activity = (const void *)(header + 64);
    uint16_t flags = load_u16(header + 4);

    read_owner_and_time(header, record);
    memcpy(&record->descriptor.provider, header + 24, sizeof(struct guid));
    record->descriptor.id = load_u16(header + 40);
    record->descriptor.version = header[42];
    record->descriptor.level = header[44];
    record->descriptor.opcode = header[45];
    record->descriptor.keywords = load_u64(header + 48);
    record->activity = guid_equals(activity, &none) ? NULL : activity;
    if (flags & IS_STRING)
        record->descriptor.kind = RECORD_STRING;
    for (bool has_more = flags & HAS_EXTENSIONS; has_more;)
        has_more = read_extension(record);
}

static void read_message(struct etl_record *record)
{
    struct cursor *bytes = &record->payload;

    cursor_take(bytes, sizeof(uint32_t));
    record->descriptor.kind = RECORD_MESSAGE;
    record->descriptor.id = cursor_u16(bytes);

    uint16_t parts = cursor_u16(bytes);
    record->descriptor.pointer_size = parts & MESSAGE_POINTER32 ? 4 : 8;
    cursor_take(bytes, parts & MESSAGE_SEQUENCE ? sizeof(uint32_t) : 0);
    if (parts & (MESSAGE_GUID | MESSAGE_COMPONENT))
        cursor_copy(bytes, &record->descriptor.provider,
                    parts & MESSAGE_COMPONENT ? sizeof(uint32_t) : sizeof(struct guid));
    if (parts & MESSAGE_TIME)
        record->ticks = cursor_i64(bytes);
    if (parts & MESSAGE_OWNER) {
        record->tid = cursor_u32(bytes);
        record->pid = cursor_u32(bytes);
    }
}

static void read_event(const struct header_form *form, struct etl_record *record)
{
    const uint8_t *header = cursor_take(&record->payload, form->size);

    if (!header)
        return;
    record->descriptor.kind = form->kind;
    record->descriptor.pointer_size = form->pointer_size;
    if (form->kind == RECORD_KERNEL)
        read_kernel(header, form->size, record);
    else if (form->kind == RECORD_CLASSIC)
        read_classic(header, record);
    else
        read_modern(header, record);
}

bool etl_next_record(struct cursor *records, struct etl_record *record)
{
    const uint8_t *start = records->at;
    size_t left = cursor_left(records);

    if (left == 0 || (left >= sizeof(uint32_t) && load_u32(start) == UINT32_MAX))
        return false; /* the rest is filling */
    if (left < RECORD_ALIGNMENT || !etl_is_record_start(start)) {
        cursor_fail(records);
        return false;
    }

    const struct header_form *form = start[3] == MARK_EVENT ? &forms[start[2]] : NULL;
    size_t size = load_u16(start + (form && form->kind == RECORD_KERNEL ? 4 : 0));
    *record = (struct etl_record){.ticks = record->ticks, .pid = NO_OWNER, .tid = NO_OWNER};
    record->payload = cursor_slice(records, size);
    if (form)
        read_event(form, record);
    else
        read_message(record);
    if (record->payload.overrun)
        cursor_fail(records);
    cursor_take(records, MIN(-size % RECORD_ALIGNMENT, cursor_left(records)));
    return !records->overrun;
}
