#include "capture/record/sealed_file.h"

#include <errno.h>

#include "base/file.h"

struct error *sealed_file_init(struct sealed_file *sealed, const char *path, bool is_own_name)
{
    *sealed = (struct sealed_file){0};
    TRY(is_own_name ? outfile_init_own(&sealed->file, path) : outfile_init(&sealed->file, path));
    sealed->is_stream = !sealed->file.target;
    return NULL;
}

void sealed_file_deinit(struct sealed_file *sealed)
{
    outfile_deinit(&sealed->file);
    buffer_deinit(&sealed->ending);
}

/* The old ending needs no room that the file did not have. */
static void restore(const struct sealed_file *sealed)
{
    off_t end = (off_t)sealed->file.written;
    int fd = sealed->file.fd;

    if (ftruncate(fd, end + (off_t)sealed->ending.size) == 0 && lseek(fd, end, SEEK_SET) == end)
        write_all(fd, sealed->ending.data, sealed->ending.size);
}

struct error *sealed_file_write(struct sealed_file *sealed, const struct buffer *ending)
{
    struct outfile *file = &sealed->file;

    if (sealed->is_stream)
        return outfile_flush(file);
    TRY(buffer_check(ending));
    buffer_append(&file->pending, ending->data, ending->size);
    struct error *error = outfile_flush(file);
    if (error) {
        restore(sealed);
        return error;
    }
    file->written -= ending->size;
    buffer_clear(&sealed->ending);
    buffer_append(&sealed->ending, ending->data, ending->size);
    if (lseek(file->fd, (off_t)file->written, SEEK_SET) < 0)
        return error_os(errno, "cannot seek in %s", file->path);
    return buffer_check(&sealed->ending);
}

struct error *sealed_file_finish(struct sealed_file *sealed)
{
    TRY(sealed_file_write(sealed, &(struct buffer){0}));
    if (!sealed->is_stream && ftruncate(sealed->file.fd, (off_t)sealed->file.written) < 0)
        return error_os(errno, "cannot write %s", sealed->file.path);
    return NULL;
}
