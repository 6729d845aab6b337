#include "symbols/ecma/pdb.h"

#include <limits.h>

#include "base/match.h"
#include "symbols/ecma/pe.h"

enum {
    DOCUMENT_NAME = 0,
    METHOD_DOCUMENT = 0,
    METHOD_SEQUENCE_POINTS = 1,
    CUSTOM_PARENT = 0,
    CUSTOM_KIND = 1,
    CUSTOM_VALUE = 2,
    PARENT_TAG_BITS = 5, /* a method has the tag 0 */
    GUID_SIZE = 16,
    TELLING_SIZE = 32,
};

/* Reads a method's sequence points, each of which is stored as its distance from the one before. */
struct sequence {
    struct cursor blob;
    bool has_begun;
    uint32_t il_offset; /* these three are of the latest visible point */
    uint32_t document;
    uint32_t line;
};

void pdb_deinit(struct pdb *pdb)
{
    buffer_deinit(&pdb->bytes);
}

struct error *pdb_parse(struct pdb *pdb, const struct pdb_id *id)
{
    struct ecma_metadata metadata;

    pdb->metadata = (struct ecma_metadata){0};
    if (starts_with(buffer_string(&pdb->bytes), "Microsoft C/C++"))
        return error_new("it is a Windows PDB; only DebugType 'portable' and 'embedded' are read");
    TRY(ecma_parse(&metadata, pdb->bytes.data, pdb->bytes.size));
    struct pdb_id found = pdb_id_take(&metadata.pdb);
    if (!pdb_id_equals(&found, id))
        return error_new("it is not of the build that ran");
    pdb->metadata = metadata;
    return NULL;
}

struct error *pdb_read(struct pdb *pdb, int fd, const struct pdb_id *id)
{
    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);

    /* A trace may name any large file, and its first bytes are enough to refuse it. */
    TRY(read_file_part(fd, 0, MIN(size, TELLING_SIZE), &pdb->bytes));
    if (starts_with(buffer_string(&pdb->bytes), ECMA_MAGIC))
        TRY(read_file_part(fd, 0, size, &pdb->bytes));
    return pdb_parse(pdb, id);
}

static bool next_visible_point(struct sequence *points)
{
    struct cursor *blob = &points->blob;

    while (cursor_left(blob) > 0) {
        uint32_t advance = cursor_compressed(blob);
        if (advance == 0 && points->has_begun) {
            points->document = cursor_compressed(blob);
            continue;
        }
        points->has_begun = true;
        points->il_offset += advance;

        uint32_t lines = cursor_compressed(blob);
        uint32_t columns = cursor_compressed(blob);
        if (lines == 0 && columns == 0)
            continue;
        points->line +=
            points->line ? (uint32_t)cursor_compressed_signed(blob) : cursor_compressed(blob);
        cursor_compressed(blob); /* the column */
        return !blob->overrun;
    }
    return false;
}

/* A name is a separator, and the blobs that it joins. */
static void append_document_name(struct buffer *out, const struct ecma_metadata *metadata,
                                 uint32_t row)
{
    struct cursor parts = ecma_blob(metadata, ecma_cell(metadata, MD_DOCUMENT, row, DOCUMENT_NAME));
    char separator = (char)cursor_u8(&parts);

    for (size_t limit = out->size + PATH_MAX; cursor_left(&parts) > 0 && out->size < limit;) {
        struct cursor part = ecma_blob(metadata, cursor_compressed(&parts));
        buffer_append(out, part.at, MIN(cursor_left(&part), PATH_MAX));
        if (separator && cursor_left(&parts) > 0)
            buffer_putc(out, separator);
    }
}

uint32_t pdb_find_line(const struct pdb *pdb, uint32_t method_token, uint32_t il_offset,
                       struct buffer *file)
{
    const struct ecma_metadata *metadata = &pdb->metadata;
    uint32_t row = token_row(method_token, MD_METHOD_DEF);
    uint32_t blob = ecma_cell(metadata, MD_METHOD_DEBUG, row, METHOD_SEQUENCE_POINTS);
    struct sequence found = {0};

    if (blob == 0)
        return 0;
    struct sequence points = {.blob = ecma_blob(metadata, blob)};
    cursor_compressed(&points.blob); /* the signature of the locals */
    points.document = ecma_cell(metadata, MD_METHOD_DEBUG, row, METHOD_DOCUMENT)
                          ?: cursor_compressed(&points.blob);

    while (next_visible_point(&points) && points.il_offset <= il_offset) {
        if (il_offset == ANY_IL_OFFSET && found.line &&
            (found.line != points.line || found.document != points.document))
            return 0;
        found = points;
    }
    if (found.line == 0 || points.blob.overrun)
        return 0;
    append_document_name(file, metadata, found.document);
    return found.line;
}

static bool lists_awaits(const struct ecma_metadata *metadata, uint32_t row)
{
    static const struct pdb_id async_stepping = {"54fd2ac5e925401a9c2af94f171072f8"};
    struct cursor guids = metadata->guids;
    uint64_t index = ecma_cell(metadata, MD_CUSTOM_DEBUG, row, CUSTOM_KIND) - 1;

    cursor_take(&guids, index * GUID_SIZE);
    struct pdb_id kind = pdb_id_take(&guids);
    return pdb_id_equals(&kind, &async_stepping);
}

/* The compiler lists the awaits in the order in which it has numbered their states. */
static uint32_t find_yield(struct cursor awaits, uint32_t state)
{
    cursor_u32(&awaits); /* the catch handler */
    for (; cursor_left(&awaits) > 0; state--) {
        uint32_t yield = cursor_u32(&awaits);
        cursor_u32(&awaits); /* where it resumes, and in which method */
        cursor_compressed(&awaits);
        if (state == 0 && !awaits.overrun)
            return yield;
    }
    return ANY_IL_OFFSET;
}

uint32_t pdb_find_await(const struct pdb *pdb, uint32_t method_token, uint32_t state)
{
    const struct ecma_metadata *metadata = &pdb->metadata;
    uint32_t parent = token_row(method_token, MD_METHOD_DEF) << PARENT_TAG_BITS;

    for (uint32_t row = 1; row <= metadata->tables[MD_CUSTOM_DEBUG].count; row++) {
        if (ecma_cell(metadata, MD_CUSTOM_DEBUG, row, CUSTOM_PARENT) == parent &&
            lists_awaits(metadata, row))
            return find_yield(
                ecma_blob(metadata, ecma_cell(metadata, MD_CUSTOM_DEBUG, row, CUSTOM_VALUE)),
                state);
    }
    return ANY_IL_OFFSET;
}
