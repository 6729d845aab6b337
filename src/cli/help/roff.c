/* The manual as a man page. */
#include <ctype.h>

#include "cli/help/markup.h"

/* Left as they are, these would be typeset as something that cannot be pasted into a shell. */
static const char *const escapes[] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti",
};

static void append_text(struct buffer *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        unsigned char character = (unsigned char)*at;
        if (character == '.' && (at == text || at[-1] == '\n'))
            buffer_puts(out, "\\&"); /* or else it would be a request */
        if (character < ARRAY_SIZE(escapes) && escapes[character])
            buffer_puts(out, escapes[character]);
        else
            buffer_putc(out, *at);
    }
}

static void append_between(struct buffer *out, const char *before, const char *text,
                           const char *after)
{
    buffer_puts(out, before);
    append_text(out, text);
    buffer_puts(out, after);
}

static void title(struct buffer *out, const char *purpose)
{
    append_between(out,
                   ".TH CLRLENS 1 \"\" \"clrlens " CLRLENS_VERSION "\" \"User Commands\"\n"
                   ".nr HY 0\n"
                   ".nh\n"
                   ".ad l\n"
                   ".SH NAME\n"
                   "clrlens \\- ",
                   purpose, "\n");
}

static void heading(struct buffer *out, enum heading_level level, const char *text)
{
    if (level == HEADING_SUBSECTION) {
        append_between(out, ".SS \"", text, "\"\n");
        return;
    }
    buffer_puts(out, ".SH \"");
    for (; *text; text++)
        buffer_putc(out, (char)toupper((unsigned char)*text));
    buffer_puts(out, "\"\n");
}

static void paragraph(struct buffer *out, const char *text)
{
    append_between(out, ".PP\n", text, "\n");
}

static void code(struct buffer *out, const char *lines)
{
    append_between(out, ".PP\n.RS 2\n.EX\n", lines, "\n.EE\n.RE\n");
}

static void list(struct buffer *out, const char *terms, const char *meanings)
{
    (void)out, (void)terms, (void)meanings;
}

static void item(struct buffer *out, const char *term, const char *meaning)
{
    append_between(out, ".TP\n\\fB", term, "\\fR\n");
    append_between(out, "", meaning, "\n");
}

static void links(struct buffer *out, const char *opening, const char *const *headings,
                  size_t count)
{
    append_between(out, ".PP\n", opening, "");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, list_joint(i, count));
        append_between(out, "\\fI", headings[i], "\\fR");
    }
    buffer_puts(out, ".\n");
}

const struct markup roff_markup = {title, heading, paragraph, code, list, item, item, links};
