/* The format is DWARF's call frame information, with the Linux Standard Base's changes. */
#include "call_frames.h"

#include "machine.h"
#include "segments.h"

enum encoding {
    ENCODING_POINTER = 0x00,
    ENCODING_U32 = 0x03,
    ENCODING_U64 = 0x04,
    ENCODING_I32 = 0x0b,
    ENCODING_I64 = 0x0c,
    ENCODING_FORMAT = 0x0f,
    ENCODING_FROM_INDEX = 0x30,
};

enum operation {
    NOTHING = 0x00,
    ADVANCE_8 = 0x02,
    ADVANCE_16 = 0x03,
    ADVANCE_32 = 0x04,
    SAVED_AT_LONG = 0x05,
    RESTORE_LONG = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEFINE_BASE = 0x0c,
    DEFINE_BASE_REGISTER = 0x0d,
    DEFINE_BASE_OFFSET = 0x0e,
    SAVED_AT_SIGNED = 0x11,
    ARGUMENTS_SIZE = 0x2e,

    /* These three hold their first operand. */
    ADVANCE = 0x40,
    SAVED_AT = 0x80,
    RESTORE = 0xc0,
    OPERAND_BITS = 0x3f,
};

enum {
    MOST_REMEMBERED = 4
};

/* The .eh_frame_hdr section, in the one form that linkers write: this, and then the entries. */
struct index_header {
    uint8_t version;
    uint8_t section_encoding, count_encoding, entry_encoding;
    int32_t section;
    uint32_t count;
};

/* Both count from the start of the index. */
struct index_entry {
    int32_t code;
    int32_t description;
};

struct state {
    uint64_t base_register;
    int64_t base_offset;
    int64_t fp_offset; /* these two are 0 unless it is saved */
    int64_t ip_offset;
};

