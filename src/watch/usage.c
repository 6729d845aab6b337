#include "watch/usage.h"

#include <fcntl.h>
#include <xxhash.h>

#include "base/clock.h"
#include "capture/process/lines.h"
#include "capture/process/process.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    USER_TIME = 11,
    SYSTEM_TIME = 12,
    THREADS = 17,
    START_TIME = 19,
    RESIDENT_PAGES = 21,
    START_OF_STACK = 25,
};

int usage_open(pid_t pid)
{
    return open(proc_path(pid, "stat").text, O_RDONLY | O_CLOEXEC);
}

static uint64_t field(const char *fields, unsigned index)
{
    return strtoull(skip_words(fields, index), NULL, 10);
}

bool usage_read(int fd, struct usage *usage)
{
    char text[1024];
    ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
    const char *name_end = size > 0 ? memrchr(text, ')', (size_t)size) : NULL;

    if (!name_end)
        return false;
    text[size] = '\0';
    const char *fields = skip_words(name_end, 1);
    long ticks = sysconf(_SC_CLK_TCK);
    *usage = (struct usage){
        .state = *fields,
        .user_seconds = (double)field(fields, USER_TIME) / (double)ticks,
        .system_seconds = (double)field(fields, SYSTEM_TIME) / (double)ticks,
        .resident_bytes = field(fields, RESIDENT_PAGES) * (uint64_t)getpagesize(),
        .threads = field(fields, THREADS),
        .start_ticks = field(fields, START_TIME),
        .image = XXH3_64bits_withSeed(text, (size_t)(name_end - text),
                                      field(fields, START_OF_STACK) ^ field(fields, START_TIME)),
    };
    usage->age = clock_read(CLOCK_BOOTTIME) - (int64_t)usage->start_ticks * (SECOND / ticks);
    return true;
}
