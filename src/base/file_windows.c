#include "base/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/windows/win32.h"

static char *users_temporary_directory;

int write_all(int fd, const void *bytes, size_t size)
{
    return write_every_byte(fd, bytes, size);
}

static void find_temporary_directory(void)
{
    wchar_t path[MAX_PATH + 2];
    DWORD length = GetTempPathW(ARRAY_SIZE(path), path);

    if (length == 0 || length >= ARRAY_SIZE(path))
        return;
    path[length - 1] = L'\0'; /* a backslash */
    users_temporary_directory = utf8_from_wide(path);
}

const char *temporary_directory(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *chosen = getenv("TMPDIR");

    pthread_once(&once, find_temporary_directory);
    return chosen && *chosen ? chosen : users_temporary_directory ?: ".";
}

const char *roomy_temporary_directory(void)
{
    return temporary_directory();
}

void append_cache_directory(struct buffer *path)
{
    buffer_puts(path, getenv("LOCALAPPDATA") ?: temporary_directory());
}

/* The name comes in the form that other libraries, too, can open however long it is. */
static int create_with_new_name(const char *directory, struct buffer *path, DWORD rights)
{
    static atomic_uint count;

    buffer_printf(path, "%s/.clrlens-%d-%" PRIx64 "-%u", directory, getpid(), (uint64_t)clock_utc(),
                  count++);
    CLEANUP(free_pointer) wchar_t *wide = path->failed ? NULL : wide_path(buffer_string(path));
    CLEANUP(free_pointer) char *extended = wide ? utf8_from_wide(wide) : NULL;
    if (!extended)
        return -1;
    buffer_clear(path);
    buffer_puts(path, extended);
    return descriptor_of(CreateFileW(wide, GENERIC_READ | GENERIC_WRITE | rights,
                                     FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                                     CREATE_NEW, 0, NULL),
                         DESCRIPTOR_FILE);
}

int create_unique_file(const char *directory, struct buffer *path)
{
    return create_with_new_name(directory, path, 0);
}

static bool set_doomed(int fd, bool is_doomed)
{
    FILE_DISPOSITION_INFO disposition = {is_doomed};

    return SetFileInformationByHandle(handle_of(fd), FileDispositionInfo, &disposition,
                                      sizeof(disposition));
}

/* It has a name after all, which goes with its last handle. */
int create_nameless_file(const char *directory)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    int fd = create_with_new_name(directory, &path, DELETE);

    if (fd >= 0 && !set_doomed(fd, true)) {
        close_fd(&fd);
        unlink(buffer_string(&path));
    }
    return fd;
}

int give_file_name(int fd, const char *path)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_path(path);
    size_t name_size = wide ? wcslen(wide) * sizeof(*wide) : 0;
    CLEANUP(free_pointer) FILE_RENAME_INFO *naming = calloc(1, sizeof(*naming) + name_size);

    if (!wide || !naming)
        return -1;
    naming->FileNameLength = (DWORD)name_size;
    memcpy((char *)naming + offsetof(FILE_RENAME_INFO, FileName), wide, name_size);
    if (set_doomed(fd, false) && SetFileInformationByHandle(handle_of(fd), FileRenameInfo, naming,
                                                            (DWORD)(sizeof(*naming) + name_size)))
        return 0;
    fail_with_last_error();
    set_doomed(fd, true);
    return -1;
}

int create_memory_file(void)
{
    return create_nameless_file(temporary_directory());
}

/* To open \\host\share would send the user's credentials to that host. */
bool is_local_path(const char *path)
{
    if (isalpha((uint8_t)path[0]) && path[1] == ':')
        return path[2] == '\\' || path[2] == '/';
    return path[0] == '/' && !strchr("/\\?", path[1]);
}

int reopen_regular_file(int located)
{
    if (!is_regular_and_filled(located) || lseek(located, 0, SEEK_SET) < 0)
        return -1;
    return fcntl(located, F_DUPFD_CLOEXEC, 0);
}

int open_regular_file(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return -1;
    return open(path, O_RDONLY);
}
