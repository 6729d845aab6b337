/*
 * A bundle is the host's executable, then the files, then a manifest that lists them. The host's
 * data has a fixed signature, and just before it the offset of that manifest.
 */
#include "symbols/bundle.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/limits.h"
#include "symbols/ecma/pe.h"

enum {
    LARGEST_HOST = 32 << 20, /* with the runtime linked in, it has 11 MB */
    SEARCH_STEP = 1 << 20,
    FIRST_WITH_SETTINGS = 2, /* these two are versions of the format */
    FIRST_WITH_COMPRESSION = 6,
    SETTINGS_SIZE = 5 * 8,
};

/* The SHA-256 of ".net core bundle". */
static const uint8_t signature[] = {
    0x8b, 0x12, 0x02, 0xb9, 0x6a, 0x61, 0x20, 0x38, 0x72, 0x7b, 0x93, 0x02, 0x14, 0xd7, 0xa0, 0x32,
    0x13, 0xf5, 0xb9, 0xe6, 0xef, 0xae, 0x33, 0x18, 0xee, 0x3b, 0x2d, 0xce, 0x24, 0xb3, 0x6a, 0xae,
};

struct bundled_file {
    uint64_t offset;
    uint64_t size;
    uint64_t packed_size; /* 0 unless it is compressed */
};

void bundle_deinit(struct bundle *bundle)
{
    if (bundle->files.count > 0)
        close_fd(&bundle->fd);
    interner_deinit(&bundle->names);
    vec_deinit(&bundle->files);
}

static struct error *find_manifest(int fd, uint64_t file_size, uint64_t *offset)
{
    CLEANUP(buffer_deinit) struct buffer part = {0};
    const size_t marker_size = sizeof(*offset) + sizeof(signature);

    *offset = 0;
    for (uint64_t at = 0; at + marker_size <= MIN(file_size, LARGEST_HOST); at += SEARCH_STEP) {
        TRY(read_file_part(fd, at, MIN(file_size - at, SEARCH_STEP + marker_size), &part));
        const char *found = memmem(part.data + sizeof(*offset), part.size - sizeof(*offset),
                                   signature, sizeof(signature));
        if (found) {
            *offset = load_u64(found - sizeof(*offset));
            break;
        }
    }
    return *offset > 0 && *offset < file_size ? NULL : error_new("it is no single-file bundle");
}

static struct error *parse_manifest(struct bundle *bundle, struct cursor manifest)
{
    uint32_t version = cursor_u32(&manifest);
    cursor_u32(&manifest); /* the minor version */
    uint32_t count = cursor_u32(&manifest);

    TRY(check_limit(MAX_FOLDER_FILES, count));
    cursor_take(&manifest, cursor_varuint(&manifest)); /* the bundle's id */
    cursor_take(&manifest, version >= FIRST_WITH_SETTINGS ? SETTINGS_SIZE : 0);
    for (; count > 0; count--) {
        struct bundled_file file = {.offset = cursor_u64(&manifest)};
        uint32_t number;

        file.size = cursor_u64(&manifest);
        file.packed_size = version >= FIRST_WITH_COMPRESSION ? cursor_u64(&manifest) : 0;
        cursor_u8(&manifest); /* its type */
        struct cursor name = cursor_slice(&manifest, cursor_varuint(&manifest));
        TRY(cursor_check(&manifest, "the bundle's manifest"));
        TRY(intern(&bundle->names, name.at, cursor_left(&name), &number));
        if (number == bundle->files.count)
            TRY(vec_push(&bundle->files, file));
    }
    return NULL;
}

struct error *bundle_read(struct bundle *bundle, int fd)
{
    CLEANUP(buffer_deinit) struct buffer manifest = {0};
    CLEANUP(bundle_deinit) struct bundle read = {.fd = -1};
    uint64_t size = (uint64_t)MAX(lseek(fd, 0, SEEK_END), 0);
    uint64_t offset;

    TRY(find_manifest(fd, size, &offset));
    TRY(read_file_part(fd, offset, size - offset, &manifest));
    TRY(parse_manifest(&read, cursor_over(manifest.data, manifest.size)));
    if (read.files.count == 0)
        return error_new("the bundle is empty");
    read.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    *bundle = TAKE_AND_RESET(read, (struct bundle){0});
    return NULL;
}

static struct error *read_contents(int fd, const struct bundled_file *file, struct buffer *contents)
{
    CLEANUP(buffer_deinit) struct buffer packed = {0};

    if (file->packed_size == 0)
        return read_file_part(fd, file->offset, file->size, contents);
    TRY(read_file_part(fd, file->offset, file->packed_size, &packed));
    return inflate_part(cursor_over(packed.data, packed.size), file->size, contents);
}

int bundle_open_file(const struct bundle *bundle, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    uint32_t number;

    if (!interner_find(&bundle->names, name, strlen(name), &number))
        return -1;
    CLEANUP(error_cleanup)
    struct error *unread = read_contents(bundle->fd, &bundle->files.items[number], &contents);
    int copy = unread ? -1 : create_memory_file();
    if (copy >= 0 && write_all(copy, contents.data, contents.size) != 0)
        close_fd(&copy);
    return copy;
}

const char *bundle_file_at(const struct bundle *bundle, uint64_t offset, uint64_t *start)
{
    vec_for_each (file, &bundle->files) {
        if (file->packed_size == 0 && offset - file->offset < file->size) {
            *start = file->offset;
            return interner_get(&bundle->names, (uint32_t)(file - bundle->files.items));
        }
    }
    return NULL;
}
