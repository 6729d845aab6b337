#include "base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/units.h"

int write_every_byte(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

struct error *read_descriptor(int fd, const char *name, size_t limit, struct buffer *contents)
{
    for (size_t total = 0; total <= limit;) {
        TRY_ALLOC(buffer_reserve(contents, 4 * KB));
        ssize_t added = TEMP_FAILURE_RETRY(
            read(fd, contents->data + contents->size, contents->capacity - contents->size));
        if (added <= 0)
            return added < 0 ? error_os(errno, "cannot read %s", name) : NULL;
        contents->size += (size_t)added;
        total += (size_t)added;
    }
    return error_new("%s is larger than %s", name, human_bytes(limit).text);
}

struct error *read_file(const char *path, size_t limit, struct buffer *contents)
{
    CLEANUP(close_fd) int fd = TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));

    if (fd < 0)
        return error_os(errno, "cannot open %s", path);
    return read_descriptor(fd, path, limit, contents);
}

struct error *create_scratch_file(const char *directory, struct buffer *path, int *fd)
{
    assert(path->size == 0);
    *fd = create_unique_file(directory, path);
    TRY(buffer_check(path));
    if (*fd >= 0)
        return NULL;
    struct error *error = error_os(errno, "cannot create a temporary file in %s", directory);
    if (strcmp(directory, temporary_directory()) != 0)
        return error;
    return error_hint(error, "Set TMPDIR to a directory that you may write to.");
}

struct error *open_scratch_file(const char *directory, int *fd)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    *fd = create_nameless_file(directory);
    if (*fd >= 0)
        return NULL;
    TRY(create_scratch_file(directory, &path, fd));
    unlink(buffer_string(&path));
    return NULL;
}

const char *path_base_name(const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

bool is_regular_and_filled(int fd)
{
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

const char *errno_name(int errnum)
{
#define NAME(code) [code] = #code
    static const char *const names[] = {
        NAME(EPERM),      NAME(ENOENT), NAME(EINTR),  NAME(EIO),          NAME(ENXIO),
        NAME(EBADF),      NAME(EAGAIN), NAME(ENOMEM), NAME(EACCES),       NAME(EFAULT),
        NAME(EBUSY),      NAME(EEXIST), NAME(EXDEV),  NAME(ENODEV),       NAME(ENOTDIR),
        NAME(EISDIR),     NAME(EINVAL), NAME(ENFILE), NAME(EMFILE),       NAME(ETXTBSY),
        NAME(EFBIG),      NAME(ENOSPC), NAME(EROFS),  NAME(ENAMETOOLONG), NAME(ELOOP),
        NAME(EOPNOTSUPP), NAME(ESTALE), NAME(EDQUOT),
    };
#undef NAME
    return (size_t)errnum < ARRAY_SIZE(names) && names[errnum] ? names[errnum] : strerror(errnum);
}
