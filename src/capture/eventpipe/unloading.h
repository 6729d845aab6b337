/* Keeps a heap walk and a rundown from the crashes that clr/unloading.h describes, with no agent.
 */
#pragma once

#include "capture/eventpipe/session.h"

enum {
    ASSEMBLY_IS_COLLECTIBLE = 0x8 /* among its AssemblyFlags */
};

/* Looks for a moment whether a process loads or unloads collectible assemblies. May be zero. */
struct unloading_watch {
    bool has_seen;

    struct eventpipe_session session;
    struct watcher timer;
    struct continuation then;
};

/* Gives AGAIN, or NULL for a process that has not loaded the means to make such assemblies. */
MUST_USE struct error *unloading_watch_begin(struct unloading_watch *watch,
                                             struct ipc_client *client, struct continuation then);
void unloading_watch_deinit(struct unloading_watch *watch);

/* The same look, and it waits. */
MUST_USE struct error *eventpipe_look_for_unloading(struct ipc_client *client, bool *has_seen);

#define COMPILED_CODE_KEYWORDS (KEYWORD_JIT | KEYWORD_IL_TO_NATIVE_MAP)

/* Those of the keywords that are safe in the rundown of a process that unloads assemblies. */
uint64_t rundown_without_compiled_code(uint64_t keywords, unsigned runtime_major);
void warn_of_unnamed_code(const struct ipc_client *client);

/*
 * If the process has collectible assemblies, has it collect until no more are unloaded. If that
 * never comes about it is an error, or with `is_forced` a warning. A process that has not loaded
 * the means to make such assemblies is asked nothing. `is_unloading` says whether any was seen to
 * come or go.
 */
MUST_USE struct error *eventpipe_await_unloading(struct ipc_client *client, bool is_forced,
                                                 bool *is_unloading);

/* The words of that, for any route. With `is_forced`, the second only warns. */
void tell_of_collecting_first(const struct ipc_client *client);
MUST_USE struct error *refuse_while_unloading(const struct ipc_client *client, bool is_forced);
