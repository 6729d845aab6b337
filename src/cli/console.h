/* Standard error and signals: where warnings, progress and errors are shown. */
#pragma once

#include "base/buffer.h"
#include "base/observer.h"
#include "base/words.h"

/* The one observer of the program. */
MUST_USE struct error *console_init(struct observer **observer);

/* The part of that which depends on the system. Interrupts will cancel this observer. */
MUST_USE struct error *console_prepare(struct observer *observer);

/* Given those of main(), the words after the program's name, in UTF-8; NULL without memory. */
char **console_arguments(char **arguments);

void allow_many_files(void);

/* Replaces an operand such as *.nettrace with its files, where the shell has not done that. */
MUST_USE struct error *console_expand_operands(struct words *operands);

/* The characters of a path that the system's shells would not take as they are. */
extern const char shell_characters[];

/* Shows NOTICE_DETAIL too. */
void console_set_verbose(bool is_verbose);

/* For a log, in which no text from another process may start a line. */
void console_escape_newlines(void);

/* From now on Ctrl-C, a request to end and a closed terminal only cancel the observer. */
void console_catch_interrupts(void);

/* From now on the first two end the program again. */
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
