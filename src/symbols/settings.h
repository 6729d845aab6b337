/* What the user has asked of names. */
#pragma once

#include "base/words.h"

enum name_style {
    NAMES_BY_READER, /* as in the source for people, and as the runtime has them for programs */
    NAMES_SOURCE,
    NAMES_RUNTIME,
};

/* Zero-initialised, it asks nothing. */
struct symbol_settings {
    struct words directories; /* more places to look for files */
    struct words mine;        /* lists of globs; see owner_by_choice() */
    const char *server;       /* the URL from which debug files may be fetched */
    const char *dac;          /* the user's choice of the library that reads a core or snapshot */
    enum name_style names;
};
