/* On Windows a program gets one line, and finds its words in it by the C runtime's rules. */
#pragma once

#include "base/buffer.h"

/* The line for these words, which end with NULL. It is for free(), or NULL without memory. */
wchar_t *command_line_join(const char *const *words);

/* Appends its words as UTF-8, each with a NUL. */
void command_line_split(const wchar_t *line, struct buffer *words);
