#include "cli/top/terminal.h"

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"
#include "base/vec.h"

/* The alternate screen, without a cursor, and without wrapping in case a width is misjudged. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define ERASE_REST_OF_LINE "\033[K"
#define ERASE_REST_OF_SCREEN "\033[J"

enum {
    USUAL_WIDTH = 80,
    USUAL_HEIGHT = 24,
    ESCAPE = 0x1b,
    CONTROL_L = 0x0c,
};

struct held_notice {
    enum notice_kind kind;
    char *text;
};

static struct {
    volatile sig_atomic_t is_entered;
    volatile sig_atomic_t wants_suspension;
    volatile sig_atomic_t is_disturbed; /* what it shows is not known */
    bool has_keys;
    struct termios saved_modes;
    struct buffer shown;
    struct observer *observer;
    notice_handler *saved_handler;
    VEC(struct held_notice) notices;
} terminal;

static const int fatal_signals[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,
                                    SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* Safe in a signal handler. */
static void restore(void)
{
    if (!TAKE_AND_RESET(terminal.is_entered, false))
        return;
    write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    if (terminal.has_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal.saved_modes);
}

static void on_signal(int signal_number)
{
    if (signal_number == SIGTSTP) {
        terminal.wants_suspension = true;
    } else if (signal_number == SIGWINCH || signal_number == SIGCONT) {
        terminal.is_disturbed = true;
    } else {
        restore();
        raise(signal_number);
    }
}

/* One that is ignored, or is a sanitiser's, is left as it is. */
static void catch_signal(int signal_number, unsigned flags)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)flags};
    struct sigaction current;

    if (sigaction(signal_number, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        sigaction(signal_number, &action, NULL);
}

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

static void take_keys(void)
{
    struct termios modes = terminal.saved_modes;

    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void terminal_enter(struct observer *observer)
{
    /* In the background this stops us, until the terminal and its modes are ours. */
    tcdrain(STDIN_FILENO);
    terminal.has_keys = tcgetattr(STDIN_FILENO, &terminal.saved_modes) == 0;
    terminal.observer = observer;
    terminal.saved_handler = TAKE_AND_RESET(observer->handler, hold_notice);
    terminal.is_entered = terminal.is_disturbed = true;
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        catch_signal(fatal_signals[i], SA_RESETHAND);
    catch_signal(SIGTSTP, SA_RESTART);
    catch_signal(SIGCONT, SA_RESTART);
    catch_signal(SIGWINCH, SA_RESTART);
    if (terminal.has_keys)
        take_keys();
    write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
}

void terminal_leave(void)
{
    struct observer *observer = TAKE(terminal.observer);

    if (!observer)
        return;
    restore();
    signal(SIGTSTP, SIG_DFL);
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

void terminal_size(size_t *width, size_t *height)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ?: USUAL_WIDTH;
    *height = size.ws_row ?: USUAL_HEIGHT;
}

struct error *terminal_show(const char *lines)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    if (TAKE_AND_RESET(terminal.is_disturbed, false)) {
        /* After a SIGSTOP the shell has had the terminal, and has set modes of its own. */
        if (terminal.has_keys)
            take_keys();
    } else if (strcmp(lines, buffer_string(&terminal.shown)) == 0) {
        return NULL;
    }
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

int terminal_key_fd(void)
{
    struct pollfd keys = {.fd = STDIN_FILENO};

    return terminal.has_keys && poll(&keys, 1, 0) == 0 ? STDIN_FILENO : -1;
}

static int read_byte(void)
{
    struct pollfd keys = {terminal_key_fd(), POLLIN};
    unsigned char byte;

    return poll(&keys, 1, 0) > 0 && read(keys.fd, &byte, 1) == 1 ? byte : KEY_NONE;
}

/* After the escape: '[' or 'O', parameters, and a letter or '~'. */
static int read_sequence(void)
{
    static const struct {
        const char *endings;
        enum key key;
    } keys[] = {{"A", KEY_UP},        {"B", KEY_DOWN},   {"5", KEY_PAGE_UP},
                {"6", KEY_PAGE_DOWN}, {"H17", KEY_HOME}, {"F48", KEY_END}};
    int opening = read_byte();
    int last = opening == '[' || opening == 'O' ? read_byte() : KEY_NONE;
    int first = last;
    size_t length = 1;

    for (; last >= '0' && last <= ';'; length++)
        last = read_byte();
    int telling = last == '~' && length == 2 ? first : last;
    for (size_t i = 0; telling != KEY_NONE && i < ARRAY_SIZE(keys); i++) {
        if (strchr(keys[i].endings, telling))
            return (int)keys[i].key;
    }
    return ESCAPE;
}

int terminal_read_key(void)
{
    int key = read_byte();

    if (key == CONTROL_L)
        terminal.is_disturbed = true;
    return key == ESCAPE ? read_sequence() : key;
}

bool terminal_wants_suspension(void)
{
    return TAKE_AND_RESET(terminal.wants_suspension, false);
}

void terminal_suspend(void)
{
    raise(SIGTSTP);
}
