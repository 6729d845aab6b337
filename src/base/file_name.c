#include "base/file_name.h"

#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/match.h"
#include "base/outfile.h"

void append_time_stamp(struct buffer *name)
{
    time_t now = time(NULL);
    char stamp[32];

    strftime(stamp, sizeof(stamp), "%Y%m%d_%H%M%S", localtime_r(&now, &(struct tm){0}));
    buffer_puts(name, stamp);
}

void append_free_extension(struct buffer *name, const char *extension)
{
    size_t stem = name->size;

    buffer_puts(name, extension);
    for (unsigned copy = 2; !name->failed && lstat(buffer_string(name), &(struct stat){0}) == 0;
         copy++) {
        name->size = stem;
        buffer_printf(name, "_%u%s", copy, extension);
    }
}

void append_derived_name(struct buffer *out, const char *input, const char *extension)
{
    const char *base = path_base_name(input);
    size_t length = strlen(base);
    const char *dot;

    if (is_stream(input)) {
        buffer_printf(out, "clrlens%s", extension);
        return;
    }
    if (ends_with(base, ".gz") || ends_with(base, ".zip"))
        length = (size_t)(strrchr(base, '.') - base);
    if ((dot = memrchr(base, '.', length)) && dot > base)
        length = (size_t)(dot - base);
    buffer_append(out, input, (size_t)(base - input) + length);
    buffer_puts(out, extension);
}
