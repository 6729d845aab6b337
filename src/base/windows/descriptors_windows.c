#include <assert.h>
#include <stdatomic.h>

#include "base/unicode.h"
#include "base/windows/win32.h"

#include <winternl.h>

enum {
    LARGEST_TRANSFER = 16 << 20,
    LARGEST_CONSOLE_WRITE = 8 << 10,
    SEND_TIMEOUT_MS = 2000,
    PIPE_IS_CLOSING = 4,
};

static atomic_bool is_output_broken;

int descriptor_of(HANDLE handle, enum descriptor_kind kind)
{
    if (!handle || handle == INVALID_HANDLE_VALUE)
        return fail_with_last_error();
    return (int)(uintptr_t)handle | (int)kind;
}

HANDLE handle_of(int fd)
{
    static const DWORD streams[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};

    if (fd < 0)
        return NULL;
    return fd <= STDERR_FILENO ? GetStdHandle(streams[fd])
                               : (HANDLE)(uintptr_t)(fd & ~DESCRIPTOR_KIND_MASK);
}

int close(int fd)
{
    return CloseHandle(handle_of(fd)) ? 0 : fail_with_last_error();
}

int fcntl(int fd, __attribute__((unused)) int command, __attribute__((unused)) int lowest)
{
    HANDLE self = GetCurrentProcess(), copy = NULL;

    assert(command == F_DUPFD_CLOEXEC);
    DuplicateHandle(self, handle_of(fd), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return descriptor_of(copy, descriptor_kind(fd));
}

int isatty(int fd)
{
    return GetFileType(handle_of(fd)) == FILE_TYPE_CHAR &&
           GetConsoleMode(handle_of(fd), &(DWORD){0});
}

off_t lseek(int fd, off_t offset, int whence)
{
    LARGE_INTEGER place = {.QuadPart = offset};

    /* Windows lets anything seem to seek. */
    if (GetFileType(handle_of(fd)) != FILE_TYPE_DISK)
        return errno = ESPIPE, -1;
    return SetFilePointerEx(handle_of(fd), place, &place, (DWORD)whence) ? place.QuadPart
                                                                         : fail_with_last_error();
}

int ftruncate(int fd, off_t size)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = size};

    return SetFileInformationByHandle(handle_of(fd), FileEndOfFileInfo, &end, sizeof(end))
               ? 0
               : fail_with_last_error();
}

static ssize_t end_or_failure(void)
{
    bool is_end = GetLastError() == ERROR_HANDLE_EOF;

    fail_with_last_error();
    return is_end || errno == EPIPE ? 0 : -1;
}

static ssize_t receive(HANDLE pipe, void *into, DWORD size)
{
    OVERLAPPED overlapped = {0};
    DWORD available, done;

    if (!PeekNamedPipe(pipe, NULL, 0, NULL, &available, NULL))
        return end_or_failure();
    if (available == 0)
        return errno = EAGAIN, -1;
    if (!ReadFile(pipe, into, size, NULL, &overlapped) && GetLastError() != ERROR_IO_PENDING)
        return end_or_failure();
    return GetOverlappedResult(pipe, &overlapped, &done, TRUE) ? done : end_or_failure();
}

ssize_t read(int fd, void *into, size_t size)
{
    DWORD wanted = (DWORD)MIN(size, LARGEST_TRANSFER), done;

    if (descriptor_kind(fd) == DESCRIPTOR_CONNECTION)
        return receive(handle_of(fd), into, wanted);
    /* An empty write at a pipe's other end is not its end. */
    do {
        if (!ReadFile(handle_of(fd), into, wanted, &done, NULL))
            return end_or_failure();
    } while (done == 0 && wanted > 0 &&
             PeekNamedPipe(handle_of(fd), NULL, 0, NULL, &(DWORD){0}, NULL));
    return done;
}

/* Unlike POSIX's, it is not for two threads on one descriptor. */
ssize_t pread(int fd, void *into, size_t size, off_t offset)
{
    off_t before = lseek(fd, 0, SEEK_CUR);
    ssize_t done = before < 0 || lseek(fd, offset, SEEK_SET) < 0 ? -1 : read(fd, into, size);

    lseek(fd, before, SEEK_SET);
    return done;
}

/* A request nearly always fits into the pipe's buffer, so a peer that takes none is given up. */
static ssize_t send(HANDLE pipe, const void *bytes, DWORD size)
{
    CLEANUP(close_handle) HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    OVERLAPPED overlapped = {.hEvent = event};
    DWORD done;

    if (!event ||
        (!WriteFile(pipe, bytes, size, NULL, &overlapped) && GetLastError() != ERROR_IO_PENDING))
        return fail_with_last_error();
    if (WaitForSingleObject(event, SEND_TIMEOUT_MS) != WAIT_OBJECT_0)
        CancelIoEx(pipe, &overlapped);
    return GetOverlappedResult(pipe, &overlapped, &done, TRUE) ? (ssize_t)done
                                                               : fail_with_last_error();
}

/* As UTF-16, text shows whatever the console's code page is. */
static ssize_t show(HANDLE console, const char *text, size_t size)
{
    wchar_t wide[LARGEST_CONSOLE_WRITE];
    size_t taken = MIN(size, ARRAY_SIZE(wide));

    for (int i = 0; i < 3 && taken < size && utf8_continues(text[taken]); i++)
        taken--;
    int units = MultiByteToWideChar(CP_UTF8, 0, text, (int)taken, wide, ARRAY_SIZE(wide));
    return WriteConsoleW(console, wide, (DWORD)units, &(DWORD){0}, NULL) ? (ssize_t)taken
                                                                         : fail_with_last_error();
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    DWORD wanted = (DWORD)MIN(size, LARGEST_TRANSFER), done;

    if (descriptor_kind(fd) == DESCRIPTOR_CONNECTION)
        return send(handle_of(fd), bytes, wanted);
    if (isatty(fd))
        return show(handle_of(fd), bytes, size);
    if (WriteFile(handle_of(fd), bytes, wanted, &done, NULL))
        return done;
    fail_with_last_error();
    is_output_broken |= errno == EPIPE;
    return -1;
}

bool has_lost_reader(int fd)
{
    FILE_PIPE_LOCAL_INFORMATION pipe;

    if (GetFileType(handle_of(fd)) == FILE_TYPE_DISK)
        return false;
    return is_output_broken ||
           (NtQueryInformationFile(handle_of(fd), &(IO_STATUS_BLOCK){0}, &pipe, sizeof(pipe),
                                   FilePipeLocalInformation) == 0 &&
            pipe.NamedPipeState == PIPE_IS_CLOSING);
}
