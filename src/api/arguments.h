/* Checks what the host passes in, and puts it as the sessions take it. */
#pragma once

#include "base/arena.h"
#include "base/words.h"
#include "session/target.h"
#include "symbols/settings.h"

/*
 * Fills ours from a struct of any version, or from NULL. Every member of such a struct has 8 bytes,
 * so that a new one never lies in what an older program left as padding.
 */
MUST_USE struct error *take_options(void *ours, size_t size, const void *given);

MUST_USE struct error *check_flags(uint64_t flags, uint64_t known);

static inline bool is_given(const char *text)
{
    return text && *text;
}

/* Adds a copy of the text, if it is given. */
MUST_USE struct error *take_word(struct words *words, const char *text, struct arena *arena);

/* A path as it is: to a library, "-" is a file like any other. */
MUST_USE struct error *take_path(const char **path);

MUST_USE struct error *take_target(struct target_settings *target, pid_t pid, uint64_t timeout_ms);

/* The same for work that pauses the process, and so would pause itself. */
MUST_USE struct error *take_other_process(struct target_settings *target, pid_t pid,
                                          uint64_t timeout_ms);

/* Borrows those of the texts that are given. */
void take_symbols(struct symbol_settings *settings, const char *directory, const char *mine,
                  const char *dac);
