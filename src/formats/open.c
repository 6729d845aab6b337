#include "formats/open.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/units.h"
#include "formats/ctf/reader.h"
#include "formats/etl/reader.h"
#include "formats/foreign.h"
#include "formats/gcdump/gcdump.h"
#include "formats/gzip.h"
#include "formats/nettrace/format.h"
#include "formats/nettrace/reader.h"
#include "formats/zip.h"

enum {
    MAGIC_SIZE = 8,
    START_SIZE = 512,       /* tells every kind of file */
    FIRST_TYPE_OFFSET = 39, /* of the name of a serialized file's first object */
};

static bool starts_with_bytes(struct cursor start, const char *magic)
{
    return cursor_left(&start) >= strlen(magic) && memcmp(start.at, magic, strlen(magic)) == 0;
}

static bool is_netperf(struct cursor start)
{
    const uint8_t *header = cursor_take(&start, FIRST_TYPE_OFFSET);

    return header && memcmp(header, SERIALIZER_MAGIC, sizeof(SERIALIZER_MAGIC) - 1) == 0 &&
           (starts_with_bytes(start, "Trace\6") ||
            starts_with_bytes(start, "Microsoft.DotNet.Runtime"));
}

static bool is_core(struct cursor start)
{
    const uint8_t *identity = cursor_take(&start, EI_NIDENT);

    return identity && memcmp(identity, ELFMAG, SELFMAG) == 0 && cursor_u16(&start) == ET_CORE;
}

static bool recognise(struct cursor start, enum file_format *format)
{
    *format = gcdump_probe(start) ? FILE_GCDUMP
              : etl_probe(start)  ? FILE_ETL
              : is_core(start)    ? FILE_CORE
                                  : FILE_NETTRACE;
    return *format != FILE_NETTRACE || starts_with_bytes(start, NETTRACE_MAGIC) ||
           is_netperf(start);
}

static bool is_recognised(struct cursor start)
{
    enum file_format format;

    return recognise(start, &format);
}

static struct error *open_path(const char *path, int *fd, bool *is_directory)
{
    struct stat status;

    *fd = is_standard_stream(path)
              ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
              : TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (*fd < 0 && errno == EACCES)
        return error_hint(error_os(EACCES, "cannot open it"),
                          "Captures are private to the user who made them. Read it as that user, "
                          "or with an administrator's rights.");
    if (*fd < 0 || fstat(*fd, &status) < 0)
        return error_os(errno, "cannot open it");
    *is_directory = S_ISDIR(status.st_mode);
    if (isatty(*fd))
        return error_hint(error_usage("it is a terminal"), "Pipe a file in, or name one.");
    return NULL;
}

static struct error *open_directory(struct data_file *file, int fd)
{
    file->format = FILE_CTF;
    TRY(folder_open(&file->folder, fd));
    if (ctf_probe(&file->folder))
        return NULL;
    return error_hint(error_new("it is a directory, with no LTTng trace in it"),
                      "Name a trace or heap dump, or a folder that LTTng wrote, with its file "
                      "'metadata'. Links to folders inside it are not followed.");
}

/* Copies the rest of the input to a nameless file, which the caller closes in any case. */
static struct error *copy_to_scratch(struct input *input, int *fd)
{
    struct cursor bytes;

    TRY(open_scratch_file(temporary_directory(), fd));
    do {
        TRY(input_peek(input, 1, &bytes));
        int errnum = write_all(*fd, bytes.at, cursor_left(&bytes));
        if (errnum)
            return error_hint(error_os(errnum, "cannot keep a copy in %s", temporary_directory()),
                              "Name a file instead of a pipe, or set TMPDIR to a roomier place.");
        input_consume(input, cursor_left(&bytes));
    } while (cursor_left(&bytes) > 0);
    return lseek(*fd, 0, SEEK_SET) < 0 ? error_os(errno, "cannot seek") : NULL;
}

/* Makes the descriptor the file's input, and leaves it open for the caller as well. */
static struct error *read_from(struct data_file *file, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        return error_os(errno, "cannot open it");
    input_deinit(&file->input);
    return stream_from_fd(copy, &file->input.stream);
}

static struct error *unpack(struct data_file *file, int *fd, enum file_passes passes)
{
    struct cursor start;

    TRY(input_peek(&file->input, MAGIC_SIZE, &start));
    bool is_zip = starts_with_bytes(start, "PK\3\4");
    bool is_gzip = starts_with_bytes(start, "\x1f\x8b");
    if (!file->input.stream->seek && (is_zip || passes == READ_AGAIN)) {
        close_fd(fd);
        TRY(copy_to_scratch(&file->input, fd));
        TRY(read_from(file, *fd));
    }
    if (is_gzip) {
        file->archive = "gzip";
        return unpack_gzip(&file->input);
    }
    if (is_zip) {
        file->archive = "zip";
        input_deinit(&file->input);
        TRY(list_zip(*fd, &file->folder));
        if (!ctf_probe(&file->folder))
            return unpack_zip(*fd, is_recognised, &file->input.stream);
        file->format = FILE_CTF;
        return unpack_zip_files(*fd, ctf_needs_file, &file->folder);
    }
    return NULL;
}

