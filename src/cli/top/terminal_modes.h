/* What terminal.c needs of each system, whose files also have the size, keys and suspension. */
#pragma once

#include "cli/top/terminal.h"

/* The alternate screen, without a cursor, and without wrapping in case a width is misjudged. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

enum {
    USUAL_WIDTH = 80,
    USUAL_HEIGHT = 24,
    ESCAPE = 0x1b,
    CONTROL_L = 0x0c,
};

/* Takes the screen and the keys, and gives them back. */
void terminal_set_modes(void);
void terminal_restore_modes(void);

/* Whether what it shows is no longer known, since the last call. */
bool terminal_was_disturbed(void);
