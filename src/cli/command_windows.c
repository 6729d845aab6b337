#include "cli/command.h"

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#define LINUX_COMMAND(name)
#include "cli/commands.def"
#undef LINUX_COMMAND
#undef COMMAND
    NULL,
};

const char *const absent_commands[] = {
#define COMMAND(name)
#define LINUX_COMMAND(name) #name,
#include "cli/commands.def"
    NULL,
};
