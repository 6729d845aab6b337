#include "capture/process/lines.h"

#include <ctype.h>

#include "base/match.h"

const char *lines_find(const struct buffer *text, const char *key)
{
    for (const char *line = buffer_string(text); *line;) {
        if (starts_with(line, key) && isblank((unsigned char)line[strlen(key)]))
            return skip_words(line + strlen(key), 0);
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    return NULL;
}

uint64_t lines_number(const struct buffer *text, const char *key)
{
    return strtoull(lines_find(text, key) ?: "", NULL, 10);
}

const char *skip_words(const char *line, unsigned count)
{
    line += strspn(line, " \t");
    for (; count > 0; count--) {
        line += strcspn(line, " \t\n");
        line += strspn(line, " \t");
    }
    return line;
}

pid_t innermost_pid(const char *line, pid_t otherwise)
{
    pid_t pid = otherwise;

    for (; line && *line && *line != '\n'; line = skip_words(line, 1))
        pid = (pid_t)strtol(line, NULL, 10);
    return pid;
}
