#include "formats/zip.h"

#include <limits.h>
#include <zlib.h>

#include "base/file.h"
#include "base/match.h"
#include "formats/archive.h"
#include "formats/zip_directory.h"

enum {
    METHOD_STORED = 0,
    START_SIZE = 256,
    MAX_LISTED = 4,
};

struct zip_stream {
    struct stream stream;
    struct zip_directory directory;
    struct zip_member member;
    uint64_t left; /* of the member */
    uint64_t stored_left;
    uint32_t checksum; /* so far */
    z_stream inflater;
    struct growth growth;
};

static struct error *open_member(struct zip_stream *zip)
{
    const struct zip_member *member = &zip->member;

    if (member->is_encrypted)
        return error_hint(error_new("the zip archive is encrypted"),
                          "Unpack it with its password, and name the file inside.");
    if (member->method != METHOD_STORED && member->method != Z_DEFLATED)
        return error_hint(
            error_new("the zip archive uses compression method %u, not deflate", member->method),
            "Unpack it with unzip or 7z, and name the file inside.");
    zip->left = member->size;
    zip->stored_left = member->stored_size;
    zip->checksum = 0;
    inflateReset(&zip->inflater);
    return zip_directory_seek(&zip->directory, member);
}

/* Unpacks from what is at hand, which may give nothing yet. */
static struct error *unpack_some(struct zip_stream *zip, void *into, unsigned capacity,
                                 size_t *size)
{
    struct input *input = &zip->directory.input;
    z_stream *inflater = &zip->inflater;
    struct cursor stored;

    TRY(input_peek(input, 1, &stored));
    size_t offered = MIN(cursor_left(&stored), zip->stored_left), taken = MIN(offered, capacity);
    if (zip->member.method == METHOD_STORED) {
        cursor_copy(&stored, into, *size = taken);
    } else {
        inflater->next_in = (Bytef *)stored.at;
        inflater->avail_in = (unsigned)offered;
        inflater->next_out = into;
        inflater->avail_out = capacity;
        int status = inflate(inflater, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return status == Z_MEM_ERROR ? error_no_memory() : zip_damaged();
        taken = offered - inflater->avail_in;
        *size = capacity - inflater->avail_out;
    }
    input_consume(input, taken);
    zip->stored_left -= taken;
    return taken > 0 || *size > 0 ? NULL : zip_damaged();
}

static struct error *zip_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct zip_stream *zip = CONTAINER_OF(stream, struct zip_stream, stream);
    unsigned wanted = (unsigned)MIN(MIN(capacity, zip->left), INT_MAX);

    *size = 0;
    if (zip->left == 0)
        return NULL;
    while (*size == 0)
        TRY(unpack_some(zip, into, wanted, size));
    zip->checksum = (uint32_t)crc32_z(zip->checksum, into, *size);
    zip->left -= *size;
    /* A reader that knows its format's end would never come back to have the sum checked. */
    return zip->left > 0 || zip->checksum == zip->member.checksum ? NULL : zip_damaged();
}

static struct error *zip_seek(struct stream *stream, uint64_t offset)
{
    TRY(open_member(CONTAINER_OF(stream, struct zip_stream, stream)));
    return stream_skip(stream, offset);
}

static void zip_destroy(struct stream *stream)
{
    struct zip_stream *zip = CONTAINER_OF(stream, struct zip_stream, stream);

    inflateEnd(&zip->inflater);
    zip_directory_deinit(&zip->directory);
    free(zip);
}

/* The first few of some names, for a message. */
struct listing {
    struct buffer text;
    size_t count;
};

static void listing_deinit(struct listing *listing)
{
    buffer_deinit(&listing->text);
}

static void listing_add(struct listing *listing, const char *name)
{
    if (listing->count <= MAX_LISTED)
        buffer_printf(&listing->text, "%s%s", listing->count > 0 ? ", " : "",
                      listing->count < MAX_LISTED ? name : "...");
    listing->count++;
}

/* Folders, and what file managers add unasked. */
static bool is_clutter(const char *name)
{
    const char *base_name = path_base_name(name);

    return !*base_name || starts_with(name, "__MACOSX/") || starts_with(base_name, "._") ||
           strcmp(base_name, ".DS_Store") == 0 || strcmp(base_name, "Thumbs.db") == 0;
}

