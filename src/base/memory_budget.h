/*
 * Lets a program decide on whatever takes memory in bulk: large arrays, and the files that it
 * writes. Without a budget all is allowed, which is how a library leaves it.
 */
#pragma once

#include "base/error.h"

/* Any thread may call these. False refuses. */
struct memory_budget {
    /* For an array that is used in any order, and so would thrash on disk. */
    bool (*admit_array)(size_t size);
    /* For one that is filled in order. `file` stays -1, or is a new one of that size to hold it. */
    bool (*place_array)(size_t size, int *file);
    /* Before `size` more bytes are written to the file. It may wait for the disk. */
    struct error *(*admit_write)(int fd, size_t size);
};

/* Set once, before any thread starts. */
extern const struct memory_budget *memory_budget;

static inline MUST_USE struct error *memory_budget_admit_write(int fd, size_t size)
{
    return memory_budget ? memory_budget->admit_write(fd, size) : NULL;
}
