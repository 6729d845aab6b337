#include "formats/zip_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/limits.h"

enum {
    HEADER_SIGNATURE = 0x04034b50,
    ENTRY_SIGNATURE = 0x02014b50,
    END_SIGNATURE = 0x06054b50,
    LOCATOR_SIGNATURE = 0x07064b50,
    END64_SIGNATURE = 0x06064b50,

    HEADER_SIZE = 30,
    ENTRY_SIZE = 46,
    END_SIZE = 22,
    LOCATOR_SIZE = 20,
    END64_SIZE = 56,

    IS_ENCRYPTED = 1, /* among a member's flags */
    EXTRA_ZIP64 = 1,
};

struct error *zip_damaged(void)
{
    return error_hint(error_new("the zip archive is damaged"), "Copy or download it again.");
}

static struct error *take(struct zip_directory *directory, size_t size, struct cursor *bytes)
{
    struct error *error = input_take(&directory->input, size, bytes);

    if (!error_is(error, ERROR_TRUNCATED))
        return error;
    error_destroy(error);
    return zip_damaged();
}

/* Gives what follows its signature. */
static struct error *read_record(struct zip_directory *directory, uint64_t offset,
                                 uint32_t signature, size_t size, struct cursor *record)
{
    if (offset > directory->archive_size)
        return zip_damaged();
    if (offset != directory->input.offset)
        TRY(input_seek(&directory->input, offset));
    TRY(take(directory, size, record));
    return cursor_u32(record) == signature ? NULL : zip_damaged();
}

static struct error *read_end64(struct zip_directory *directory, uint64_t offset)
{
    struct cursor end;

    TRY(read_record(directory, offset, END64_SIGNATURE, END64_SIZE, &end));
    directory->count = load_u64(end.at + 28);
    directory->start = load_u64(end.at + 44);
    return NULL;
}

/* Only a comment may follow the last record. */
static struct error *read_end(struct zip_directory *directory)
{
    size_t size = MIN(directory->archive_size, LOCATOR_SIZE + END_SIZE + UINT16_MAX);
    struct cursor tail;

    TRY(input_seek(&directory->input, directory->archive_size - size));
    TRY(take(directory, size, &tail));
    for (size_t at = excess(size + 1, END_SIZE); at-- > 0;) {
        const uint8_t *end = tail.at + at;
        if (load_u32(end) != END_SIGNATURE)
            continue;
        if (at >= LOCATOR_SIZE && load_u32(end - LOCATOR_SIZE) == LOCATOR_SIGNATURE)
            return read_end64(directory, load_u64(end - LOCATOR_SIZE + 8));
        directory->count = load_u16(end + 10);
        directory->start = load_u32(end + 16);
        return NULL;
    }
    return error_hint(error_new("the zip archive is cut short: its list of files is missing"),
                      "Copy or download it again.");
}

/* Members that share their bytes would make a small archive stand for any amount of work. */
static struct error *check_members(struct zip_directory *directory)
{
    uint64_t room = directory->archive_size;
    struct zip_member member;

    TRY(check_limit(MAX_FOLDER_FILES, directory->count));
    directory->next = directory->start;
    for (uint64_t i = 0; i < directory->count; i++) {
        TRY(zip_directory_read(directory, &member));
        if (__builtin_sub_overflow(room, member.stored_size, &room))
            return error_new("the zip archive is damaged: its files claim more bytes than it has");
    }
    directory->next = directory->start;
    return NULL;
}

struct error *zip_directory_init(struct zip_directory *directory, int fd)
{
    struct stat status;
    int copy =
        fstat(fd, &status) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        return error_os(errno, "cannot read the zip archive");
    *directory = (struct zip_directory){.archive_size = (uint64_t)status.st_size};
    TRY(stream_from_fd(copy, &directory->input.stream));
    return read_end(directory) ?: check_members(directory);
}

void zip_directory_deinit(struct zip_directory *directory)
{
    input_deinit(&directory->input);
    buffer_deinit(&directory->name);
}

/* Each number that did not fit into 32 bits is given again, in this order. */
static void read_extras(struct cursor extras, struct zip_member *member)
{
    uint64_t *const numbers[] = {&member->size, &member->stored_size, &member->header};

    while (cursor_left(&extras) > 0 && !extras.overrun) {
        uint16_t kind = cursor_u16(&extras);
        struct cursor extra = cursor_slice(&extras, cursor_u16(&extras));
        for (size_t i = 0; kind == EXTRA_ZIP64 && i < ARRAY_SIZE(numbers); i++) {
            if (*numbers[i] == UINT32_MAX)
                *numbers[i] = cursor_u64(&extra);
        }
    }
}

struct error *zip_directory_read(struct zip_directory *directory, struct zip_member *member)
{
    struct cursor entry, name, extras, comment;

    TRY(read_record(directory, directory->next, ENTRY_SIGNATURE, ENTRY_SIZE, &entry));
    cursor_take(&entry, 4); /* versions */
    member->is_encrypted = cursor_u16(&entry) & IS_ENCRYPTED;
    member->method = cursor_u16(&entry);
    cursor_take(&entry, 4); /* its time */
    member->checksum = cursor_u32(&entry);
    member->stored_size = cursor_u32(&entry);
    member->size = cursor_u32(&entry);
    size_t name_size = cursor_u16(&entry);
    size_t extras_size = cursor_u16(&entry);
    size_t comment_size = cursor_u16(&entry);
    cursor_take(&entry, 8); /* its disk and attributes */
    member->header = cursor_u32(&entry);

    TRY(take(directory, name_size, &name));
    buffer_clear(&directory->name);
    /* Windows PowerShell writes its own separator. */
    for (size_t i = 0; i < name_size; i++)
        buffer_u8(&directory->name, name.at[i] == '\\' ? '/' : name.at[i]);
    TRY(take(directory, extras_size, &extras));
    read_extras(extras, member);
    TRY(take(directory, comment_size, &comment));
    directory->next = directory->input.offset;
    return buffer_check(&directory->name);
}

struct error *zip_directory_seek(struct zip_directory *directory, const struct zip_member *member)
{
    struct cursor header;

    TRY(read_record(directory, member->header, HEADER_SIGNATURE, HEADER_SIZE, &header));
    cursor_take(&header, 22); /* what the directory has too */
    size_t name_size = cursor_u16(&header);
    return take(directory, name_size + cursor_u16(&header), &header);
}
