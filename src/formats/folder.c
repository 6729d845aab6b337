#include "formats/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/limits.h"

enum {
    MAX_DEPTH = 24
};

void folder_deinit(struct folder *folder)
{
    if (folder->is_open)
        close(folder->fd);
    arena_deinit(&folder->arena);
    vec_deinit(&folder->files);
    *folder = (struct folder){0};
}

struct error *folder_add(struct folder *folder, const char *path, uint64_t size)
{
    struct folder_file file = {.size = size};

    TRY(check_limit(MAX_FOLDER_FILES, folder->files.count + 1));
    folder->stored_size += size + strlen(path);
    TRY_ALLOC(file.path = arena_string(&folder->arena, path));
    return vec_push(&folder->files, file);
}

static int by_path(const void *left, const void *right)
{
    const struct folder_file *a = left, *b = right;

    return strcmp(a->path, b->path);
}

void folder_sort(struct folder *folder)
{
    vec_sort(&folder->files, by_path);
}

/* `path` is empty or ends with a slash. Links to directories are not followed. */
static struct error *list(struct folder *folder, struct buffer *path, unsigned depth)
{
    const char *name = depth > 0 ? buffer_string(path) : ".";
    int fd = openat(folder->fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(close_directory) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    size_t size = path->size;
    struct stat status;

    if (!directory)
        return error_os(errno, "cannot list %s", name);
    for (const struct dirent *entry; (entry = readdir(directory)); path->size = size) {
        if (entry->d_name[0] == '.' || fstatat(fd, entry->d_name, &status, 0) < 0)
            continue;
        buffer_printf(path, "%s%s", entry->d_name, S_ISDIR(status.st_mode) ? "/" : "");
        TRY(buffer_check(path));
        if (S_ISREG(status.st_mode))
            TRY(folder_add(folder, buffer_string(path), (uint64_t)status.st_size));
        else if (S_ISDIR(status.st_mode) && entry->d_type != DT_LNK && depth < MAX_DEPTH)
            TRY(list(folder, path, depth + 1));
        else
            folder->has_unlisted = true;
    }
    return NULL;
}

struct error *folder_open(struct folder *folder, int directory)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    *folder = (struct folder){.is_open = true, .fd = directory};
    TRY(list(folder, &path, 0));
    folder_sort(folder);
    return NULL;
}

const struct folder_file *folder_sibling(const struct folder *folder,
                                         const struct folder_file *file, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%.*s%s", (int)(path_base_name(file->path) - file->path),
             file->path, name);
    return bsearch(&(struct folder_file){path}, folder->files.items, folder->files.count,
                   sizeof(*file), by_path);
}

struct error *folder_read(const struct folder *folder, const struct folder_file *file,
                          uint64_t offset, uint64_t size, struct buffer *bytes)
{
    CLEANUP(close_fd) int own = -1;
    ssize_t added = 1;

    if (!folder->is_unpacked)
        own = openat(folder->fd, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (!folder->is_unpacked && own < 0)
        return error_os(errno, "cannot open %s", file->path);
    size = offset < file->size ? MIN(size, file->size - offset) : 0;
    buffer_clear(bytes);
    TRY_ALLOC(buffer_reserve(bytes, size));
    for (; bytes->size < size && added > 0; bytes->size += (size_t)added) {
        added = TEMP_FAILURE_RETRY(pread(own < 0 ? folder->fd : own, bytes->data + bytes->size,
                                         size - bytes->size,
                                         (off_t)(file->offset + offset + bytes->size)));
        if (added < 0)
            return error_os(errno, "cannot read %s", file->path);
    }
    return NULL;
}
