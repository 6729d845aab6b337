/*
 * The part of POSIX and GNU C that the portable code uses, on Windows. The compiler puts it before
 * every file. Paths and variables are UTF-8, a path may have any length, and all bytes are binary.
 * The C runtime's own functions have none of those properties, so their names are taken over.
 */
#pragma once

#include <sys/types.h>

/* Windows' ids have 32 bits. */
#define pid_t int
typedef unsigned uid_t;
typedef unsigned gid_t;

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* As the name of a format, it would stand for Microsoft's dialect. Nothing calls the function. */
#define printf gnu_printf

#undef PATH_MAX
#define PATH_MAX 4096
#define NAME_MAX 255

#define EDQUOT 200
#define ESTALE 201

/* No call is ever interrupted. */
#define TEMP_FAILURE_RETRY(call) (call)

/* For base/embed.h: the assembler has these two only for ELF. */
__asm__(".macro .pushsection name\n.section .rdata,\"dr\"\n.endm\n"
        ".macro .popsection\n.text\n.endm");

/* Descriptors */

#define O_CLOEXEC 0
#define O_DIRECTORY 0
#define O_NOCTTY 0
#define O_NONBLOCK 0
#define F_DUPFD_CLOEXEC 1

#undef ftruncate
#undef lseek
#define close posix_close
#define ftruncate posix_ftruncate
#define isatty posix_isatty
#define lseek posix_lseek
#define read posix_read
#define write posix_write

int close(int fd);
int fcntl(int fd, int command, int lowest);
int ftruncate(int fd, off_t size);
int isatty(int fd);
off_t lseek(int fd, off_t offset, int whence);
ssize_t pread(int fd, void *into, size_t size, off_t offset);
ssize_t read(int fd, void *into, size_t size);
ssize_t write(int fd, const void *bytes, size_t size);

/* Paths */

#undef fstat
#undef stat
#define access posix_access
#define dirname posix_dirname
#define fstat posix_fstat
#define mkdir posix_mkdir
#define open posix_open
#define rename posix_rename
#define stat posix_stat
#define unlink posix_unlink

#define S_IFLNK 0xa000
#define S_ISLNK(mode) (((mode)&S_IFMT) == S_IFLNK)

struct stat {
    uint64_t st_dev;
    uint64_t st_ino;
    unsigned st_mode; /* only the kind of file */
    off_t st_size;
};

int access(const char *path, int mode);
char *dirname(char *path);
int fstat(int fd, struct stat *status);
int fstatat(int directory, const char *path, struct stat *status, int flags);
int lstat(const char *path, struct stat *status);
int mkdir(const char *path, unsigned mode);
int open(const char *path, int flags, ...);
int openat(int directory, const char *path, int flags);
char *realpath(const char *path, char *must_be_null);
int rename(const char *from, const char *to);
int stat(const char *path, struct stat *status);
int unlink(const char *path);

/* Text, sorting and time */

#define getenv posix_getenv
#define gmtime_r posix_gmtime_r
#define localtime_r posix_localtime_r
#define qsort posix_qsort
#define sigdescr_np strsignal
#define valloc malloc

#define _SC_NPROCESSORS_ONLN 1

char *getenv(const char *name);
struct tm *gmtime_r(const time_t *seconds, struct tm *parts);
struct tm *localtime_r(const time_t *seconds, struct tm *parts);
void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);
void *memrchr(const void *bytes, int wanted, size_t size);
char *stpncpy(char *into, const char *text, size_t size);
char *strcasestr(const char *text, const char *wanted);
char *strchrnul(const char *text, int wanted);
char *strndup(const char *text, size_t size);
char *strsep(char **rest, const char *separators);
const char *strsignal(int number);
int strverscmp(const char *left, const char *right);
long sysconf(int name);
time_t timegm(struct tm *parts);

/* These two keep equal items in their order, as glibc's do, so that ties fall the same way. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void qsort_r(void *items, size_t count, size_t size,
             int (*compare)(const void *, const void *, void *), void *context);
