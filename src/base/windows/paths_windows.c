#include <dirent.h>

#include "base/buffer.h"
#include "base/match.h"
#include "base/windows/win32.h"

#define EXTENDED "\\\\?\\"
#define EXTENDED_SHARE EXTENDED "UNC"
#define DEVICE "\\\\.\\"

/* As on Linux, a file that we have open may be read, written, renamed and removed. */
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

enum {
    LONGEST_PATH = 1 << 15
};

struct directory {
    int fd;
    HANDLE search;
    WIN32_FIND_DATAW found;
    bool has_found;
    struct dirent entry;
};

static char *full_path(const char *path)
{
    CLEANUP(free_pointer) wchar_t *typed = wide_from_utf8(path);
    wchar_t full[LONGEST_PATH];
    DWORD length = typed ? GetFullPathNameW(typed, LONGEST_PATH, full, NULL) : 0;

    errno = length >= LONGEST_PATH ? ENAMETOOLONG : length > 0 || !typed ? ENOMEM : ENOENT;
    return length > 0 && length < LONGEST_PATH ? utf8_from_wide(full) : NULL;
}

wchar_t *wide_path(const char *path)
{
    CLEANUP(free_pointer) char *full = full_path(path);
    CLEANUP(buffer_deinit) struct buffer extended = {0};

    if (!full)
        return NULL;
    if (starts_with(full, EXTENDED) || starts_with(full, DEVICE))
        buffer_puts(&extended, full);
    else if (starts_with(full, "\\\\"))
        buffer_printf(&extended, EXTENDED_SHARE "%s", full + 1);
    else
        buffer_printf(&extended, EXTENDED "%s", full);
    return extended.failed ? NULL : wide_from_utf8(buffer_string(&extended));
}

static int create_file(const char *path, DWORD rights, DWORD disposition, DWORD flags)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_path(path);

    /* Whoever serves a pipe of that name may learn who we are, but not act as us. */
    flags |= SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION;
    if (!wide)
        return -1;
    return descriptor_of(CreateFileW(wide, rights, SHARE_ALL, NULL, disposition, flags, NULL),
                         DESCRIPTOR_FILE);
}

/* A new file has the rights that its folder passes on, whatever the mode. */
int open(const char *path, int flags, ...)
{
    DWORD rights = (flags & O_WRONLY ? 0 : GENERIC_READ) | (flags & O_ACCMODE ? GENERIC_WRITE : 0);
    DWORD existing = flags & O_TRUNC ? TRUNCATE_EXISTING : OPEN_EXISTING;
    DWORD created = flags & O_EXCL ? CREATE_NEW : flags & O_TRUNC ? CREATE_ALWAYS : OPEN_ALWAYS;
    struct stat status;
    int fd = create_file(path, rights, flags & O_CREAT ? created : existing,
                         flags & O_ACCMODE ? 0 : FILE_FLAG_BACKUP_SEMANTICS);

    if (fd < 0 && errno == EACCES)
        errno = stat(path, &status) == 0 && S_ISDIR(status.st_mode) && flags ? EISDIR : EACCES;
    return fd;
}

/* With links followed, and in the form that people know. */
static char *path_of(int fd)
{
    wchar_t wide[LONGEST_PATH];
    DWORD length = GetFinalPathNameByHandleW(handle_of(fd), wide, LONGEST_PATH, 0);

    if (length == 0 || length >= LONGEST_PATH)
        return fail_with_last_error(), NULL;
    char *path = utf8_from_wide(wide);
    if (!path || !starts_with(path, EXTENDED))
        return path;
    bool is_share = starts_with(path, EXTENDED_SHARE "\\");
    const char *rest = path + strlen(is_share ? EXTENDED_SHARE : EXTENDED);
    memmove(path + is_share, rest, strlen(rest) + 1);
    return path;
}

char *realpath(const char *path, __attribute__((unused)) char *must_be_null)
{
    CLEANUP(close_fd) int fd = create_file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);

    return fd < 0 ? NULL : path_of(fd);
}

static char *path_within(int directory, const char *name)
{
    CLEANUP(free_pointer) char *parent = path_of(directory);
    char *path;

    return parent && asprintf(&path, "%s/%s", parent, name) >= 0 ? path : NULL;
}

int openat(int directory, const char *path, int flags)
{
    CLEANUP(free_pointer) char *whole = path_within(directory, path);

    return whole ? open(whole, flags) : -1;
}

int fstat(int fd, struct stat *status)
{
    BY_HANDLE_FILE_INFORMATION file;
    DWORD type = GetFileType(handle_of(fd));

    *status = (struct stat){.st_mode = type == FILE_TYPE_CHAR ? S_IFCHR : S_IFIFO};
    if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE)
        return 0;
    if (!GetFileInformationByHandle(handle_of(fd), &file))
        return fail_with_last_error();
    *status = (struct stat){
        .st_dev = file.dwVolumeSerialNumber,
        .st_ino = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        .st_mode = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? S_IFDIR : S_IFREG,
        .st_size = (off_t)((uint64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow),
    };
    return 0;
}

