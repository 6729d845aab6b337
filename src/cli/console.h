/* Standard error and signals: where warnings, progress and errors are shown. */
#pragma once

#include "base/buffer.h"
#include "base/observer.h"

/* The one observer of the program. */
MUST_USE struct error *console_init(struct observer **observer);

/* Shows NOTICE_DETAIL too. */
void console_set_verbose(bool is_verbose);

/* From now on SIGINT, SIGTERM and SIGHUP cancel the observer instead of ending the program. */
void console_catch_interrupts(void);

/* From now on SIGINT and SIGTERM end it again. */
void console_release_interrupts(void);

/* Writes a whole text to standard output or standard error. */
MUST_USE struct error *console_print(int fd, const struct buffer *text);

void console_show_error(const struct error *error);

/* A quiet process gives us nothing to write, by which to notice that `head` has left. */
MUST_USE struct error *console_check_reader(void);

/* The terminal's width, or 0 if the descriptor is no terminal. */
size_t terminal_width(int fd);
bool terminal_takes_escapes(int fd);
bool terminal_has_color(int fd);
