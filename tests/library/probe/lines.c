#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "probe.h"

void begin_line(const char *what)
{
    flockfile(stdout);
    printf("{\"is\":\"%s\"", what);
}

void end_line(void)
{
    puts("}");
    funlockfile(stdout);
}

void print_text(const char *text, size_t size)
{
    putchar('"');
    for (size_t i = 0; i < size; i++) {
        if ((unsigned char)text[i] < ' ' || text[i] == '"' || text[i] == '\\')
            printf("\\u%04x", text[i]);
        else
            putchar(text[i]);
    }
    putchar('"');
}

void text_member(const char *name, const char *text)
{
    printf(",\"%s\":", name);
    if (text)
        print_text(text, strlen(text));
    else
        fputs("null", stdout);
}

void number_member(const char *name, uint64_t value)
{
    printf(",\"%s\":%" PRIu64, name, value);
}

bool has_failed(struct clrlens_error *error)
{
    if (!error)
        return false;
    begin_line("error");
    number_member("code", clrlens_error_code(error));
    number_member("errno", (uint64_t)clrlens_error_errno(error));
    text_member("message", clrlens_error_message(error));
    text_member("hint", clrlens_error_hint(error));
    end_line();
    clrlens_error_free(error);
    return true;
}