static bool is_cut_header(struct cursor start)
{
    size_t size = cursor_left(&start);

    return (size < MAGIC_SIZE && memcmp(start.at, NETTRACE_MAGIC, size) == 0) ||
           (size < FIRST_TYPE_OFFSET + strlen("GCHeapDump") &&
            memcmp(start.at, SERIALIZER_MAGIC, MIN(size, sizeof(SERIALIZER_MAGIC) - 1)) == 0);
}

static struct error *identify(struct data_file *file)
{
    struct cursor start;

    /* A live trace may pause after its header, so first ask for no more than tells it. */
    TRY(input_peek(&file->input, MAGIC_SIZE, &start));
    if (!is_recognised(start))
        TRY(input_peek(&file->input, START_SIZE, &start));
    start.end = start.at + MIN(cursor_left(&start), START_SIZE);
    if (recognise(start, &file->format))
        return NULL;
    if (cursor_left(&start) == 0)
        return error_hint(error_new("it is empty"),
                          "Whatever was to write it has failed, or has not begun.");
    if (is_cut_header(start))
        return error_of_kind(ERROR_TRUNCATED, "it is cut short, after only %zu byte%s",
                             cursor_left(&start), plural(cursor_left(&start)));
    return refuse_foreign_file(start);
}

/* An ETL file or a core is read out of order, which a pipe cannot do and an archive only slowly. */
static struct error *allow_seeking(struct data_file *file)
{
    CLEANUP(close_fd) int fd = -1;

    if (file->input.stream->seek && !file->archive)
        return NULL;
    TRY(copy_to_scratch(&file->input, &fd));

    bool is_gzip = file->archive && strcmp(file->archive, "gzip") == 0;
    uint64_t size = is_gzip ? gzip_stored_size(file->input.stream) : file->folder.stored_size;
    TRY(read_from(file, fd));
    file->input.archive_size = size;
    return NULL;
}

static struct error *open_and_identify(struct data_file *file, const char *path,
                                       enum file_passes passes)
{
    CLEANUP(close_fd) int fd = -1;
    bool is_directory = false;

    TRY(open_path(path, &fd, &is_directory));
    if (is_directory)
        return open_directory(file, TAKE_FD(fd));
    TRY(read_from(file, fd));
    TRY(unpack(file, &fd, passes));
    if (file->format != FILE_CTF)
        TRY(identify(file));
    return file->format == FILE_ETL || file->format == FILE_CORE ? allow_seeking(file) : NULL;
}

struct error *data_file_open(struct data_file *file, const char *path, enum file_passes passes)
{
    *file = (struct data_file){path, is_standard_stream(path) ? "standard input" : path};
    return error_context(open_and_identify(file, path, passes), "%s", file->name);
}

void data_file_deinit(struct data_file *file)
{
    input_deinit(&file->input);
    folder_deinit(&file->folder);
}

struct error *data_file_bytes(struct data_file *file, struct input **input)
{
    *input = &file->input;
    if (file->input.offset == 0)
        return NULL;
    return error_context(input_seek(&file->input, 0), "%s", file->name);
}

struct error *data_file_events(struct data_file *file, const struct source_options *options,
                               struct source **source)
{
    struct input *input;

    if (!data_file_has_events(file))
        return error_hint(error_new("%s: it is a %s, which holds no events", file->name,
                                    file->format == FILE_CORE ? "core" : "heap dump"),
                          "See what it holds with 'clrlens heap types'.");
    if (file->format == FILE_CTF)
        return error_context(ctf_open(&file->folder, options, source), "%s", file->name);
    TRY(data_file_bytes(file, &input));
    if (file->format == FILE_ETL)
        return error_context(etl_open(input, file->manifests, options, source), "%s", file->name);
    return error_context(nettrace_open(input, options, source), "%s", file->name);
}

void warn_if_incomplete(struct observer *observer, const char *name, const struct source_info *info)
{
    if (info->why_empty)
        notify(observer, NOTICE_WARNING, "%s holds no events. %s", name, info->why_empty);
    if (info->lost_events > 0)
        notify(observer, NOTICE_WARNING, "%s is incomplete: %s event%s lost while it was recorded",
               name, human_count(info->lost_events).text,
               info->lost_events == 1 ? " was" : "s were");
    if (info->damaged_parts > 0)
        notify(observer, NOTICE_WARNING, "%s is incomplete: %s damaged part%s skipped", name,
               human_count(info->damaged_parts).text, info->damaged_parts == 1 ? " was" : "s were");
    if (info->is_cut)
        notify(observer, NOTICE_WARNING,
               "%s is incomplete: it is cut short, and was read up to its last whole event", name);
}
