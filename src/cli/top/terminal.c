#include "cli/top/terminal.h"

#include <errno.h>

#include "base/file.h"
#include "base/vec.h"
#include "cli/top/terminal_modes.h"

#define HOME "\033[H"
#define ERASE_REST_OF_LINE "\033[K"
#define ERASE_REST_OF_SCREEN "\033[J"

struct held_notice {
    enum notice_kind kind;
    char *text;
};

static struct {
    struct buffer shown;
    struct observer *observer;
    notice_handler *saved_handler;
    VEC(struct held_notice) notices;
} terminal;

static void hold_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    char *copy = kind == NOTICE_PROGRESS ? NULL : strdup(text);
    CLEANUP(error_cleanup)
    struct error *error =
        copy ? vec_push(&terminal.notices, (struct held_notice){kind, copy}) : NULL;

    (void)observer;
    if (error)
        free(copy);
}

void terminal_enter(struct observer *observer)
{
    terminal.observer = observer;
    terminal.saved_handler = TAKE_AND_RESET(observer->handler, hold_notice);
    terminal_set_modes();
}

void terminal_leave(void)
{
    struct observer *observer = TAKE(terminal.observer);

    if (!observer)
        return;
    terminal_restore_modes();
    observer->handler = terminal.saved_handler;
    vec_for_each (notice, &terminal.notices) {
        notify(observer, notice->kind, "%s", notice->text);
        free(notice->text);
    }
    vec_deinit(&terminal.notices);
    buffer_deinit(&terminal.shown);
}

const char *terminal_notice(void)
{
    for (size_t i = terminal.notices.count; i-- > 0;) {
        if (terminal.notices.items[i].kind == NOTICE_WARNING)
            return terminal.notices.items[i].text;
    }
    return "";
}

struct error *terminal_show(const char *lines)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    if (!terminal_was_disturbed() && strcmp(lines, buffer_string(&terminal.shown)) == 0)
        return NULL;
    buffer_clear(&terminal.shown);
    buffer_puts(&terminal.shown, lines);

    buffer_puts(&out, HOME);
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        buffer_append(&out, lines, size);
        lines += size + (lines[size] == '\n');
        buffer_puts(&out, *lines ? ERASE_REST_OF_LINE "\r\n" : ERASE_REST_OF_SCREEN);
    }
    TRY(buffer_check(&out));
    int failure = write_all(STDOUT_FILENO, out.data, out.size);
    /* A terminal that has hung up is a request to stop, like the signal that may come with it. */
    if (failure == EIO)
        observer_cancel(terminal.observer);
    return failure && failure != EIO ? error_os(failure, "cannot write to the terminal") : NULL;
}
