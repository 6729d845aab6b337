/* The manual as docs/commands.md. */
#include <ctype.h>

#include "cli/help/markup.h"
#include "output/text_layout.h"

enum {
    LINE_WIDTH = 120
};

/* A bar ends a table's cell even within code. */
static void append_code(struct buffer *out, const char *text, size_t length, bool is_in_cell)
{
    buffer_putc(out, '`');
    for (size_t i = 0; i < length; i++) {
        buffer_repeat(out, '\\', is_in_cell && text[i] == '|');
        buffer_putc(out, text[i]);
    }
    buffer_putc(out, '`');
}

/* The length of a flag's name at the start of a word, or 0. */
static size_t flag_length(const char *word)
{
    size_t dashes = strspn(word, "-");
    size_t length = dashes;

    while (isalnum((unsigned char)word[length]) || word[length] == '-')
        length++;
    return dashes == 2 || (dashes == 1 && length == 2) ? length : 0;
}

/* Flags become code, and so does what the help puts in quotes. */
static void append_text(struct buffer *out, const char *text, bool is_in_cell)
{
    for (const char *at = text; *at;) {
        bool starts_word = at == text || isspace((unsigned char)at[-1]);
        const char *closing = starts_word && *at == '\'' ? strchr(at + 1, '\'') : NULL;
        size_t length = starts_word ? flag_length(at) : 0;

        if (closing) {
            append_code(out, at + 1, (size_t)(closing - at) - 1, is_in_cell);
            at = closing + 1;
        } else if (length > 0) {
            append_code(out, at, length, is_in_cell);
            at += length;
        } else {
            buffer_repeat(out, '\\', strchr("\\`*[]<>|~", *at) != NULL);
            buffer_putc(out, *at++);
        }
    }
}

static void append_link(struct buffer *out, const char *heading)
{
    buffer_printf(out, "[%s](#", heading);
    for (const char *at = heading; *at; at++)
        buffer_putc(out, *at == ' ' ? '-' : (char)tolower((unsigned char)*at));
    buffer_putc(out, ')');
}

static void title(struct buffer *out, const char *purpose)
{
    buffer_printf(out,
                  "<!-- Generated from the tables in src/cli by scripts/reference. -->\n"
                  "# Commands\n"
                  "\n"
                  "clrlens %s. This page is also `man clrlens`.\n",
                  purpose);
}

static void heading(struct buffer *out, enum heading_level level, const char *text)
{
    buffer_printf(out, "\n%s %s\n", level == HEADING_SECTION ? "##" : "###", text);
}

static void paragraph(struct buffer *out, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer escaped = {0};

    append_text(&escaped, text, false);
    buffer_putc(out, '\n');
    text_wrap(out, buffer_string(&escaped), LINE_WIDTH);
    out->failed |= escaped.failed;
}

static void code(struct buffer *out, const char *lines)
{
    buffer_printf(out, "\n```sh\n%s\n```\n", lines);
}

static void list(struct buffer *out, const char *terms, const char *meanings)
{
    buffer_printf(out, "\n| %s | %s |\n|---|---|\n", terms, meanings);
}

static void end_row(struct buffer *out, const char *meaning)
{
    buffer_puts(out, " | ");
    append_text(out, meaning, true);
    buffer_puts(out, " |\n");
}

static void item(struct buffer *out, const char *term, const char *meaning)
{
    buffer_puts(out, "| ");
    append_code(out, term, strlen(term), true);
    end_row(out, meaning);
}

static void linked_item(struct buffer *out, const char *heading, const char *meaning)
{
    buffer_puts(out, "| ");
    append_link(out, heading);
    end_row(out, meaning);
}

static void links(struct buffer *out, const char *opening, const char *const *headings,
                  size_t count)
{
    buffer_printf(out, "\n%s", opening);
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, list_joint(i, count));
        append_link(out, headings[i]);
    }
    buffer_puts(out, ".\n");
}

const struct markup markdown_markup = {
    title, heading, paragraph, code, list, item, linked_item, links,
};
