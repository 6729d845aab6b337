/* Which processes are .NET programs, and what people call them. It asks them nothing. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "capture/process/process.h"
#include "model/catalog.h"

struct program {
    pid_t pid;
    bool is_dotnet;
    const char *name;       /* "Shop", also for `dotnet Shop.dll` */
    const char *executable; /* without its folder: "dotnet" */
    const char *command;
    const char *runtime; /* "8.0.11" or "Native AOT", or NULL if it cannot be told */
};

/* The texts live in the arena. */
MUST_USE struct error *program_describe(const struct process *process, struct arena *arena,
                                        struct program *program);

/* A file that we write has no other way to name its processes before their end. */
MUST_USE struct error *program_name_in_catalog(const struct process *process,
                                               struct catalog *catalog, uint32_t machine);

/* What `dotnet [OPTIONS] FILE.dll` or any other command runs. `words` each end with a NUL. */
const char *program_name(const struct buffer *words, struct arena *arena);

/* Sets the name, the executable and the command from such words, which it runs together. */
MUST_USE struct error *program_set_command(struct program *program, struct buffer *words,
                                           struct arena *arena);

/* The version that an application which carries its own runtime has in its runtimeconfig.json. */
const char *runtime_version_in_config(int fd, struct arena *arena);

/* Zero-initialised, it is empty. */
struct programs {
    VEC(struct program) found; /* by pid */
    const char *shown_only_to; /* such as "root", if other users' processes are hidden from us */
    struct arena arena;
};

MUST_USE struct error *programs_list(struct programs *programs);
void programs_deinit(struct programs *programs);

/*
 * The one program with this name, its file's or its executable's. Case matters only if it tells
 * two apart. None, or several, is an error that names the candidates.
 */
MUST_USE struct error *programs_find(const struct programs *programs, const char *name, pid_t *pid);
