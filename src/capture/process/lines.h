/* The line-based text of /proc and /sys. */
#pragma once

#include "base/buffer.h"

/* Declares `line` as each line in turn. It cuts up the buffer's text as it goes. */
#define for_each_line(line, buffer)                                                                \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (char *rest_ = *buffer_string(buffer) ? (buffer)->data : NULL, *line;                      \
         ((line) = strsep(&rest_, "\n"));)

/* What follows `key` and its blanks on the line that starts with it, or NULL. */
const char *lines_find(const struct buffer *text, const char *key);

/* The number there, or 0. */
uint64_t lines_number(const struct buffer *text, const char *key);

/* What follows the first `count` words of a line. */
const char *skip_words(const char *line, unsigned count);

/* The last number of a line that has one for each namespace, from ours inwards. It may be NULL. */
pid_t innermost_pid(const char *line, pid_t otherwise);
