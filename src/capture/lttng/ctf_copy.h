/* Joins the parts into which a session was rotated into one trace again. */
#pragma once

#include "formats/folder.h"

/* Creates the directory. One that is there already must be empty. */
MUST_USE struct error *ctf_copy_prepare(const char *directory, bool *is_new);

/* Appends the part's packets to those kept before, and replaces the metadata. */
MUST_USE struct error *ctf_copy_add(const char *directory, const struct folder *part);
