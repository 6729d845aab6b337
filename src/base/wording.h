/*
 * Nothing below src/cli knows of flags or keys, so its messages speak of settings in plain words. A
 * front end may have its own words for some of them, as it would for another language:
 *
 *     error_hint(error, "Raise %s.", reword("the buffer size"));    Raise --buffersize.
 *     error_usage(reword("the start %s is after the end %s"), a, b);
 *
 * Only our own literals are looked up, and no message is ever searched, so text from a trace stays
 * as it is. scripts/check-wording holds the sources and src/cli/wording.def to each other.
 */
#pragma once

struct wording {
    const char *plain;
    const char *own; /* with the same conversions, if it is a format */
};

/* For the whole process, before it starts threads. Borrows the list, which ends with {0}. */
void use_wordings(const struct wording *list);

/* The front end's words for these, or else the same. */
__attribute__((format_arg(1))) const char *reword(const char *plain);
