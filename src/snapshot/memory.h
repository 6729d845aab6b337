/*
 * The memory of a process at one moment, with its mappings and threads. A source, which is a core
 * file or a forked copy of the process, embeds this and fills it in.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

/* What Linux puts after the path of a mapped file that has been removed or replaced. */
#define DELETED_FILE " (deleted)"

struct memory_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char *path; /* as the process calls the file; "" if there is none */
    unsigned access;  /* PF_R, PF_W and PF_X, as in an ELF segment */
};

enum {
    MOST_REGISTERS = 34
};

struct memory_thread {
    uint32_t tid;                       /* as the process numbers it */
    uint64_t registers[MOST_REGISTERS]; /* as in NT_PRSTATUS; zeroes if they are unknown */
};

struct memory;

/* One thread calls these at a time. */
struct memory_operations {
    /* Stopping short at a byte that the source lacks is no error. Losing the source is one. */
    struct error *(*read)(struct memory *memory, uint64_t address, void *into, size_t size,
                          size_t *got);
    /* May be NULL. The range has any alignment, and bytes outside it must stay readable. */
    void (*release)(struct memory *memory, uint64_t start, uint64_t end);
    /* Frees the source, after memory_destroy() has freed the members below. */
    void (*destroy)(struct memory *memory);
};

/* Whatever is unknown is 0 or NULL. */
struct memory {
    const struct memory_operations *operations;
    VEC(struct memory_mapping) mappings; /* by address */
    VEC(struct memory_thread) threads;   /* needed only for those that ran managed code just then */
    struct arena texts;

    const char *format; /* "ELF core", or NULL if it is no file */
    const char *process_name;
    const char *executable;     /* the path of one of the mappings */
    const char *why_incomplete; /* a clause such as "the core is cut short" */
    const char *missing_file;   /* the first mapped file that a read needed, and could not open */
    pid_t pid;
    bool is_live; /* `pid` runs here, so its files and its rights can be had */
    int signal;   /* that ended the process */
    int64_t time_utc;
    int64_t pause;
    uint64_t resident_bytes;
};

void memory_destroy(struct memory *memory);

/* For CLEANUP. */
static inline void memory_cleanup(struct memory **memory)
{
    memory_destroy(*memory);
}

/* `got` says how many bytes, from the first on, the source has. */
static inline MUST_USE struct error *memory_read(struct memory *memory, uint64_t address,
                                                 void *into, size_t size, size_t *got)
{
    *got = 0;
    return memory->operations->read(memory, address, into, MIN(size, UINT64_MAX - address), got);
}

/* Says that the range will not be read again, so that a forked copy can let go of its pages. */
static inline void memory_release(struct memory *memory, uint64_t start, uint64_t end)
{
    if (memory->operations->release)
        memory->operations->release(memory, start, end);
}

/* NULL if none holds the address. */
const struct memory_mapping *memory_find_mapping(const struct memory *memory, uint64_t address);
