/* Where the agent's library might be put, so that the target can load it. */
#pragma once

#include "base/arena.h"
#include "capture/process/mounts.h"

/* The target, as far as it can be seen from here. */
struct agent_host {
    pid_t pid; /* 0 if it is in a pid namespace that cannot be seen */
    uid_t uid;
    const char *temporary_directory; /* as it calls it */
    const char *shared_directory;    /* one of ours that it may have too: that of its socket */
};

struct place {
    enum {
        PLACE_MEMORY,    /* a sealed file without a name, which the target opens through /proc */
        PLACE_IN_TARGET, /* a directory beneath the target's root */
        PLACE_SHARED,    /* a directory of this process's that the target may have too */
    } kind;
    const char *path;
    const char *path_in_target;
};

/* Zero-initialised, it may be deinitialised. */
struct places {
    VEC(struct place) list; /* best first */
    uid_t user;
    bool has_target_root;
    int target_root;
    struct mount_table target_mounts;
    struct arena arena;
};

MUST_USE struct error *places_init(struct places *places, const struct agent_host *host);
void places_deinit(struct places *places);

/* Opens a place that is a directory, if it is fit to hold code; see open_safe_directory(). */
MUST_USE struct error *places_open(const struct places *places, const struct place *place,
                                   int *directory);
