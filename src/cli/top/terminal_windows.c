#include "cli/top/terminal_modes.h"

#include "base/file.h"
#include "base/windows/win32.h"

static struct {
    bool is_disturbed;
    bool has_keys;
    DWORD saved_mode;
} terminal;

void terminal_set_modes(void)
{
    HANDLE input = handle_of(STDIN_FILENO);

    terminal.has_keys = GetConsoleMode(input, &terminal.saved_mode);
    terminal.is_disturbed = true;
    SetConsoleMode(input, (terminal.saved_mode | ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT) &
                              ~(DWORD)ENABLE_VIRTUAL_TERMINAL_INPUT);
    write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
}

void terminal_restore_modes(void)
{
    write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    if (terminal.has_keys)
        SetConsoleMode(handle_of(STDIN_FILENO), terminal.saved_mode);
}

bool terminal_was_disturbed(void)
{
    return TAKE_AND_RESET(terminal.is_disturbed, false);
}

void terminal_size(size_t *width, size_t *height)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    bool is_known = GetConsoleScreenBufferInfo(handle_of(STDOUT_FILENO), &screen);
    const SMALL_RECT *window = &screen.srWindow;

    *width = is_known ? (size_t)(window->Right - window->Left + 1) : USUAL_WIDTH;
    *height = is_known ? (size_t)(window->Bottom - window->Top + 1) : USUAL_HEIGHT;
}

int terminal_key_fd(void)
{
    return terminal.has_keys ? STDIN_FILENO : -1;
}

static int key_of(const KEY_EVENT_RECORD *press)
{
    static const enum key keys[] = {
        [VK_UP] = KEY_UP,          [VK_DOWN] = KEY_DOWN, [VK_PRIOR] = KEY_PAGE_UP,
        [VK_NEXT] = KEY_PAGE_DOWN, [VK_HOME] = KEY_HOME, [VK_END] = KEY_END,
    };

    if (press->wVirtualKeyCode < ARRAY_SIZE(keys) && keys[press->wVirtualKeyCode])
        return (int)keys[press->wVirtualKeyCode];
    return press->uChar.UnicodeChar < 0x80 ? press->uChar.UnicodeChar : KEY_NONE;
}

int terminal_read_key(void)
{
    HANDLE input = handle_of(terminal_key_fd());
    INPUT_RECORD record;
    DWORD count;
    int key = KEY_NONE;

    while (key == KEY_NONE && GetNumberOfConsoleInputEvents(input, &count) && count > 0 &&
           ReadConsoleInputW(input, &record, 1, &count)) {
        if (record.EventType == KEY_EVENT && record.Event.KeyEvent.bKeyDown)
            key = key_of(&record.Event.KeyEvent);
        terminal.is_disturbed |= record.EventType == WINDOW_BUFFER_SIZE_EVENT || key == CONTROL_L;
    }
    return key;
}

/* Windows has no Ctrl-Z. */
bool terminal_wants_suspension(void)
{
    return false;
}

void terminal_suspend(void)
{
}
