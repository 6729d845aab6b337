/* Command-line flags as tables, from which come the parser, the help and the completions. */
#pragma once

#include "base/buffer.h"
#include "base/words.h"

struct flag;

/* Stores the text's value in the setting, or gives a usage error. */
typedef struct error *flag_parser(const struct flag *flag, const char *text, void *setting);

/* Gives a flag's values one by one, and then NULL. */
typedef const char *value_lister(size_t index);

/* What a shell offers as a flag's value. */
enum offer {
    OFFER_BY_NAME, /* its known values; or files for a FILE or PATH, and directories for a DIR */
    OFFER_NOTHING,
    OFFER_WORDS,
    OFFER_FILES,
    OFFER_DIRECTORIES,
    OFFER_PIDS, /* of the .NET processes */
    OFFER_NAMES,
};

/* A list of them ends with a zeroed entry. */
struct flag {
    const char *name; /* without its dashes */
    char letter;
    const char *value_name; /* NULL for a switch */
    flag_parser *parse;
    size_t offset;              /* of its setting */
    const char *help;           /* NULL for a second spelling of the flag before */
    const char *const *choices; /* for flag_choice; it ends with NULL */
    value_lister *lister;       /* in place of `choices`, where another table has them */
    enum offer offer;
    const struct flag *group; /* instead of all but the offset: flags that commands share */
};

flag_parser flag_switch;            /* bool; --name=false clears it */
flag_parser flag_string;            /* const char * */
flag_parser flag_words;             /* struct words: the flag may be repeated */
flag_parser flag_number;            /* uint64_t */
flag_parser flag_limit;             /* size_t, where 0 stands for SIZE_MAX */
flag_parser flag_size;              /* uint64_t, in bytes */
flag_parser flag_size_mb;           /* the same, where a bare number is megabytes */
flag_parser flag_duration;          /* int64_t, in nanoseconds */
flag_parser flag_positive_duration; /* the same, but not 0 */
flag_parser flag_choice;            /* an enum: the index of the choice */
flag_parser flag_listed;            /* const char *: the choice itself */

/* The known values, from `choices` or `lister`, until it gives NULL. */
const char *flag_value_at(const struct flag *flag, size_t index);

/* The flag itself, or the one of which it is a second spelling. */
const struct flag *flag_meaning(const struct flag *flag);

struct arguments {
    struct words operands;
    char **launch; /* what follows "--", ending with NULL; NULL if nothing does */
    bool wants_help;
};

/* Flags and operands may come in any order. `argv` ends with NULL, and is borrowed. */
MUST_USE struct error *flags_parse(const struct flag *flags, char **argv, void *settings,
                                   struct arguments *arguments);

/* Whether there is a flag with this name, in a group or not. */
bool flags_have(const struct flag *flags, const char *name);

/* Appends a line or more for each flag, within `width` columns. */
void flags_describe(const struct flag *flags, size_t width, struct buffer *out);
