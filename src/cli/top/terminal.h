/*
 * The whole terminal, for a program that draws on it. It is given back however the program ends,
 * short of SIGKILL. There is only one, and signal handlers must find it, so it has no struct.
 */
#pragma once

#include "base/buffer.h"
#include "base/observer.h"

/* Other keys are their characters. */
enum key {
    KEY_NONE,
    KEY_UP = 256,
    KEY_DOWN,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
};

/* Until terminal_leave(), which passes them on, the observer's notices are held back. */
void terminal_enter(struct observer *observer);

/* It does no harm if the terminal was not entered. */
void terminal_leave(void);

/* The latest warning that is held back, or "". */
const char *terminal_notice(void);

void terminal_size(size_t *width, size_t *height);

/* Replaces what is on the screen with these lines, which must leave its last column free. */
MUST_USE struct error *terminal_show(const char *lines);

/* What to poll for keys; negative if there are none to be had. */
int terminal_key_fd(void);

/* Never waits. */
int terminal_read_key(void);

/* Whether Ctrl-Z was pressed. The caller then leaves, suspends, and enters again. */
bool terminal_wants_suspension(void);

/* Returns when the program is continued. */
void terminal_suspend(void);