struct interpreter {
    uint64_t code_unit;
    int64_t data_unit;
    uint64_t dwarf_ip;
    uint8_t address_encoding;
    uint64_t distance; /* from the code described so far to the call */
    bool has_passed_call;
    struct state state;
    struct state initial;
    struct state remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

struct search {
    uintptr_t address;
    struct frame_rule rule;
};

static const struct frame_rule unknown = {.base = BASE_UNKNOWN};

static int64_t read_signed(struct cursor *cursor)
{
    size_t before = cursor_left(cursor);
    uint64_t value = cursor_varuint(cursor);
    size_t bits = 7 * (before - cursor_left(cursor));

    if (bits > 0 && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case ENCODING_U32:
    case ENCODING_I32:
        return cursor_u32(cursor);
    case ENCODING_POINTER:
    case ENCODING_U64:
    case ENCODING_I64:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

/* The loader never looks at these sections, so they may say anything. */
static struct cursor open_record(const struct dl_phdr_info *library, uintptr_t address)
{
    struct cursor memory = memory_from(library, address);

    return cursor_slice(&memory, cursor_u32(&memory));
}

static void set_saved(struct interpreter *interpreter, uint64_t number, int64_t units)
{
    int64_t offset;

    if (__builtin_mul_overflow(units, interpreter->data_unit, &offset))
        offset = INT64_MIN;
    if (number == dwarf_fp)
        interpreter->state.fp_offset = offset;
    else if (number == interpreter->dwarf_ip)
        interpreter->state.ip_offset = offset;
}

static void restore(struct interpreter *interpreter, uint64_t number)
{
    if (number == dwarf_fp)
        interpreter->state.fp_offset = interpreter->initial.fp_offset;
    else if (number == interpreter->dwarf_ip)
        interpreter->state.ip_offset = interpreter->initial.ip_offset;
}

static void advance(struct interpreter *interpreter, uint32_t units)
{
    uint64_t bytes;

    interpreter->has_passed_call =
        __builtin_mul_overflow(units, interpreter->code_unit, &bytes) ||
        __builtin_sub_overflow(interpreter->distance, bytes, &interpreter->distance);
}

/* False for an operation that compilers do not use for ordinary functions. */
static bool perform(struct interpreter *interpreter, struct cursor *program)
{
    struct state *state = &interpreter->state;
    uint8_t byte = cursor_u8(program);
    uint64_t operand = byte & OPERAND_BITS;

    switch (byte > OPERAND_BITS ? byte - operand : byte) {
    case NOTHING:
        return true;
    case ADVANCE:
        advance(interpreter, (uint32_t)operand);
        return true;
    case ADVANCE_8:
        advance(interpreter, cursor_u8(program));
        return true;
    case ADVANCE_16:
        advance(interpreter, cursor_u16(program));
        return true;
    case ADVANCE_32:
        advance(interpreter, cursor_u32(program));
        return true;
    case SAVED_AT:
        set_saved(interpreter, operand, (int64_t)cursor_varuint(program));
        return true;
    case SAVED_AT_LONG:
    case SAVED_AT_SIGNED:
        operand = cursor_varuint(program);
        set_saved(interpreter, operand,
                  byte == SAVED_AT_LONG ? (int64_t)cursor_varuint(program) : read_signed(program));
        return true;
    case RESTORE:
    case RESTORE_LONG:
        restore(interpreter, byte == RESTORE_LONG ? cursor_varuint(program) : operand);
        return true;
    case UNDEFINED:
    case SAME_VALUE:
        set_saved(interpreter, cursor_varuint(program), 0);
        return true;
    case REMEMBER_STATE:
        if (interpreter->remembered_count == MOST_REMEMBERED)
            return false;
        interpreter->remembered[interpreter->remembered_count++] = *state;
        return true;
    case RESTORE_STATE:
        if (interpreter->remembered_count == 0)
            return false;
        *state = interpreter->remembered[--interpreter->remembered_count];
        return true;
    case DEFINE_BASE:
    case DEFINE_BASE_REGISTER:
    case DEFINE_BASE_OFFSET:
        if (byte != DEFINE_BASE_OFFSET)
            state->base_register = cursor_varuint(program);
        if (byte != DEFINE_BASE_REGISTER)
            state->base_offset = (int64_t)cursor_varuint(program);
        return true;
    case ARGUMENTS_SIZE:
        cursor_varuint(program);
        return true;
    default:
        return false;
    }
}

static bool run(struct interpreter *interpreter, struct cursor *program)
{
    while (cursor_left(program) > 0 && !interpreter->has_passed_call) {
        if (!perform(interpreter, program))
            return false;
    }
    return !program->overrun;
}

/* The part that many functions share. Each letter of its augmentation announces some data. */
static bool read_common_part(struct interpreter *interpreter, struct cursor common)
{
    cursor_take(&common, 4 + 1); /* its mark and its version */
    struct cursor letters = common;
    while (cursor_u8(&common))
        continue;
    interpreter->code_unit = cursor_varuint(&common);
    interpreter->data_unit = read_signed(&common);
    interpreter->dwarf_ip = cursor_u8(&common);
    if (cursor_u8(&letters) != 'z')
        return false;

    struct cursor data = cursor_slice(&common, cursor_varuint(&common));
    for (uint8_t letter; (letter = cursor_u8(&letters));) {
        uint8_t encoding = cursor_u8(&data);
        if (letter == 'R')
            interpreter->address_encoding = encoding;
        else if (letter == 'P')
            read_encoded(&data, encoding);
        else if (letter != 'L')
            return false;
    }
    return !data.overrun && run(interpreter, &common);
}

static struct frame_rule rule_of(const struct state *state)
{
    const int64_t word = sizeof(uintptr_t);

    if ((state->base_register != dwarf_sp && state->base_register != dwarf_fp) ||
        state->base_offset < 0 || state->base_offset > INT32_MAX || state->fp_offset > 0 ||
        state->fp_offset < -UINT16_MAX || state->ip_offset > -word ||
        state->ip_offset <= -(word << SAVED_IP_BITS) || state->ip_offset % word != 0)
        return unknown;
    return (struct frame_rule){
        .caller_sp = (int32_t)state->base_offset,
        .saved_fp = (uint16_t)-state->fp_offset,
        .saved_ip = (uint16_t)(-state->ip_offset / word),
        .base = state->base_register == dwarf_fp ? BASE_FP : BASE_SP,
    };
}

/* `distance` is that of the call from the start of the function. */
static struct frame_rule describe(const struct dl_phdr_info *library, uintptr_t record,
                                  uint64_t distance)
{
    struct interpreter interpreter = {0};
    struct cursor own = open_record(library, record);
    uint32_t to_common = cursor_u32(&own);

    if (own.overrun ||
        !read_common_part(&interpreter, open_record(library, record + 4 - to_common)))
        return unknown;
    read_encoded(&own, interpreter.address_encoding); /* the start */
    if (distance >= read_encoded(&own, interpreter.address_encoding))
        return unknown;
    cursor_take(&own, cursor_varuint(&own)); /* for exceptions */
    interpreter.initial = interpreter.state;
    interpreter.distance = distance;
    interpreter.has_passed_call = false;
    return run(&interpreter, &own) ? rule_of(&interpreter.state) : unknown;
}

static struct index_entry entry_at(const uint8_t *entries, size_t number)
{
    struct index_entry entry;

    memcpy(&entry, entries + number * sizeof(entry), sizeof(entry));
    return entry;
}

static struct frame_rule look_up(const struct dl_phdr_info *library, uintptr_t index,
                                 uintptr_t address)
{
    struct cursor memory = memory_from(library, index);
    struct index_header header;
    size_t low = 0;

    cursor_copy(&memory, &header, sizeof(header));
    const uint8_t *entries = cursor_take(&memory, header.count * sizeof(struct index_entry));
    if (memory.overrun || header.version != 1 ||
        (header.section_encoding & ENCODING_FORMAT) != ENCODING_I32 ||
        header.count_encoding != ENCODING_U32 ||
        header.entry_encoding != (ENCODING_FROM_INDEX | ENCODING_I32))
        return unknown;
    for (size_t high = header.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(entries, middle).code <= (int64_t)(address - index))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return unknown;

    struct index_entry entry = entry_at(entries, low - 1);
    return describe(library, index + (uintptr_t)entry.description,
                    address - index - (uintptr_t)entry.code);
}

struct frame_rule call_frames_in(const struct dl_phdr_info *library, uintptr_t address)
{
    if (!segment_with(library, address))
        return (struct frame_rule){.base = BASE_NOT_NATIVE};

    const ElfW(Phdr) *index = segment_of_type(library, PT_GNU_EH_FRAME);
    return index ? look_up(library, library->dlpi_addr + index->p_vaddr, address) : unknown;
}

static int search_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    search->rule = call_frames_in(library, search->address);
    if (search->rule.base == BASE_NOT_NATIVE)
        return false;
    search->rule.is_agent = segment_with(library, (uintptr_t)search_library) != NULL;
    return true;
}

struct frame_rule call_frames_find(uintptr_t return_address)
{
    /* After a call that never returns, the return address belongs to the next function. */
    struct search search = {.address = return_address - 1};

    dl_iterate_phdr(search_library, &search);
    return search.rule;
}

static int read_revision(struct dl_phdr_info *library, size_t size, void *revision)
{
    (void)size;
    *(uint64_t *)revision = library->dlpi_adds + library->dlpi_subs;
    return true;
}

uint64_t call_frames_revision(void)
{
    uint64_t revision = 0;

    dl_iterate_phdr(read_revision, &revision);
    return revision;
}
