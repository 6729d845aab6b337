/* What the manual says of all commands alike. */
#pragma once

#include "cli/flags.h"

struct topic {
    const char *heading;
    const char *opening; /* these two may be NULL */
    const char *closing;
    const char *terms; /* the heads of the list's columns */
    const char *meanings;
    const struct definition {
        const char *term;
        const char *meaning;
    } * definitions; /* it ends with a zeroed entry */
};

extern const struct topic arguments_topic, exit_codes_topic, environment_topic;

/* Flags that so many commands have that the manual lists them once. */
struct shared_options {
    const char *heading;
    const struct flag *flags;
};

/* It ends with a zeroed entry. */
extern const struct shared_options shared_options[];
