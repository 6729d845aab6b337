/* The help, written from the tables of commands and flags. */
#pragma once

#include "cli/command.h"

#define HELP_PURPOSE "shows where a .NET process's memory and time go"

/* Lists the commands whose names start with `prefix`. */
void help_overview(const char *prefix, struct buffer *out);

/* The shape of its command line, without a newline. */
void help_usage(const struct command *command, struct buffer *out);

void help_command(const struct command *command, struct buffer *out);
