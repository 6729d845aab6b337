#include "symbols/ecma/pe.h"

#include <errno.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/limits.h"

enum {
    HEADERS_SIZE = 4096,
    PE_OFFSET_AT = 0x3c,
    MAGIC_64_BIT = 0x20b,
    DIRECTORY_EXPORTS = 0,
    EXPORT_ADDRESSES_AT = 28,
    LARGEST_NATIVE_HEADER = 512,
    DIRECTORY_DEBUG = 6,
    DIRECTORY_CLI = 14,
    CLI_HEADER_SIZE = 72,
    DEBUG_ENTRY_SIZE = 28,
    MOST_DEBUG_ENTRIES = 16,
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    DEBUG_PERF_MAP = 21,
};

static bool take_magic(struct cursor *cursor, const char magic[static 4])
{
    return cursor_u32(cursor) == load_u32(magic);
}

static struct cursor cursor_in(const struct buffer *buffer)
{
    return cursor_over(buffer->data, buffer->size);
}

struct error *read_file_part(int fd, uint64_t offset, uint64_t size, struct buffer *out)
{
    struct stat status;

    buffer_clear(out);
    if (fstat(fd, &status) != 0)
        return error_os(errno, "cannot read it");
    TRY(check_limit(MAX_ECMA_SIZE, size));
    if (offset + size > (uint64_t)status.st_size)
        return error_new("it is cut short");
    TRY_ALLOC(buffer_reserve(out, size));
    if (pread(fd, out->data, size, (off_t)offset) != (ssize_t)size)
        return error_new("it cannot be read to its end");
    out->size = size;
    return NULL;
}

bool pe_find(const struct pe_file *pe, struct pe_range range, uint64_t *offset)
{
    for (size_t i = 0; i < MOST_PE_SECTIONS; i++) {
        const struct pe_section *section = &pe->sections[i];
        uint64_t within = (uint32_t)(range.address - section->range.address);
        *offset = section->file_offset + within;
        if (within + range.size <= section->range.size)
            return true;
    }
    return false;
}

struct error *pe_read(const struct pe_file *pe, struct pe_range range, struct buffer *out)
{
    uint64_t offset;

    if (!pe_find(pe, range, &offset))
        return error_new("it refers to data outside its sections");
    return read_file_part(pe->fd, offset, range.size, out);
}

static struct pe_range take_range(struct cursor *cursor)
{
    uint32_t address = cursor_u32(cursor);

    return (struct pe_range){address, cursor_u32(cursor)};
}

static struct pe_range find_directory(struct cursor optional_header, unsigned number)
{
    size_t fixed_part = cursor_u16(&optional_header) == MAGIC_64_BIT ? 110 : 94;

    cursor_take(&optional_header, fixed_part + number * sizeof(struct pe_range));
    return take_range(&optional_header);
}

/* A ReadyToRun image names its native PDB first, and the managed one last. */
static struct error *read_debug_directory(struct pe_file *pe, struct pe_range range)
{
    CLEANUP(buffer_deinit) struct buffer directory = {0};
    CLEANUP(buffer_deinit) struct buffer content = {0};

    range.size = MIN(range.size, MOST_DEBUG_ENTRIES * DEBUG_ENTRY_SIZE);
    TRY(pe_read(pe, range, &directory));
    for (struct cursor entries = cursor_in(&directory);
         cursor_left(&entries) >= DEBUG_ENTRY_SIZE;) {
        cursor_take(&entries, 4 + 4 + 2 + 2); /* flags, time, version */
        uint32_t type = cursor_u32(&entries);
        uint32_t size = cursor_u32(&entries);
        cursor_u32(&entries); /* address */
        uint32_t offset = cursor_u32(&entries);

        if (type == DEBUG_EMBEDDED_PDB) {
            pe->embedded_pdb_offset = offset;
            pe->embedded_pdb_size = size;
        } else if (type == DEBUG_CODEVIEW || type == DEBUG_PERF_MAP) {
            TRY(read_file_part(pe->fd, offset, 4 + 16, &content));
            struct cursor record = cursor_in(&content);
            if (!take_magic(&record, type == DEBUG_CODEVIEW ? "RSDS" : "R2RM"))
                continue;
            if (type == DEBUG_CODEVIEW)
                pe->pdb_id = pdb_id_take(&record);
            else
                cursor_copy(&record, pe->code_id, sizeof(pe->code_id));
        }
    }
    return NULL;
}

