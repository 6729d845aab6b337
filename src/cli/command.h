/* What a command is. Each has a file of its own in commands/, and a line in commands.def. */
#pragma once

#include "cli/flags.h"
#include "session/caller.h"

enum {
    EXIT_USAGE = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_CONDITION_MET = 4
};

struct invocation {
    const struct command *command;
    void *settings; /* the command's own struct, as its flags filled it in */
    struct arguments arguments;
    struct observer *observer;
    struct caller caller; /* for a live session, whose outcome also decides the exit code */
    int exit_code;
};

struct command {
    const char *name;     /* one word or two */
    const char *operands; /* as the help shows them */
    const char *summary;
    const char *examples; /* whole command lines; the help opens with them */
    const char *details;  /* may be NULL */
    size_t min_operands;
    size_t max_operands;
    const char *const *operand_choices; /* for a shell to offer; NULL if operands are files */
    bool can_launch;                    /* it takes "-- COMMAND..." */
    const struct flag *flags;
    size_t settings_size;
    const void *defaults; /* NULL for zeroes */
    const void *variant;  /* tells apart the commands that share a `run` */
    struct error *(*run)(struct invocation *invocation);
};

#define COMMAND(name) extern const struct command name##_command;
#define LINUX_COMMAND COMMAND
#include "cli/commands.def"
#include "cli/options/options.h"
#undef LINUX_COMMAND
#undef COMMAND

/* All of them, and then NULL. */
extern const struct command *const commands[];

/* Those that this system lacks, as commands.def spells them, and then NULL. */
extern const char *const absent_commands[];
