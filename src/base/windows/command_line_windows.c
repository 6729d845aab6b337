#include "base/windows/command_line.h"

#include "base/unicode.h"
#include "base/windows/win32.h"

#include <shellapi.h>

/* Backslashes stand for themselves, except before a quotation mark. */
static void append_quoted(struct buffer *line, const char *word)
{
    buffer_putc(line, '"');
    for (size_t backslashes = 0;; word++) {
        if (*word == '"' || !*word) {
            for (size_t i = 0; i < backslashes + (*word == '"'); i++)
                buffer_putc(line, '\\');
        }
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        buffer_putc(line, *word);
    }
    buffer_putc(line, '"');
}

wchar_t *command_line_join(const char *const *words)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    for (; *words; words++) {
        if (**words && !strpbrk(*words, " \t\n\""))
            buffer_puts(&line, *words);
        else
            append_quoted(&line, *words);
        buffer_puts(&line, words[1] ? " " : "");
    }
    return line.failed ? NULL : wide_from_utf8(buffer_string(&line));
}

void command_line_split(const wchar_t *line, struct buffer *words)
{
    int count = 0;
    wchar_t **wide = *line ? CommandLineToArgvW(line, &count) : NULL;

    for (int i = 0; wide && i < count; i++) {
        utf8_from_utf16(words, wide[i], wcslen(wide[i]));
        buffer_putc(words, '\0');
    }
    LocalFree(wide);
}