static void read_sections(struct pe_file *pe, struct cursor *cursor, size_t count)
{
    for (size_t i = 0; i < MIN(count, MOST_PE_SECTIONS); i++) {
        cursor_take(cursor, 8 + 4); /* name, size in memory */
        pe->sections[i].range = take_range(cursor);
        pe->sections[i].file_offset = cursor_u32(cursor);
        cursor_take(cursor, 16); /* relocations, line numbers, flags */
    }
}

static struct error *read_headers(struct pe_file *pe, int fd, uint8_t headers[static HEADERS_SIZE],
                                  struct cursor *optional_header)
{
    struct cursor cursor = cursor_over(headers, HEADERS_SIZE);

    *pe = (struct pe_file){.fd = fd};
    if (pread(fd, headers, HEADERS_SIZE, 0) < 0)
        return error_os(errno, "cannot read it");
    cursor_take(&cursor, load_u32(headers + PE_OFFSET_AT));
    if (memcmp(headers, "MZ", 2) != 0 || !take_magic(&cursor, "PE\0"))
        return error_new("not an assembly");

    pe->machine = cursor_u16(&cursor);
    uint16_t section_count = cursor_u16(&cursor);
    cursor_take(&cursor, 4 + 4 + 4); /* time, symbols */
    uint16_t optional_size = cursor_u16(&cursor);
    cursor_u16(&cursor); /* flags */
    *optional_header = cursor_slice(&cursor, optional_size);
    read_sections(pe, &cursor, section_count);
    return cursor_check(&cursor, "the PE header");
}

/* Its one export is its ReadyToRun header. */
struct error *pe_open_composite(struct pe_file *pe, int fd)
{
    CLEANUP(buffer_deinit) struct buffer part = {0};
    uint8_t headers[HEADERS_SIZE] = {0};
    struct cursor optional_header;

    TRY(read_headers(pe, fd, headers, &optional_header));
    uint32_t exports = find_directory(optional_header, DIRECTORY_EXPORTS).address;
    TRY(pe_read(pe, (struct pe_range){exports + EXPORT_ADDRESSES_AT, sizeof(uint32_t)}, &part));
    TRY(pe_read(pe, (struct pe_range){load_u32(part.data), sizeof(uint32_t)}, &part));
    pe->native_header = (struct pe_range){load_u32(part.data), LARGEST_NATIVE_HEADER};
    return NULL;
}

struct error *pe_open(struct pe_file *pe, int fd)
{
    CLEANUP(buffer_deinit) struct buffer cli_header = {0};
    uint8_t headers[HEADERS_SIZE] = {0};
    struct cursor optional_header;

    TRY(read_headers(pe, fd, headers, &optional_header));
    struct pe_range cli = find_directory(optional_header, DIRECTORY_CLI);
    if (cli.size == 0)
        return error_new("not an assembly");
    TRY(pe_read(pe, (struct pe_range){cli.address, CLI_HEADER_SIZE}, &cli_header));
    struct cursor cursor = cursor_in(&cli_header);
    cursor_take(&cursor, 4 + 2 + 2); /* size, version */
    pe->metadata = take_range(&cursor);
    cursor_take(&cursor, cursor_left(&cursor) - sizeof(struct pe_range));
    pe->native_header = take_range(&cursor);

    struct pe_range debug = find_directory(optional_header, DIRECTORY_DEBUG);
    return debug.size > 0 ? read_debug_directory(pe, debug) : NULL;
}

struct error *inflate_part(struct cursor packed, uint64_t size, struct buffer *out)
{
    TRY(check_limit(MAX_ECMA_SIZE, size));
    TRY(growth_add(&(struct growth){cursor_left(&packed)}, size));

    buffer_clear(out);
    TRY_ALLOC(buffer_reserve(out, size));
    z_stream stream = {
        .next_in = (Bytef *)packed.at,
        .avail_in = (uInt)cursor_left(&packed),
        .next_out = (Bytef *)out->data,
        .avail_out = (uInt)size,
    };
    TRY_ALLOC(inflateInit2(&stream, -MAX_WBITS) == Z_OK);
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    out->size = stream.total_out;
    return status == Z_STREAM_END ? NULL : error_new("what it holds compressed is damaged");
}

struct error *pe_read_embedded_pdb(const struct pe_file *pe, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer packed = {0};

    TRY(read_file_part(pe->fd, pe->embedded_pdb_offset, pe->embedded_pdb_size, &packed));
    struct cursor cursor = cursor_in(&packed);
    if (!take_magic(&cursor, "MPDB"))
        return error_new("its embedded PDB is damaged");
    uint32_t size = cursor_u32(&cursor);
    return inflate_part(cursor, size, out);
}
