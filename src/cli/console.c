#include "cli/console.h"

#include <errno.h>

#include "base/file.h"
#include "base/wording.h"
#include "output/escape.h"
#include "output/text_layout.h"

#define ERASE_LINE "\r\033[K"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"

static const struct wording wordings[] = {
#define WORDING(plain, ours) {plain, ours},
#include "cli/wording.def"
    {0},
};

/* There is one standard error. */
static struct {
    struct observer observer;
    bool is_verbose;
    bool escapes_newlines;
    atomic_bool shows_progress;
} console;

bool terminal_has_color(int fd)
{
    return terminal_takes_escapes(fd) && !*(getenv("NO_COLOR") ?: "");
}

static void show(const char *color, const char *label, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (atomic_exchange(&console.shows_progress, false))
        buffer_puts(&line, ERASE_LINE);
    if (color && terminal_has_color(STDERR_FILENO))
        buffer_printf(&line, "%s%s\033[0m", color, label);
    else
        buffer_puts(&line, label);
    escape_controls(&line, text, strlen(text), console.escapes_newlines ? "" : "\n");
    buffer_putc(&line, '\n');
    write_all(STDERR_FILENO, line.data, line.size);
}

static void show_progress(const char *text)
{
    CLEANUP(buffer_deinit) struct buffer safe = {0};
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (!terminal_takes_escapes(STDERR_FILENO))
        return;
    if (!atomic_exchange(&console.shows_progress, *text != '\0') && !*text)
        return;
    escape_controls(&safe, text, strlen(text), "");
    buffer_puts(&line, ERASE_LINE);
    text_fit(&line, buffer_string(&safe), MAX(terminal_width(STDERR_FILENO), 2) - 1);
    write_all(STDERR_FILENO, line.data, line.size);
}

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    (void)observer;
    if (kind == NOTICE_PROGRESS)
        show_progress(text);
    else if (kind == NOTICE_WARNING)
        show(YELLOW, "warning: ", text);
    else if (kind == NOTICE_INFO || console.is_verbose)
        show(NULL, "", text);
}

struct error *console_init(struct observer **observer)
{
    TRY(console_prepare(&console.observer));
    use_wordings(wordings);
    *observer = &console.observer;
    return observer_init(&console.observer, on_notice);
}

void console_set_verbose(bool is_verbose)
{
    console.is_verbose = is_verbose;
}

void console_escape_newlines(void)
{
    console.escapes_newlines = true;
}

struct error *console_print(int fd, const struct buffer *text)
{
    TRY(buffer_check(text));
    int errnum = write_all(fd, text->data, text->size);
    return errnum ? error_os(errnum, "cannot write standard output") : NULL;
}

void console_show_error(const struct error *error)
{
    show(RED, "clrlens: ", error->message);
    if (error->hint)
        show(NULL, "", error->hint);
}

struct error *console_check_reader(void)
{
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0)
        return error_os(EPIPE, "cannot write standard output");
    return NULL;
}
