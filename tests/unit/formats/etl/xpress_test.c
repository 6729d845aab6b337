/* Random streams of literals and matches of every length class, with libfwnt as the oracle. */
#include <libfwnt.h>

#include "base/buffer.h"
#include "formats/etl/xpress.h"
#include "support/test.h"

struct packer {
    struct buffer packed;
    size_t size; /* once unpacked */
    size_t items;
    size_t flags_at;
    size_t spare_at; /* of a byte whose upper half is free, or 0 */
};

static void begin_item(struct packer *packer, bool is_match)
{
    unsigned bit = 31 - packer->items++ % 32;

    if (bit == 31) {
        packer->flags_at = packer->packed.size;
        buffer_u32(&packer->packed, UINT32_MAX);
    }
    ((uint8_t *)packer->packed.data)[packer->flags_at + bit / 8] &= ~(!is_match << bit % 8);
}

static void add_match(struct packer *packer, size_t distance, size_t length)
{
    size_t extra = length - 3;

    begin_item(packer, true);
    packer->size += length;
    buffer_u16(&packer->packed, (uint16_t)((distance - 1) << 3 | MIN(extra, 7)));
    if (extra < 7)
        return;
    uint8_t nibble = (uint8_t)MIN(extra - 7, 15);
    if (packer->spare_at) {
        ((uint8_t *)packer->packed.data)[TAKE_AND_RESET(packer->spare_at, 0)] |= nibble << 4;
    } else {
        packer->spare_at = packer->packed.size;
        buffer_u8(&packer->packed, nibble);
    }
    if (extra >= 22)
        buffer_u8(&packer->packed, (uint8_t)MIN(extra - 22, 255));
    if (extra >= 22 + 255)
        buffer_u16(&packer->packed, (uint16_t)extra);
}

static struct packer pack_at_random(uint64_t *seed)
{
    static const uint64_t longest[] = {7, 25, 300, 2000};
    struct packer packer = {0};

    for (uint64_t left = 1 + random_below(seed, 200); left > 0; left--) {
        if (packer.size > 0 && random_below(seed, 2)) {
            size_t distance = 1 + random_below(seed, MIN(packer.size, 8192));
            add_match(&packer, distance, 3 + random_below(seed, longest[random_below(seed, 4)]));
            continue;
        }
        begin_item(&packer, false);
        buffer_u8(&packer.packed, (uint8_t)random_below(seed, 256));
        packer.size++;
    }
    return packer;
}

TEST(it_agrees_with_libfwnt_and_gives_a_prefix_of_a_cut_stream)
{
    uint64_t seed = 1;

    for (int round = 0; round < 300; round++) {
        struct packer packer = pack_at_random(&seed);
        CLEANUP(buffer_deinit) struct buffer packed = packer.packed;
        CLEANUP(free_pointer) uint8_t *ours = malloc(packer.size + !packer.size);
        CLEANUP(free_pointer) uint8_t *theirs = malloc(packer.size + !packer.size);
        size_t size = packer.size;

        assert_int_equal(
            libfwnt_lzxpress_decompress((uint8_t *)packed.data, packed.size, theirs, &size, NULL),
            1);
        assert_int_equal(size, packer.size);
        assert_int_equal(xpress_decompress(cursor_over(packed.data, packed.size), ours, size),
                         size);
        assert_memory_equal(ours, theirs, size);

        struct cursor cut = cursor_over(packed.data, random_below(&seed, packed.size));
        size_t part = xpress_decompress(cut, ours, size);
        assert_true(part < size);
        assert_memory_equal(ours, theirs, part);

        ((char *)buffer_string(&packed))[random_below(&seed, packed.size)] ^= 0x55;
        assert_true(xpress_decompress(cursor_over(packed.data, packed.size), ours, size) <= size);
    }
}

TEST(a_length_may_take_32_bits)
{
    static const char packed[] = "\0\0\0\x40x\7\0\x0f\xff\0\0\0\0\1\0";
    static uint8_t out[1 + 0x10000 + 3];

    assert_int_equal(xpress_decompress(cursor_over(packed, sizeof(packed) - 1), out, sizeof(out)),
                     sizeof(out));
    assert_int_equal(out[sizeof(out) - 1], 'x');
}

RUN_TESTS(cmocka_unit_test(it_agrees_with_libfwnt_and_gives_a_prefix_of_a_cut_stream),
          cmocka_unit_test(a_length_may_take_32_bits))
