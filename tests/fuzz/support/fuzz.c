#include "support/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/match.h"
#include "base/unicode.h"
#include "model/payload.h"
#include "output/escape.h"
#include "output/json.h"

#ifdef __clang__
#define NO_COVERAGE __attribute__((no_sanitize("coverage")))
#else
#define NO_COVERAGE
#endif

bool is_replay;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz(cursor_over(bytes, size));
    return 0;
}

/* A path in an input must lead nowhere, or the outcome would depend on the machine. */
int open_nothing(const char *path) REPLACES(open_regular_file);
int open_nothing(const char *path)
{
    (void)path;
    return -1;
}

void fault(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fputs("fault: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

bool succeeds(struct error *error)
{
    if (!error)
        return true;
    require(error->kind != ERROR_NO_MEMORY && strlen(error->message) > 0);
    error_destroy(error);
    return false;
}

void must(struct error *error)
{
    if (error)
        fault("%s", error->message);
}

int file_of(struct cursor contents)
{
    int fd = memfd_create("input", MFD_CLOEXEC);

    require(fd >= 0 && write_all(fd, contents.at, cursor_left(&contents)) == 0);
    require(lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

struct buffer scratch_directory(void)
{
    struct buffer path = {0};

    buffer_printf(&path, "%s/clrlens-fuzz-XXXXXX", temporary_directory());
    require(*buffer_string(&path) && mkdtemp(path.data));
    return path;
}

void scratch_directory_deinit(struct buffer *path)
{
    remove_tree(buffer_string(path));
    buffer_deinit(path);
}

void read_back(int fd, struct buffer *contents)
{
    buffer_clear(contents);
    must(read_file(descriptor_path(fd).text, SIZE_MAX, contents));
}

char *text_of(struct cursor input)
{
    char *text = strndup((const char *)input.at, cursor_left(&input));

    require(text);
    return text;
}

struct cursor take_until(struct cursor *input, const char *separator)
{
    const uint8_t *end = memmem(input->at, cursor_left(input), separator, strlen(separator));
    struct cursor part = cursor_slice(input, (size_t)((end ?: input->end) - input->at));

    cursor_take(input, end ? strlen(separator) : 0);
    return part;
}

/* Instrumented, this loop would take most of the time. */
__attribute__((no_sanitize("address", "undefined"))) NO_COVERAGE static const char *
skip_plain(const char *at)
{
    while ((*at >= ' ' && *at <= '~') || *at == '\n')
        at++;
    return at;
}

void require_harmless(const struct buffer *text, const char *kept)
{
    const char *at = buffer_string(text), *end = at + text->size;

    while ((at = skip_plain(at)) < end) {
        const char *start = at;
        uint32_t character = utf8_next(&at, end);
        bool is_kept = character > 0 && character < ' ' && strchr(kept, (int)character);

        require(!is_control_character(character) || is_kept);
        require(character != REPLACEMENT_CHARACTER || starts_with(start, "\ufffd"));
    }
}

void render_fields(const struct event *event, struct buffer *json)
{
    CLEANUP(payload_decoder_deinit) struct payload_decoder decoder = {0};
    struct value record;

    must(payload_decode(&decoder, event, &record));
    buffer_clear(json);
    json_value(json, &record);
    must(buffer_check(json));
    require_harmless(json, "");
}
