#include "cli/console.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/match.h"
#include "base/windows/command_line.h"
#include "base/windows/own_process.h"
#include "capture/etw/session.h"

enum {
    MILLISECONDS_TO_FINISH = 3500
};

const char shell_characters[] = " \t\n\"#$%&'(),;<>@^`{|}";

static struct observer *interrupted;
static atomic_bool catches_interrupts;
static DWORD modes_before[STDERR_FILENO + 1];

size_t terminal_width(int fd)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;

    if (!GetConsoleScreenBufferInfo(handle_of(fd), &screen))
        return 0;
    return (size_t)(screen.srWindow.Right - screen.srWindow.Left + 1);
}

bool terminal_takes_escapes(int fd)
{
    DWORD mode;

    return GetConsoleMode(handle_of(fd), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

/* Both streams may be one console, so the first one's mode is the last to be put back. */
static void restore_modes(void)
{
    for (int fd = STDERR_FILENO; fd >= STDOUT_FILENO; fd--) {
        if (modes_before[fd])
            SetConsoleMode(handle_of(fd), modes_before[fd]);
    }
}

/* On a thread of its own. */
static BOOL WINAPI on_control(DWORD event)
{
    if (!catches_interrupts) {
        etw_stop_own_session();
        restore_modes();
        return FALSE;
    }
    observer_cancel(interrupted);
    /* After any other event, Windows ends the program when this returns, or after five seconds. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        Sleep(MILLISECONDS_TO_FINISH);
        etw_stop_own_session();
        Sleep(INFINITE);
    }
    return TRUE;
}

struct error *console_prepare(struct observer *observer)
{
    interrupted = observer;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (GetConsoleMode(handle_of(fd), &modes_before[fd]))
            SetConsoleMode(handle_of(fd), modes_before[fd] | ENABLE_PROCESSED_OUTPUT |
                                              ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    atexit(restore_modes);
    /* A path from a trace may name a drive that has no disk in it. */
    SetErrorMode(SEM_FAILCRITICALERRORS);
    /* Without it, not even an administrator may open a service of another account. */
    enable_privilege(L"SeDebugPrivilege");
    SetConsoleCtrlHandler(on_control, TRUE);
    return NULL;
}

void console_catch_interrupts(void)
{
    catches_interrupts = true;
}

void console_release_interrupts(void)
{
    catches_interrupts = false;
}

/* Windows has no limit to raise. */
void allow_many_files(void)
{
}

/* Those of main() have lost what the code page lacks. These last as long as the program. */
char **console_arguments(char **arguments)
{
    static struct buffer text;

    command_line_split(GetCommandLineW(), &text);
    arguments = text.failed ? NULL : calloc(text.size + 2, sizeof(*arguments));
    for (size_t at = 0, i = 0; arguments && at < text.size; at += strlen(text.data + at) + 1)
        arguments[i++] = text.data + at;
    return arguments ? arguments + 1 : NULL;
}

static struct error *add_operand(struct words *operands, const char *operand)
{
    TRY_ALLOC(operand);
    TRY(check_limit(MAX_WORDS, operands->count + 1));
    operands->items[operands->count++] = operand;
    return NULL;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct error *add_matches(struct words *operands, const char *pattern)
{
    static struct arena paths; /* they last as long as the program */
    const char *name = path_base_name(pattern);
    const char *folder = arena_copy(&paths, pattern, (size_t)(name - pattern));
    size_t first = operands->count;

    TRY_ALLOC(folder);
    int fd = open(*folder ? folder : ".", O_RDONLY);
    CLEANUP(close_directory) DIR *directory = fdopendir(fd);
    if (!directory)
        close_fd(&fd);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (entry->d_name[0] != '.' && glob_match(name, entry->d_name))
            TRY(add_operand(operands, arena_printf(&paths, "%s%s", folder, entry->d_name)));
    }
    qsort(operands->items + first, operands->count - first, sizeof(*operands->items), by_text);
    return NULL;
}

/* As in bash, one that matches nothing stays, so a query is left alone. */
struct error *console_expand_operands(struct words *operands)
{
    struct words typed = TAKE_AND_RESET(*operands, (struct words){0});

    for (size_t i = 0; i < typed.count; i++) {
        size_t before = operands->count;
        if (strpbrk(path_base_name(typed.items[i]), "*?"))
            TRY(add_matches(operands, typed.items[i]));
        if (operands->count == before)
            TRY(add_operand(operands, typed.items[i]));
    }
    return NULL;
}