static struct error *refuse_choice(const struct listing *wanted, const struct listing *others)
{
    if (wanted->count > 1)
        return error_hint(error_new("the zip archive holds %zu traces or heap dumps: %s",
                                    wanted->count, buffer_string(&wanted->text)),
                          "Name one of them, as in: unzip -p ARCHIVE NAME | clrlens info -");
    if (others->count == 0)
        return error_new("the zip archive holds no files");
    return error_new("the zip archive holds no trace or heap dump, only %s",
                     buffer_string(&others->text));
}

static struct error *choose_member(struct zip_stream *zip, member_test *is_wanted)
{
    CLEANUP(listing_deinit) struct listing wanted = {0};
    CLEANUP(listing_deinit) struct listing others = {0};
    struct zip_member chosen = {0};

    for (uint64_t i = 0; i < zip->directory.count; i++) {
        uint8_t start[START_SIZE];
        size_t size = 0;
        TRY(zip_directory_read(&zip->directory, &zip->member));
        const char *name = buffer_string(&zip->directory.name);
        if (is_clutter(name))
            continue;
        TRY(open_member(zip));
        for (size_t added = 1; added > 0 && size < sizeof(start); size += added)
            TRY(zip_read(&zip->stream, start + size, sizeof(start) - size, &added));
        bool is_chosen = is_wanted(cursor_over(start, size));
        listing_add(is_chosen ? &wanted : &others, name);
        if (is_chosen)
            chosen = zip->member;
    }
    if (wanted.count != 1)
        return refuse_choice(&wanted, &others);
    zip->member = chosen;
    TRY(open_member(zip));
    return count_unpacked(&zip->growth, zip->left);
}

/* The caller destroys the stream after an error too. */
static struct error *open_archive(int fd, struct stream **stream)
{
    struct zip_stream *zip;

    TRY_ALLOC(zip = malloc(sizeof(*zip)));
    *zip = (struct zip_stream){{zip_read, zip_seek, zip_destroy}};
    *stream = &zip->stream;
    TRY_ALLOC(inflateInit2(&zip->inflater, -MAX_WBITS) == Z_OK);
    TRY(zip_directory_init(&zip->directory, fd));
    zip->growth.stored = zip->directory.archive_size;
    return NULL;
}

struct error *unpack_zip(int fd, member_test *is_wanted, struct stream **stream)
{
    TRY(open_archive(fd, stream));
    return choose_member(CONTAINER_OF(*stream, struct zip_stream, stream), is_wanted);
}

struct error *list_zip(int fd, struct folder *folder)
{
    CLEANUP(zip_directory_deinit) struct zip_directory directory = {0};
    struct zip_member member;

    TRY(zip_directory_init(&directory, fd));
    for (uint64_t i = 0; i < directory.count; i++) {
        uint64_t entry = directory.next;
        TRY(zip_directory_read(&directory, &member));
        const char *name = buffer_string(&directory.name);
        if (is_clutter(name) || *path_base_name(name) == '.')
            continue;
        TRY(folder_add(folder, name, 0));
        vec_last(&folder->files)->offset = entry;
    }
    folder_sort(folder);
    folder->stored_size = directory.archive_size;
    return NULL;
}

/* Appends the member to the scratch file, which is `*size` long. */
static struct error *unpack_file(struct zip_stream *zip, struct folder_file *file, int scratch,
                                 uint64_t *size)
{
    char bytes[64 << 10];

    zip->directory.next = file->offset;
    TRY(zip_directory_read(&zip->directory, &zip->member));
    TRY(open_member(zip));
    TRY(count_unpacked(&zip->growth, zip->left));
    file->offset = *size;
    for (size_t added; zip->left > 0; file->size += added) {
        TRY(zip_read(&zip->stream, bytes, sizeof(bytes), &added));
        int errnum = write_all(scratch, bytes, added);
        if (errnum)
            return error_hint(error_os(errnum, "cannot unpack it in %s", temporary_directory()),
                              "Set TMPDIR to a roomier place, or unpack it and name the folder.");
    }
    *size += file->size;
    return NULL;
}

struct error *unpack_zip_files(int fd, file_test *is_wanted, struct folder *folder)
{
    CLEANUP(input_deinit) struct input owner = {0};
    uint64_t size = 0;

    TRY(open_archive(fd, &owner.stream));
    TRY(open_scratch_file(temporary_directory(), &folder->fd));
    folder->is_open = folder->is_unpacked = true;
    vec_for_each (file, &folder->files) {
        if (is_wanted(folder, file))
            TRY(unpack_file(CONTAINER_OF(owner.stream, struct zip_stream, stream), file, folder->fd,
                            &size));
    }
    return NULL;
}
