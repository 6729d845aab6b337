/* The help, written from the tables of commands and flags. */
#pragma once

#include "cli/command.h"

/* Lists the commands whose names start with `prefix`. `commands` ends with NULL. */
void help_overview(const struct command *const *commands, const char *prefix, struct buffer *out);

void help_command(const struct command *command, struct buffer *out);
