#include "capture/lttng/ctf_copy.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "base/wording.h"
#include "formats/ctf/reader.h"

struct error *ctf_copy_prepare(const char *directory, bool *is_new)
{
    *is_new = mkdir(directory, S_IRWXU) == 0;
    if (!*is_new && errno != EEXIST)
        return error_os(errno, "cannot create %s", directory);

    CLEANUP(close_directory) DIR *listing = opendir(directory);
    if (!listing || access(directory, W_OK) < 0)
        return error_os(errno, "cannot write in %s", directory);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return error_hint(
                error_new("%s is not empty", directory),
                reword("The CTF copy takes a new directory, and overwrites nothing."));
    }
    return NULL;
}

static struct error *copy(const struct folder *part, const struct folder_file *file,
                          const char *path, int how)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(close_fd)
    int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | how, S_IRUSR | S_IWUSR);
    int errnum = fd < 0 ? errno : 0;

    for (uint64_t offset = 0; !errnum && offset < file->size; offset += MB) {
        TRY(folder_read(part, file, offset, MB, &bytes));
        errnum = write_all(fd, bytes.data, bytes.size);
    }
    return errnum ? error_os(errnum, "cannot write %s", path) : NULL;
}

/* A session for one process has one trace, so the files' names are enough. */
struct error *ctf_copy_add(const char *directory, const struct folder *part)
{
    char path[PATH_MAX];

    vec_for_each (file, &part->files) {
        if (!ctf_needs_file(part, file) || file->size == 0)
            continue;
        snprintf(path, sizeof(path), "%s/%s", directory, path_base_name(file->path));
        TRY(copy(part, file, path, ctf_is_metadata(file) ? O_TRUNC : O_APPEND));
    }
    return NULL;
}
