/* Finds the runtime in a process's memory, and the DAC that may be run for it. */
#pragma once

#include "base/buffer.h"
#include "base/elf_identity.h"
#include "snapshot/memory.h"

struct runtime_image {
    uint64_t base;
    const char *path; /* of libcoreclr.so, or of a single-file program; borrowed from the memory */
    bool is_single_file;
    /* Of libcoreclr.so, even where a single-file program has taken it in; "" if it is unknown. */
    char build_id[2 * LONGEST_BUILD_ID + 1];
};

/* It is an error if the process has no runtime. */
MUST_USE struct error *runtime_image_find(struct memory *memory, struct runtime_image *image);

/* Zero-initialised, it may be deinitialised. */
struct dac_file {
    struct buffer path;
    bool is_targets; /* the path is as the live target sees it, and not ours to open */
};

/*
 * Takes the user's choice, a file or its folder; or else the DAC beside a live target's runtime; or
 * else that of an installed runtime with the same build id. A core's own word is never taken.
 */
MUST_USE struct error *dac_file_find(struct dac_file *file, const struct memory *memory,
                                     const struct runtime_image *image, const char *chosen);
void dac_file_deinit(struct dac_file *file);
