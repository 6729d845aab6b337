/* Which processes are .NET programs, and what people call them. It all comes from /proc. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "capture/process/process.h"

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

/* What `dotnet [OPTIONS] FILE.dll` or any other command runs. `words` each end with a NUL. */
const char *program_name(const struct buffer *words, struct arena *arena);

/* Zero-initialised, it is empty. */
struct programs {
    VEC(struct program) found; /* by pid */
    size_t unreadable;         /* processes of other users, which may be .NET too */
    struct arena arena;
};

MUST_USE struct error *programs_list(struct programs *programs);
void programs_deinit(struct programs *programs);

/*
 * The one program with this name, its file's or its executable's. Case matters only if it tells
 * two apart. None, or several, is an error that names the candidates.
 */
MUST_USE struct error *programs_find(const struct programs *programs, const char *name, pid_t *pid);
