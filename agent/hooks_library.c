#include "hooks_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/common.h"
#include "base/embed.h"

#define QUOTED(word) #word
#define NAME_OF(macro) QUOTED(macro)

/* ccache:disable */
EMBED_FILE(hooks_image, HOOKS_FILE);

static const struct hooks *find_hooks(void)
{
    return dlsym(RTLD_DEFAULT, NAME_OF(HOOKS_SYMBOL));
}

/* Beyond the limit on the size of files, a write would kill the process. */
static bool write_image(int fd)
{
    long size = (long)EMBEDDED_SIZE(hooks_image);
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= (rlim_t)size &&
           syscall(SYS_pwrite64, fd, hooks_image, size, 0L) == size &&
           fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

/*
 * The descriptor stays open. The loader knows the library by that path, and would hand it to
 * whoever loads another under the same number. The path has the pid, so that a debugger can use it.
 */
static void load_image(void)
{
    CLEANUP(close_fd)
    int fd = (int)syscall(SYS_memfd_create, "clrlens-malloc", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    char pid[16] = {0}, path[64];

    if (fd < 0 || !write_image(fd) || readlink("/proc/self", pid, sizeof(pid) - 1) < 0)
        return;
    snprintf(path, sizeof(path), "/proc/%s/fd/%d", pid, fd);
    if (dlopen(path, RTLD_NOW | RTLD_GLOBAL) && find_hooks())
        (void)TAKE_FD(fd);
}

const struct hooks *hooks_library_load(void)
{
    if (!find_hooks())
        load_image();
    return find_hooks();
}
