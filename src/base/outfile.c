#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory_budget.h"
#include "base/write_thread.h"

enum {
    WRITE_SIZE = 128 << 10,
    HANDED_SIZE = 512 << 10,
    WORTH_A_THREAD = 2 << 20,
};

static struct error *write_error(const struct outfile *file, int errnum)
{
    struct error *error = error_os(errnum, "cannot write %s", file->path);

    if (errnum == ENOSPC || errnum == EDQUOT)
        return error_hint(error, "The disk is full: free some space, or write to another disk.");
    return error;
}

static struct error *name_draft(struct outfile *file)
{
    if (asprintf(&file->draft, "%s/.clrlens-%d-%" PRIx64, file->directory, getpid(),
                 (uint64_t)clock_utc()) >= 0)
        return NULL;
    file->draft = NULL;
    return error_no_memory();
}

/* Takes over the target. */
static struct error *create_draft(struct outfile *file, char *target)
{
    CLEANUP(free_pointer) char *copy = NULL;

    TRY_ALLOC(file->target = target);
    TRY_ALLOC(copy = strdup(file->target));
    TRY_ALLOC(file->directory = strdup(dirname(copy)));

    file->fd = create_nameless_file(file->directory);
    if (file->fd >= 0)
        return NULL;
    TRY(name_draft(file));
    file->fd = open(file->draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    return file->fd < 0 ? write_error(file, errno) : NULL;
}

struct error *outfile_init(struct outfile *file, const char *path)
{
    struct stat status;

    *file = (struct outfile){.fd = -1};
    TRY_ALLOC(file->path = strdup(is_standard_stream(path) ? "standard output" : path));
    if (!*path)
        return error_usage("the output file's name is empty");
    if (is_standard_stream(path)) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (stat(path, &status) == 0) {
        if (S_ISREG(status.st_mode))
            return create_draft(file, realpath(path, NULL) ?: strdup(path));
        file->fd = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_CLOEXEC));
    } else if (errno == ENOENT && path[strlen(path) - 1] != '/') {
        return create_draft(file, strdup(path));
    }
    if (file->fd < 0)
        return write_error(file, errno);
    TRY_ALLOC(file->directory = strdup(temporary_directory()));
    return NULL;
}

struct error *outfile_init_own(struct outfile *file, const char *path)
{
    struct stat status;

    *file = (struct outfile){.fd = -1};
    TRY_ALLOC(file->path = strdup(path));
    int errnum = lstat(path, &status) < 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
    return errnum && errnum != ENOENT ? write_error(file, errnum)
                                      : create_draft(file, strdup(path));
}

struct error *outfile_check_apart(const struct outfile *file, const struct words *inputs)
{
    struct stat output, input;

    if ((file->target ? lstat(file->target, &output) : fstat(file->fd, &output)) < 0 ||
        !S_ISREG(output.st_mode))
        return NULL;
    for (size_t i = 0; i < inputs->count; i++) {
        const char *path = inputs->items[i];
        if ((is_standard_stream(path) ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return error_usage("%s is being read, so it cannot be the output too", file->path);
    }
    return NULL;
}

void outfile_deinit(struct outfile *file)
{
    write_thread_destroy(file->thread);
    if (file->path)
        close_fd(&file->fd);
    if (file->draft)
        unlink(file->draft);
    buffer_deinit(&file->pending);
    free(file->path);
    free(file->target);
    free(file->directory);
    free(file->draft);
    *file = (struct outfile){0};
}

static struct error *admit(const struct outfile *file, size_t size)
{
    return error_context(memory_budget_admit_write(file->fd, size), "cannot write %s", file->path);
}

static struct error *write_through(struct outfile *file, const void *bytes, size_t size)
{
    TRY(admit(file, size));
    int errnum = file->thread ? write_thread_await(file->thread) : 0;

    if (errnum || (errnum = write_all(file->fd, bytes, size)))
        return write_error(file, errnum);
    file->written += size;
    return NULL;
}

struct error *outfile_flush(struct outfile *file)
{
    TRY(buffer_check(&file->pending));
    return write_through(file, file->pending.data, TAKE_AND_RESET(file->pending.size, 0));
}

static struct error *pass_on(struct outfile *file)
{
    size_t size = file->pending.size;

    TRY(buffer_check(&file->pending));
    if (!file->thread && file->written >= WORTH_A_THREAD)
        file->thread = write_thread_create(file->fd);
    if (!file->thread)
        return outfile_flush(file);

    TRY(admit(file, size));
    int errnum = write_thread_hand(file->thread, &file->pending);
    file->written += size;
    return errnum ? write_error(file, errnum) : NULL;
}

struct error *outfile_drain(struct outfile *file)
{
    size_t enough = file->thread ? HANDED_SIZE : WRITE_SIZE;

    return file->pending.size < enough ? buffer_check(&file->pending) : pass_on(file);
}

struct error *outfile_write(struct outfile *file, const void *bytes, size_t size)
{
    if (size >= WRITE_SIZE / 2) {
        TRY(outfile_flush(file));
        return write_through(file, bytes, size);
    }
    buffer_append(&file->pending, bytes, size);
    return outfile_drain(file);
}

struct error *outfile_publish(struct outfile *file)
{
    TRY(outfile_flush(file));
    if (!file->target)
        return NULL;

    /* A link cannot replace a file, so it goes by way of a draft name. */
    if (!file->draft) {
        TRY(name_draft(file));
        if (give_file_name(file->fd, file->draft) < 0)
            return write_error(file, errno);
    }
    if (rename(file->draft, file->target) < 0)
        return write_error(file, errno);
    free(TAKE(file->draft));
    free(TAKE(file->target));
    return NULL;
}

bool is_stream(const char *path)
{
    struct stat status;

    return is_standard_stream(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}
