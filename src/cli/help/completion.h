/* What a shell can offer after each prefix of a command line, and the scripts that tell it so. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "cli/flags.h"

struct completion_value {
    enum offer offer;  /* never OFFER_BY_NAME */
    const char *words; /* for OFFER_WORDS, with spaces between them */
    char separator;    /* if several of them may be joined; or else 0 */
};

struct completion_option {
    const char *name;
    char letter;
    const char *value_name; /* NULL for a switch */
    const char *summary;
    struct completion_value value;
};

/* The place after "clrlens", "clrlens heap" or "clrlens heap types". */
struct completion_place {
    const char *words; /* "", "heap" or "heap types" */
    VEC(struct completion_branch {
        const char *word;
        const char *summary;
    })
    branches;
    VEC(struct completion_option) options;
    struct completion_value operands;
};

struct completions {
    VEC(struct completion_place) places;
    struct arena texts;
};

/* Fills in a zeroed struct from the tables of commands and flags. */
MUST_USE struct error *completions_init(struct completions *completions);
void completions_deinit(struct completions *completions);

/* For processes, each script runs 'clrlens completion --list pids|names'. */
void completions_for_bash(const struct completions *completions, struct buffer *out);
void completions_for_zsh(const struct completions *completions, struct buffer *out);
void completions_for_fish(const struct completions *completions, struct buffer *out);
