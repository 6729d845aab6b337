#include "capture/process/assemblies.h"

#include <sys/stat.h>

#include "base/file.h"
#include "capture/process/mounts.h"

struct error *loaded_assemblies_init(struct loaded_assemblies *loaded,
                                     const struct process *process)
{
    *loaded =
        (struct loaded_assemblies){*process, .missing_file = process_missing_file(process->pid)};
    process_find_executable(process->pid, loaded->executable);
    error_destroy(mapping_list_read(&loaded->list, process->pid));
    vec_for_each (assembly, &loaded->list.assemblies)
        TRY(vec_push(&loaded->paths, assembly->mapping.path));
    return NULL;
}

void loaded_assemblies_deinit(struct loaded_assemblies *loaded)
{
    mapping_list_deinit(&loaded->list);
    vec_deinit(&loaded->paths);
}

static int open_loaded(const struct loaded_assemblies *loaded, const char *path)
{
    CLEANUP(close_fd) int located = -1;
    struct stat status;

    vec_for_each (assembly, &loaded->list.assemblies) {
        if (strcmp(assembly->mapping.path, path) == 0)
            return mapping_open_file(&loaded->process, assembly);
    }
    /* The runtime's path may lead through a link. */
    error_destroy(process_open_path(&loaded->process, path, &located));
    if (located < 0 || fstat(located, &status) != 0)
        return -1;
    if (!is_assembly_path(path))
        return reopen_regular_file(located);
    vec_for_each (assembly, &loaded->list.assemblies) {
        if (assembly->inode == status.st_ino)
            return reopen_regular_file(located);
    }
    return -1;
}

int loaded_assemblies_open(void *context, __attribute__((unused)) uint32_t process,
                           const char *path)
{
    const struct loaded_assemblies *loaded = context;
    int fd = open_loaded(loaded, path);

    return fd >= 0 ? fd : loaded->missing_file;
}
