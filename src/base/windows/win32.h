/* Windows' own interface, for the files named *_windows.c, and what joins it to ours. */
#pragma once

#include "base/error.h"

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>

/* These three names stay those of our kinds of errors. */
#undef ERROR_BUSY
#undef ERROR_CANCELLED
#undef ERROR_TIMEOUT

/* The results are for free(), or NULL without memory. What is not valid becomes U+FFFD. */
wchar_t *wide_from_utf8(const char *text);
char *utf8_from_wide(const wchar_t *text);

/* Absolute, and in the form that has no limit of 260 characters; or NULL and errno. */
wchar_t *wide_path(const char *path);

/* As error_os(), in Windows' words, with the nearest errno. */
MUST_USE NEVER_NULL PRINTF_LIKE(2) struct error *error_windows(DWORD code, const char *format, ...);

/* Sets errno from GetLastError(), and gives -1. */
int fail_with_last_error(void);

/* For CLEANUP. Neither NULL nor INVALID_HANDLE_VALUE is closed. */
static inline void close_handle(HANDLE *handle)
{
    if (*handle && *handle != INVALID_HANDLE_VALUE)
        CloseHandle(*handle);
    *handle = NULL;
}

/* A descriptor above 2 is a handle, whose two spare bits say what kind it is. */
enum descriptor_kind {
    DESCRIPTOR_FILE,
    DESCRIPTOR_WAITABLE,   /* such as an event; it is readable while it is signalled */
    DESCRIPTOR_CONNECTION, /* a pipe opened for overlapped I/O; reading it never waits */
    DESCRIPTOR_KIND_MASK
};

/* For the handle that a call has just given; after a failure, -1 and errno. */
int descriptor_of(HANDLE handle, enum descriptor_kind kind);
HANDLE handle_of(int fd);

static inline enum descriptor_kind descriptor_kind(int fd)
{
    return fd > STDERR_FILENO ? fd & DESCRIPTOR_KIND_MASK : DESCRIPTOR_FILE;
}

/* Whether the descriptor is a pipe that nobody reads any more. */
bool has_lost_reader(int fd);
