#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
    USUAL_WIDTH = 80
};

const char shell_characters[] = " \t\n\"#$&'()*;<>?[\\`{|";

static struct observer *interrupted;

size_t terminal_width(int fd)
{
    struct winsize size;

    if (ioctl(fd, TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ?: USUAL_WIDTH;
}

bool terminal_takes_escapes(int fd)
{
    return isatty(fd) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

/*
 * A file that took the number of a closed stream would get what is meant for the stream. What takes
 * its place here is open the wrong way, so that using it fails as before.
 */
static struct error *reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return error_os(errno, "cannot take the place of a closed standard stream");
    }
    return NULL;
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    observer_cancel(interrupted);
}

struct error *console_prepare(struct observer *observer)
{
    interrupted = observer;
    /* A closed pipe or a limit on file size should come back as an error, not end the program. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return reserve_standard_streams();
}

void console_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Under nohup, a capture outlives its terminal. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

void console_release_interrupts(void)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

/* If this fails, so may a file, with a message that says why. */
void allow_many_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

char **console_arguments(char **arguments)
{
    return arguments + (*arguments != NULL);
}

struct error *console_expand_operands(struct words *operands)
{
    (void)operands;
    return NULL;
}
