#include "formats/zip.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unzip.h>

#include "base/file.h"
#include "base/match.h"
#include "formats/archive.h"

enum {
    IS_ENCRYPTED = 1, /* among a member's flags */
    START_SIZE = 256,
    MAX_LISTED = 4,
};

struct zip_stream {
    struct stream stream;
    unzFile archive;
    uint64_t left; /* of the member */
    struct growth growth;
};

/* Gives minizip the file that is already open, and leaves the rest to its use of stdio. */
static void *adopt_file(void *file, const void *name, int mode)
{
    (void)name, (void)mode;
    return file;
}

static struct error *zip_error(void)
{
    return error_hint(error_new("the zip archive is damaged"), "Copy or download it again.");
}

static struct error *open_member(struct zip_stream *zip)
{
    unz_file_info64 member;

    if (unzGetCurrentFileInfo64(zip->archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return zip_error();
    if (member.flag & IS_ENCRYPTED)
        return error_hint(error_new("the zip archive is encrypted"),
                          "Unpack it with its password, and name the file inside.");
    if (member.compression_method != 0 && member.compression_method != Z_DEFLATED)
        return error_hint(error_new("the zip archive uses compression method %lu, not deflate",
                                    member.compression_method),
                          "Unpack it with unzip or 7z, and name the file inside.");
    zip->left = member.uncompressed_size;
    return unzOpenCurrentFile(zip->archive) == UNZ_OK ? NULL : zip_error();
}

static struct error *zip_read(struct stream *stream, void *into, size_t capacity, size_t *size)
{
    struct zip_stream *zip = CONTAINER_OF(stream, struct zip_stream, stream);

    *size = 0;
    if (zip->left == 0)
        return NULL;
    int result = unzReadCurrentFile(zip->archive, into, (unsigned)MIN(capacity, INT_MAX));
    if (result <= 0)
        return zip_error();
    *size = (size_t)result;
    zip->left -= *size;
    /* Closing checks the sum. A reader that knows its format's end would never come back for it. */
    return zip->left > 0 || unzCloseCurrentFile(zip->archive) == UNZ_OK ? NULL : zip_error();
}

static struct error *zip_seek(struct stream *stream, uint64_t offset)
{
    TRY(open_member(CONTAINER_OF(stream, struct zip_stream, stream)));
    return stream_skip(stream, offset);
}

static void zip_destroy(struct stream *stream)
{
    struct zip_stream *zip = CONTAINER_OF(stream, struct zip_stream, stream);

    if (zip->archive)
        unzClose(zip->archive);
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

static struct error *read_member_name(unzFile archive, char name[PATH_MAX])
{
    name[PATH_MAX - 1] = '\0';
    if (unzGetCurrentFileInfo64(archive, NULL, name, PATH_MAX - 1, NULL, 0, NULL, 0) != UNZ_OK)
        return zip_error();
    /* Windows PowerShell writes its own separator. */
    for (char *at = name; (at = strchr(at, '\\'));)
        *at = '/';
    return NULL;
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
    unz64_file_pos chosen;
    int status = unzGoToFirstFile(zip->archive);

    for (; status == UNZ_OK; status = unzGoToNextFile(zip->archive)) {
        char name[PATH_MAX];
        uint8_t start[START_SIZE];
        size_t size;
        TRY(read_member_name(zip->archive, name));
        if (is_clutter(name))
            continue;
        TRY(open_member(zip));
        TRY(zip_read(&zip->stream, start, sizeof(start), &size));
        bool is_chosen = is_wanted(cursor_over(start, size));
        listing_add(is_chosen ? &wanted : &others, name);
        if (is_chosen)
            unzGetFilePos64(zip->archive, &chosen);
    }
    if (status != UNZ_END_OF_LIST_OF_FILE)
        return zip_error();
    if (wanted.count != 1)
        return refuse_choice(&wanted, &others);
    TRY(unzGoToFilePos64(zip->archive, &chosen) == UNZ_OK ? open_member(zip) : zip_error());
    return count_unpacked(&zip->growth, zip->left);
}

/* Members that share their bytes would make a small archive stand for any amount of work. */
static struct error *check_members(const struct zip_stream *zip)
{
    uint64_t room = zip->growth.stored;
    unz_global_info64 whole = {0};
    unz_file_info64 member;
    int status = unzGoToFirstFile(zip->archive);

    unzGetGlobalInfo64(zip->archive, &whole);
    TRY(check_limit(MAX_FOLDER_FILES, whole.number_entry));
    for (; status == UNZ_OK; status = unzGoToNextFile(zip->archive)) {
        if (unzGetCurrentFileInfo64(zip->archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
            return zip_error();
        if (__builtin_sub_overflow(room, member.compressed_size, &room))
            return error_new("the zip archive is damaged: its files claim more bytes than it has");
    }
    return NULL;
}

/* The caller destroys the stream after an error too. */
static struct error *open_archive(int fd, struct stream **stream)
{
    zlib_filefunc64_def access;
    struct zip_stream *zip;
    struct stat status;

    assert(lseek(fd, 0, SEEK_CUR) >= 0);
    if (fstat(fd, &status) < 0)
        return error_os(errno, "cannot read the zip archive");
    TRY_ALLOC(zip = malloc(sizeof(*zip)));
    *zip = (struct zip_stream){{zip_read, zip_seek, zip_destroy},
                               .growth = {(uint64_t)status.st_size}};
    *stream = &zip->stream;

    fill_fopen64_filefunc(&access);
    access.zopen64_file = adopt_file;
    access.opaque = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "rb");
    if (!access.opaque)
        return error_os(errno, "cannot read the zip archive");
    zip->archive = unzOpen2_64("", &access);
    if (!zip->archive)
        return error_hint(error_new("the zip archive is cut short: its list of files is missing"),
                          "Copy or download it again.");
    return check_members(zip);
}

struct error *unpack_zip(int fd, member_test *is_wanted, struct stream **stream)
{
    TRY(open_archive(fd, stream));
    return choose_member(CONTAINER_OF(*stream, struct zip_stream, stream), is_wanted);
}

struct error *list_zip(int fd, struct folder *folder)
{
    CLEANUP(input_deinit) struct input owner = {0};

    TRY(open_archive(fd, &owner.stream));
    const struct zip_stream *zip = CONTAINER_OF(owner.stream, struct zip_stream, stream);
    unzFile archive = zip->archive;
    int status = unzGoToFirstFile(archive);
    for (; status == UNZ_OK; status = unzGoToNextFile(archive)) {
        char name[PATH_MAX];
        TRY(read_member_name(archive, name));
        if (is_clutter(name) || *path_base_name(name) == '.')
            continue;
        TRY(folder_add(folder, name, 0));
        vec_last(&folder->files)->offset = unzGetOffset64(archive);
    }
    folder_sort(folder);
    folder->stored_size = zip->growth.stored;
    return status == UNZ_END_OF_LIST_OF_FILE ? NULL : zip_error();
}

/* Appends the member to the scratch file, which is `*size` long. */
static struct error *unpack_file(struct zip_stream *zip, struct folder_file *file, int scratch,
                                 uint64_t *size)
{
    char bytes[64 << 10];

    if (unzSetOffset64(zip->archive, file->offset) != UNZ_OK)
        return zip_error();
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