int stat(const char *path, struct stat *status)
{
    CLEANUP(free_pointer) char *full = full_path(path);

    /* To open a pipe, even to look at it, would use up its server's connection. */
    if (full && starts_with(full, DEVICE)) {
        *status = (struct stat){.st_mode = S_IFIFO};
        return 0;
    }
    CLEANUP(close_fd) int fd = create_file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    return fd < 0 ? -1 : fstat(fd, status);
}

static bool is_link(const WIN32_FIND_DATAW *found)
{
    return found->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT &&
           IsReparseTagNameSurrogate(found->dwReserved0);
}

static HANDLE find_first(const char *pattern, WIN32_FIND_DATAW *found)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_path(pattern);
    HANDLE search = wide ? FindFirstFileW(wide, found) : NULL;

    return search == INVALID_HANDLE_VALUE ? (fail_with_last_error(), NULL) : search;
}

int lstat(const char *path, struct stat *status)
{
    WIN32_FIND_DATAW found;
    HANDLE search = find_first(path, &found);

    if (search)
        FindClose(search);
    if (!search || !is_link(&found))
        return stat(path, status);
    *status = (struct stat){.st_mode = S_IFLNK};
    return 0;
}

int fstatat(int directory, const char *path, struct stat *status, __attribute__((unused)) int flags)
{
    CLEANUP(free_pointer) char *whole = path_within(directory, path);

    return whole ? stat(whole, status) : -1;
}

/* It tells only whether the file is there. */
int access(const char *path, __attribute__((unused)) int mode)
{
    return stat(path, &(struct stat){0});
}

int mkdir(const char *path, __attribute__((unused)) unsigned mode)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_path(path);

    return !wide ? -1 : CreateDirectoryW(wide, NULL) ? 0 : fail_with_last_error();
}

int unlink(const char *path)
{
    CLEANUP(free_pointer) wchar_t *wide = wide_path(path);

    return !wide ? -1 : DeleteFileW(wide) ? 0 : fail_with_last_error();
}

/*
 * Windows does not replace a file that is open, such as the older half of a ring, but it does move
 * and remove one whose openers allow that, as we do.
 */
static bool replace_open_file(const wchar_t *from, const wchar_t *to)
{
    wchar_t aside[LONGEST_PATH + 32];

    if (GetFileAttributesW(to) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY))
        return false;
    if (!MoveFileExW(to, wcscat(wcscpy(aside, from), L"-replaced"), 0))
        return false;
    if (MoveFileExW(from, to, 0)) {
        DeleteFileW(aside);
        return true;
    }
    MoveFileExW(aside, to, 0);
    return false;
}

int rename(const char *from, const char *to)
{
    CLEANUP(free_pointer) wchar_t *wide_from = wide_path(from);
    CLEANUP(free_pointer) wchar_t *wide_to = wide_path(to);

    if (!wide_from || !wide_to)
        return -1;
    if (MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING))
        return 0;
    fail_with_last_error();
    return errno == EACCES && replace_open_file(wide_from, wide_to) ? 0 : -1;
}

char *dirname(char *path)
{
    static char here[] = ".";
    size_t drive = path[0] && path[1] == ':' ? 2 : 0, length = strlen(path);

    while (length > drive && !strchr("/\\", path[length - 1]))
        length--;
    if (length == 0)
        return here;
    /* A root keeps its separator, and "C:" is that drive's current folder only with a dot. */
    if (length == drive && path[length])
        path[length++] = '.';
    else if (length > drive + 1)
        length--;
    path[length] = '\0';
    return path;
}

DIR *fdopendir(int fd)
{
    CLEANUP(free_pointer) char *pattern = path_within(fd, "*");
    CLEANUP(free_pointer) DIR *directory = pattern ? malloc(sizeof(*directory)) : NULL;

    if (!directory)
        return NULL;
    *directory = (DIR){fd, .has_found = true};
    directory->search = find_first(pattern, &directory->found);
    return directory->search ? TAKE(directory) : NULL;
}

struct dirent *readdir(DIR *directory)
{
    struct dirent *entry = &directory->entry;

    if (!directory->has_found)
        return NULL;
    *entry = (struct dirent){is_link(&directory->found) ? DT_LNK : DT_UNKNOWN};
    WideCharToMultiByte(CP_UTF8, 0, directory->found.cFileName, -1, entry->d_name,
                        sizeof(entry->d_name), NULL, NULL);
    directory->has_found = FindNextFileW(directory->search, &directory->found);
    return entry;
}

int closedir(DIR *directory)
{
    FindClose(directory->search);
    close(directory->fd);
    free(directory);
    return 0;
}
