#include "base/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct descriptor_path descriptor_path(int fd)
{
    struct descriptor_path path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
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

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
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

const char *roomy_temporary_directory(void)
{
    return getenv("TMPDIR") ?: "/var/tmp";
}

void append_cache_directory(struct buffer *path)
{
    const char *cache = getenv("XDG_CACHE_HOME");

    if (cache && *cache == '/')
        buffer_puts(path, cache);
    else
        buffer_printf(path, "%s/.cache", getenv("HOME") ?: "");
}

int create_unique_file(const char *directory, struct buffer *path)
{
    buffer_printf(path, "%s/.clrlens-XXXXXX", directory);
    return path->failed ? -1 : mkostemp(path->data, O_CLOEXEC);
}

/* It gets its name through /proc. */
int create_nameless_file(const char *directory)
{
    return has_proc() ? open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
}

int give_file_name(int fd, const char *path)
{
    return linkat(AT_FDCWD, descriptor_path(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

int create_memory_file(void)
{
    return memfd_create("clrlens", MFD_CLOEXEC);
}

bool is_local_path(const char *path)
{
    return *path == '/';
}

static int open_if_regular(int located, const char *path)
{
    if (!is_regular_and_filled(located))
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
