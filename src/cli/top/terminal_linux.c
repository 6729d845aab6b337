#include "cli/top/terminal_modes.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"

static struct {
    volatile sig_atomic_t is_entered;
    volatile sig_atomic_t wants_suspension;
    volatile sig_atomic_t is_disturbed; /* what it shows is not known */
    bool has_keys;
    struct termios saved_modes;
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

static void take_keys(void)
{
    struct termios modes = terminal.saved_modes;

    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void terminal_set_modes(void)
{
    /* In the background this stops us, until the terminal and its modes are ours. */
    tcdrain(STDIN_FILENO);
    terminal.has_keys = tcgetattr(STDIN_FILENO, &terminal.saved_modes) == 0;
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

void terminal_restore_modes(void)
{
    restore();
    signal(SIGTSTP, SIG_DFL);
}

bool terminal_was_disturbed(void)
{
    bool is_disturbed = TAKE_AND_RESET(terminal.is_disturbed, false);

    /* After a SIGSTOP the shell has had the terminal, and has set modes of its own. */
    if (is_disturbed && terminal.has_keys)
        take_keys();
    return is_disturbed;
}

void terminal_size(size_t *width, size_t *height)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ?: USUAL_WIDTH;
    *height = size.ws_row ?: USUAL_HEIGHT;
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
