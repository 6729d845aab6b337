/* The file that a command makes from other files. */
#pragma once

#include "base/outfile.h"

struct output_request {
    const char *path; /* as -o gave it; if NULL, the name is that of `beside` with `extension` */
    const char *beside;
    const char *extension;
    const char *why_no_terminal; /* NULL if a terminal may show it */
};

MUST_USE struct error *output_open(struct outfile *file, const struct output_request *request);
