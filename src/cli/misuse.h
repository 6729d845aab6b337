/* Words that do not fit, and what their author may have meant. */
#pragma once

#include "cli/command.h"

/* `words` ends with NULL, and begins with one that names no command. */
MUST_USE struct error *unknown_command(char *const *words, bool is_family);

MUST_USE struct error *unexpected_operand(const struct command *command, const char *operand);

/* Gives the failure of a command a hint, if it has none and the command's words suggest one. */
MUST_USE struct error *explain_failure(struct error *error, const struct command *command,
                                       char *const *words);
