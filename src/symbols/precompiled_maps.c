#include "symbols/precompiled_maps.h"

#include "symbols/ecma/metadata.h"
#include "symbols/ecma/ready_to_run.h"
#include "symbols/il_maps.h"

enum {
    FIRST_WITH_PACKED_BOUNDS = 16, /* these two are versions of the format: .NET 10 and 11 */
    FIRST_WITH_LONG_HEADERS = 17,
    LONG_HEADER_SIZES = 6,
    IL_OFFSET_BIAS = 3,
};

/* Reads from the low end of each byte. */
struct bits {
    struct cursor bytes;
    uint64_t held;
    unsigned count;
};

static uint32_t take_bits(struct bits *bits, uint32_t count)
{
    if (count > 32) {
        cursor_fail(&bits->bytes);
        return 0;
    }
    for (; bits->count < count; bits->count += 8)
        bits->held |= (uint64_t)cursor_u8(&bits->bytes) << bits->count;
    uint64_t taken = bits->held & ((UINT64_C(1) << count) - 1);
    bits->held >>= count;
    bits->count -= count;
    return (uint32_t)taken;
}

/* Three bits to a nibble, the highest first. The fourth says that more follow. */
static uint32_t take_nibbles(struct bits *bits)
{
    uint32_t number = 0, nibble;

    do {
        nibble = take_bits(bits, 4);
        number = number << 3 | (nibble & 7);
    } while (nibble & 8);
    return number;
}

void precompiled_maps_deinit(struct precompiled_maps *maps)
{
    buffer_deinit(&maps->entry_points);
    buffer_deinit(&maps->debug_info);
    buffer_deinit(&maps->composite);
}

struct error *precompiled_maps_read(struct precompiled_maps *maps, const struct pe_file *pe)
{
    TRY(r2r_read_section(pe, R2R_COMPOSITE_NAME, &maps->composite, &maps->version));
    TRY(r2r_read_section(pe, R2R_ENTRY_POINTS, &maps->entry_points, &maps->version));
    return r2r_read_section(pe, R2R_DEBUG_INFO, &maps->debug_info, &maps->version);
}

struct error *precompiled_maps_read_composite(struct precompiled_maps *maps, int fd,
                                              const char *assembly)
{
    struct pe_file pe;

    TRY(pe_open_composite(&pe, fd));
    TRY(r2r_read_component_section(&pe, assembly, R2R_ENTRY_POINTS, &maps->entry_points));
    return r2r_read_section(&pe, R2R_DEBUG_INFO, &maps->debug_info, &maps->version);
}

/* Equal entries are stored once, and a later one says how far back. The bounds come first. */
static struct cursor find_bounds(const struct precompiled_maps *maps, uint32_t function)
{
    struct bits header = {r2r_find_item(&maps->debug_info, function)};
    uint64_t place = cursor_offset(&header.bytes);
    uint32_t back = r2r_take_number(&header.bytes);

    if (back > 0)
        header.bytes = r2r_cursor_at(&maps->debug_info, place - back);
    uint32_t size = take_nibbles(&header);
    unsigned other_sizes = 1;
    if (size == 0 && maps->version >= FIRST_WITH_LONG_HEADERS) {
        size = take_nibbles(&header);
        other_sizes = LONG_HEADER_SIZES - 1;
    }
    while (other_sizes-- > 0)
        take_nibbles(&header);
    return cursor_slice(&header.bytes, size);
}

/* Each is the step in the code, the IL offset, and flags. */
static struct il_choice choose_loose(struct bits bounds, struct il_choice choice)
{
    struct il_mapping entry = {0};

    for (uint32_t count = take_nibbles(&bounds); count > 0 && !bounds.bytes.overrun; count--) {
        entry.native_offset += take_nibbles(&bounds);
        entry.il_offset = (int32_t)(take_nibbles(&bounds) - IL_OFFSET_BIAS);
        take_nibbles(&bounds);
        il_choice_offer(&choice, entry);
    }
    return bounds.bytes.overrun ? (struct il_choice){0} : choice;
}

/* The same with the flags first, in fields of the widths that a header gives. */
static struct il_choice choose_packed(struct bits bounds, unsigned flag_bits,
                                      struct il_choice choice)
{
    uint32_t count = take_nibbles(&bounds);
    uint32_t step_bits = take_nibbles(&bounds) + 1;
    uint32_t il_bits = take_nibbles(&bounds) + 1;
    struct il_mapping entry = {0};

    for (bounds = (struct bits){bounds.bytes}; count > 0 && !bounds.bytes.overrun; count--) {
        take_bits(&bounds, flag_bits);
        entry.native_offset += take_bits(&bounds, step_bits);
        entry.il_offset = (int32_t)(take_bits(&bounds, il_bits) - IL_OFFSET_BIAS);
        il_choice_offer(&choice, entry);
    }
    return bounds.bytes.overrun ? (struct il_choice){0} : choice;
}

bool precompiled_maps_find(const struct precompiled_maps *maps, uint32_t method_token,
                           uint64_t code_offset, uint32_t *il_offset)
{
    struct il_choice choice = {code_offset};
    uint32_t function;

    if (!r2r_find_function(&maps->entry_points, token_row(method_token, MD_METHOD_DEF), &function))
        return false;
    struct bits bounds = {find_bounds(maps, function)};
    if (maps->version < FIRST_WITH_PACKED_BOUNDS)
        choice = choose_loose(bounds, choice);
    else
        choice = choose_packed(bounds, maps->version < FIRST_WITH_LONG_HEADERS ? 2 : 3, choice);
    return il_choice_offset(&choice, il_offset);
}
