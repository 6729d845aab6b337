#include "support/ecma_sketch.h"

#include <zlib.h>

#include "support/test.h"

#define APPEND(out, type, ...)                                                                     \
    buffer_append(out, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))
#define LITERAL(text) text, sizeof(text) - 1

static const char guid[] = "\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff";

struct stream {
    char name[12];
    const void *bytes;
    size_t size;
};

static void append_metadata(struct buffer *out, const struct stream streams[static 3])
{
    uint32_t offset = 24;

    for (size_t i = 0; i < 3; i++)
        offset += 8 + (strlen(streams[i].name) / 4 + 1) * 4;
    buffer_puts(out, "BSJB");
    APPEND(out, uint32_t, 0x10001, 0, 4, 0, 3 << 16);
    for (size_t i = 0; i < 3; offset += streams[i++].size) {
        APPEND(out, uint32_t, offset, (uint32_t)streams[i].size);
        buffer_append(out, streams[i].name, (strlen(streams[i].name) / 4 + 1) * 4);
    }
    for (size_t i = 0; i < 3; i++)
        buffer_append(out, streams[i].bytes, streams[i].size);
}

static uint16_t add_blob(struct buffer *heap, const char *bytes, size_t size)
{
    buffer_u8(heap, (uint8_t)size);
    buffer_append(heap, bytes, size);
    return (uint16_t)(heap->size - size - 1);
}

static uint16_t add_string(struct buffer *heap, const char *text)
{
    buffer_append(heap, text, strlen(text) + 1);
    return (uint16_t)(heap->size - strlen(text) - 1);
}

void sketch_pdb(struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer blobs = {0};
    CLEANUP(buffer_deinit) struct buffer tables = {0};

    buffer_append(&blobs, LITERAL("\0\3src\4a.cs\4b.cs"));
    uint16_t a = add_blob(&blobs, LITERAL("/\0\1\5"));
    uint16_t b = add_blob(&blobs, LITERAL("/\0\1\12"));
    uint16_t first = add_blob(&blobs, LITERAL("\0\1"
                                              "\2\0\1\12\1"
                                              "\4\0\0"
                                              "\3\0\1\x7d\0"
                                              "\0\2"
                                              "\x81\x23\1\0\xc0\0\x9c\x40\0"));
    uint16_t second = add_blob(&blobs, LITERAL("\0"
                                               "\0\0\1\5\1"
                                               "\7\0\1\0\2"));

    APPEND(&tables, uint64_t, 0, UINT64_C(3) << 0x30, 0);
    APPEND(&tables, uint32_t, 2, 3);
    APPEND(&tables, uint16_t, a, 0, 0, 0, b, 0, 0, 0);
    APPEND(&tables, uint16_t, 0, first, 2, second, 0, 0);
    append_metadata(out, (struct stream[]){{"#Pdb", LITERAL(guid)},
                                           {"#~", tables.data, tables.size},
                                           {"#Blob", blobs.data, blobs.size}});
}

static void append_types(struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer strings = {0};
    CLEANUP(buffer_deinit) struct buffer tables = {0};
    const uint16_t object = 1, number = 4;

    add_string(&strings, "");
    APPEND(&tables, uint64_t, 0, 1 << 2 | 1 << 4 | UINT64_C(1) << 0x29, 0);
    APPEND(&tables, uint32_t, 3, 5, 1);
    uint16_t shop = add_string(&strings, "Shop");
    const struct {
        const char *name;
        uint16_t space, first_field;
    } types[] = {{"<Module>", 0, 1}, {"Cache", shop, 1}, {"Entry`1", 0, 5}};
    const struct {
        const char *name;
        uint16_t flags, signature;
    } fields[] = {{"count", 0x10, number},
                  {"sessions", 0x10, object},
                  {"Name", 0x50, object},
                  {"next", 0, object},
                  {"empty", 0x10, object}};

    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        uint16_t name = add_string(&strings, types[i].name);
        APPEND(&tables, uint16_t, 0, 0, name, types[i].space, 0, types[i].first_field, 1);
    }
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        uint16_t name = add_string(&strings, fields[i].name);
        APPEND(&tables, uint16_t, fields[i].flags, name, fields[i].signature);
    }
    APPEND(&tables, uint16_t, 3, 2);
    append_metadata(out, (struct stream[]){{"#~", tables.data, tables.size},
                                           {"#Strings", strings.data, strings.size},
                                           {"#Blob", LITERAL("\0\2\6\x1c\2\6\x08")}});
}

/* A zlib stream is a raw one between a header of two bytes and a sum of four. */
static void append_embedded_pdb(struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer pdb = {0};
    Bytef packed[512];
    uLongf size = sizeof(packed);

    sketch_pdb(&pdb);
    assert_int_equal(compress(packed, &size, (Bytef *)pdb.data, pdb.size), Z_OK);
    buffer_puts(out, "MPDB");
    buffer_u32(out, (uint32_t)pdb.size);
    buffer_append(out, packed + 2, size - 2 - 4);
}

void sketch_assembly(struct buffer *out)
{
    enum {
        BASE = 0x2000,
        SECTION = 64 + 24 + 224 + 40,
        DEBUG = 16,
        CODEVIEW = DEBUG + 56,
        METADATA = CODEVIEW + 20
    };
    CLEANUP(buffer_deinit) struct buffer types = {0};
    CLEANUP(buffer_deinit) struct buffer pdb = {0};
    uint32_t optional_header[56] = {0x10b, [24 + 2 * 6] = BASE + DEBUG, 56, [24 + 2 * 14] = BASE,
                                    16};

    append_types(&types);
    append_embedded_pdb(&pdb);
    uint32_t pdb_at = METADATA + (uint32_t)types.size;

    buffer_puts(out, "MZ");
    buffer_repeat(out, 0, 58);
    APPEND(out, uint32_t, 64, 'P' | 'E' << 8, 1 << 16, 0, 0, 0, sizeof(optional_header));
    buffer_append(out, optional_header, sizeof(optional_header));
    APPEND(out, uint32_t, 0, 0, 0, BASE, pdb_at + (uint32_t)pdb.size, SECTION, 0, 0, 0, 0);
    APPEND(out, uint32_t, 72, 0, BASE + METADATA, (uint32_t)types.size);
    APPEND(out, uint32_t, 0, 0, 0, 2, 20, 0, SECTION + CODEVIEW);
    APPEND(out, uint32_t, 0, 0, 0, 17, (uint32_t)pdb.size, 0, SECTION + pdb_at);
    buffer_puts(out, "RSDS");
    buffer_append(out, LITERAL(guid));
    buffer_append(out, types.data, types.size);
    buffer_append(out, pdb.data, pdb.size);
}
