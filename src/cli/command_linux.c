#include "cli/command.h"

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#define LINUX_COMMAND COMMAND
#include "cli/commands.def"
    NULL,
};

const char *const absent_commands[] = {NULL};
