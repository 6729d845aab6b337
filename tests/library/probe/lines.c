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

void steps_member(const char *name, const char *const *steps)
{
    printf(",\"%s\":[", name);
    for (size_t i = 0; steps[i]; i++) {
        fputs(i > 0 ? "," : "", stdout);
        print_text(steps[i], strlen(steps[i]));
    }
    putchar(']');
}

void frames_member(const struct clrlens_frame *const *frames)
{
    fputs(",\"frames\":[", stdout);
    for (size_t i = 0; frames && frames[i]; i++) {
        printf("%s{\"kind\":%d", i > 0 ? "," : "", frames[i]->kind);
        text_member("name", frames[i]->name);
        text_member("module", frames[i]->module);
        text_member("file", frames[i]->file);
        number_member("line", frames[i]->line);
        number_member("owner", frames[i]->owner);
        text_member("source_name", frames[i]->source_name);
        putchar('}');
    }
    putchar(']');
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
