#include "formats/etl/xpress.h"

enum {
    SHORTEST_MATCH = 3
};

/*
 * A length that fills its field goes on in a wider one. Two matches share a byte for their 4-bit
 * fields, so the second half waits in `*spare`, which is negative when there is none.
 */
static uint64_t read_length(struct cursor *packed, unsigned first_bits, int *spare)
{
    if (first_bits < 7)
        return first_bits;

    unsigned nibble = (unsigned)TAKE_AND_RESET(*spare, -1);
    if (nibble > 15) {
        uint8_t both = cursor_u8(packed);
        nibble = both & 15;
        *spare = both >> 4;
    }
    if (nibble < 15)
        return 7 + nibble;

    uint8_t byte = cursor_u8(packed);
    if (byte < 255)
        return 7 + 15 + byte;
    return cursor_u16(packed) ?: cursor_u32(packed);
}

static void repeat(uint8_t *to, size_t distance, size_t length)
{
    if (distance >= length) {
        memcpy(to, to - distance, length);
        return;
    }
    for (const uint8_t *from = to - distance; length > 0; length--)
        *to++ = *from++;
}

size_t xpress_decompress(struct cursor packed, uint8_t *out, size_t capacity)
{
    size_t size = 0;
    uint32_t flags = 0;
    int spare = -1;

    for (unsigned item = 0; size < capacity; item++, flags <<= 1) {
        if (item % 32 == 0)
            flags = cursor_u32(&packed);
        if (cursor_left(&packed) == 0)
            break;
        if (!(flags >> 31)) {
            out[size++] = cursor_u8(&packed);
            continue;
        }
        uint16_t match = cursor_u16(&packed);
        size_t distance = (size_t)(match >> 3) + 1;
        uint64_t length = read_length(&packed, match & 7, &spare) + SHORTEST_MATCH;
        if (packed.overrun || distance > size || length > capacity - size)
            break;
        repeat(out + size, distance, length);
        size += length;
    }
    return size;
}
