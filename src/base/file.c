#include "base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"

struct descriptor_path descriptor_path(int fd)
{
    struct descriptor_path path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

static int write_every_byte(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return errno;
        done += (size_t)written;
    }
    return 0;
}

bool has_proc(void)
{
    return access("/proc/self/fd", X_OK) == 0;
}

struct error *check_proc(void)
{
    if (has_proc())
        return NULL;
    return error_hint(error_new("/proc is not mounted, and processes are reached through it"),
                      "Mount it with 'mount -t proc proc /proc'. Files can be read without it.");
}

/* These two signals go to the thread that wrote, which can take them back if it blocks them. */
int write_all(int fd, const void *bytes, size_t size)
{
    sigset_t raised;
    sigset_t before;

    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    int errnum = write_every_byte(fd, bytes, size);
    if (errnum == EPIPE || errnum == EFBIG)
        TEMP_FAILURE_RETRY(sigtimedwait(&raised, NULL, &(struct timespec){0}));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return errnum;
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

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

struct error *create_scratch_file(const char *directory, struct buffer *path, int *fd)
{
    assert(path->size == 0);
    buffer_printf(path, "%s/.clrlens-XXXXXX", directory);
    TRY(buffer_check(path));
    *fd = mkostemp(path->data, O_CLOEXEC);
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

    *fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (*fd >= 0)
        return NULL;
    /* Not every file system has O_TMPFILE. */
    TRY(create_scratch_file(directory, &path, fd));
    unlink(buffer_string(&path));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    enum {
        MOST_DESCRIPTORS = 16
    };

    nftw(path, remove_entry, MOST_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *path_base_name(const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

static int open_if_regular(int located, const char *path)
{
    struct stat status;

    if (located < 0 || fstat(located, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0)
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

int reopen_regular_file(int located)
{
    return open_if_regular(located, descriptor_path(located).text);
}

int open_regular_file(const char *path)
{
    CLEANUP(close_fd) int located = open(path, O_PATH | O_CLOEXEC);

    /* Only /proc makes sure that the file is still the one that was checked. */
    return located < 0 || has_proc() ? reopen_regular_file(located)
                                     : open_if_regular(located, path);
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
