#include "snapshot_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/descriptor_message.h"
#include "base/snapshot_protocol.h"
#include "base/units.h"
#include "host.h"

static int open_file(const char *path, int access)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, access);
}

static void close_between(unsigned first, unsigned last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    for (unsigned fd = first, limit = (unsigned)host_descriptor_limit(); fd <= last && fd < limit;)
        syscall(SYS_close, fd++);
}

/* A connection that the service closes must not stay open here. */
static void close_all_but(int one, int other)
{
    unsigned low = (unsigned)MIN(one, other), high = (unsigned)MAX(one, other);

    if (low > 0)
        close_between(0, low - 1);
    close_between(low + 1, high - 1);
    close_between(high + 1, ~0U);
}

static void become_first_to_die(void)
{
    int score = open_file("/proc/self/oom_score_adj", O_WRONLY);

    syscall(SYS_write, score, "1000", strlen("1000"));
    syscall(SYS_close, score);
    syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL);
    syscall(SYS_prctl, PR_SET_NAME, SNAPSHOT_PROCESS_NAME);
}

static uintptr_t take_address(const char **at)
{
    uintptr_t address = 0;

    for (; **at > '-'; ++*at)
        address = address << 4 | (uintptr_t)(**at <= '9' ? **at - '0' : **at - 'a' + 10);
    ++*at;
    return address;
}

/* A line reads "START-END rw-s ... PATH". */
static bool unshare_mapping(const char *line, bool is_writable)
{
    uintptr_t start = take_address(&line);
    size_t size = take_address(&line) - start;

    if (!start || line[0] != 'r' || (line[1] == 'w') != is_writable || line[3] != 's' ||
        !strstr(line, "/memfd:doublemapper"))
        return true;
    long copy = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0L);
    if (copy == -1)
        return false;
    memcpy((void *)copy, (const void *)start, size); /* NOLINT(performance-no-int-to-ptr) */
    return syscall(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != -1;
}

/* Under W^X, types and statics lie in shared memory, which a fork does not freeze. */
static bool unshare_runtime_memory(bool is_writable)
{
    int maps = open_file("/proc/self/maps", O_RDONLY);
    char text[16 * KB];
    long added = -1;
    bool is_whole = true;

    for (size_t size = 0;
         maps >= 0 && (added = syscall(SYS_read, maps, text + size, sizeof(text) - size)) > 0;) {
        char *line = text;
        size += (size_t)added;
        for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
            *end = '\0';
            is_whole = is_whole && unshare_mapping(line, is_writable);
        }
        size -= (size_t)(line - text);
        memmove(text, line, size);
    }
    return is_whole && added == 0 && syscall(SYS_close, maps) == 0;
}

static bool open_own_files(int files[SNAPSHOT_FILES])
{
    static const char *const paths[] = {
        [SNAPSHOT_MEM] = "/proc/self/mem",     [SNAPSHOT_MAPS] = "/proc/self/maps",
        [SNAPSHOT_SMAPS] = "/proc/self/smaps", [SNAPSHOT_PAGEMAP] = "/proc/self/pagemap",
        [SNAPSHOT_AUXV] = "/proc/self/auxv",
    };

    for (size_t i = 0; i < SNAPSHOT_FILES; i++) {
        if ((files[i] = open_file(paths[i], O_RDONLY)) < 0)
            return false;
    }
    return true;
}

static bool send_report(int socket, bool is_ready, const int files[SNAPSHOT_FILES])
{
    struct snapshot_report report = {is_ready ? SNAPSHOT_TAKEN : SNAPSHOT_NOT_SERVED,
                                     (uint32_t)errno};
    struct descriptor_message message;

    descriptor_message_init(&message, &report, sizeof(report), files,
                            is_ready ? SNAPSHOT_FILES : 0);
    return syscall(SYS_sendmsg, socket, &message.header, MSG_NOSIGNAL) > 0 && is_ready;
}

/* The thread's own variables lie just above its stack. */
static bool is_near_own_stack(const struct snapshot_range *range)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);

    return range->start < here + MB && range->start + range->size > here - MB;
}

static void serve(int parent, int socket)
{
    struct pollfd watched[] = {{socket, POLLIN}, {parent, POLLIN}};
    struct snapshot_range range;

    while (syscall(SYS_ppoll, watched, ARRAY_SIZE(watched), NULL, NULL, 0L) > 0 &&
           !watched[1].revents &&
           syscall(SYS_read, socket, &range, sizeof(range)) == sizeof(range)) {
        if (!is_near_own_stack(&range))
            syscall(SYS_madvise, range.start, range.size, MADV_DONTNEED);
    }
}

void snapshot_copy_run(int parent, int socket)
{
    int files[SNAPSHOT_FILES];

    close_all_but(parent, socket);
    bool is_ready = unshare_runtime_memory(true);
    syscall(SYS_write, parent, "", 1L);

    become_first_to_die();
    is_ready = is_ready && unshare_runtime_memory(false) && open_own_files(files);
    if (send_report(socket, is_ready, files)) {
        /* Should it crash, it writes no core of the service. */
        syscall(SYS_prctl, PR_SET_DUMPABLE, 0L);
        serve(parent, socket);
    }
    for (;;)
        syscall(SYS_exit_group, 0);
}
