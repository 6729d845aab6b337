/* The files inside a single-file application: its assemblies and its deps.json. */
#pragma once

#include "base/intern.h"

/* Zero-initialised, it may be deinitialised. */
struct bundle {
    int fd;
    struct interner names;
    VEC(struct bundled_file) files; /* by name */
};

void bundle_deinit(struct bundle *bundle);

/* Keeps a descriptor of its own. An executable that is no bundle is an error. */
MUST_USE struct error *bundle_read(struct bundle *bundle, int fd);

/* A descriptor for a copy of the file, whose name is relative to the executable; or -1. */
int bundle_open_file(const struct bundle *bundle, const char *name);

/* The name of the file that lies at an offset of the executable, and where it starts; or NULL. */
const char *bundle_file_at(const struct bundle *bundle, uint64_t offset, uint64_t *start);
