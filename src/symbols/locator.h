/* Where the files are that hold names: libraries, debug files, assemblies and PDBs. */
#pragma once

#include "base/buffer.h"
#include "base/observer.h"
#include "base/vec.h"
#include "symbols/settings.h"

/* Zero-initialised, it looks at this machine's files under the paths that a trace gives. */
struct locator {
    const struct symbol_settings *settings; /* may be NULL */
    /* Only while the process is at hand: opens its file of that path, or is -1 or NOT_IN_CONTAINER.
     */
    int (*open_live)(void *context, uint32_t process, const char *path);
    void *context;
    const char *const *assemblies; /* that it has loaded, where its events may not list them all */
    size_t assembly_count;
    const char *executable; /* its own, where its events may not tell; or NULL */
    struct observer *observer;
    VEC(struct known_bundle) bundles;
};

void locator_deinit(struct locator *locator);

/*
 * If the executable is a single-file bundle, its files are from now on found as if they lay beside
 * it. Returns whether there was a file to look into.
 */
bool locator_add_bundle(struct locator *locator, uint32_t process, const char *executable);

/*
 * If the executable is the process's bundle and has a file at the offset, appends that file's path
 * and says where it starts.
 */
bool locator_find_bundled(const struct locator *locator, uint32_t process, const char *executable,
                          uint64_t offset, struct buffer *path, uint64_t *start);

/* Tries one place after another until a file is accepted; later tries do nothing. */
struct file_search {
    const struct locator *locator;
    uint32_t process;
    /* It must check that the file is of the right build. An error is the reason why it is not. */
    struct error *(*accept)(void *context, int fd);
    void *context;
    bool is_live_only; /* paths are not tried as we see them */
    bool is_found;
    struct error *refusal; /* the first, with its path; the caller destroys it */
};

/* Tries a path as the process sees it, and as we do, unless it runs in a container. */
PRINTF_LIKE(2) void search_at(struct file_search *search, const char *format, ...);

/* Tries a path of our own choosing. */
void search_here(struct file_search *search, const char *path);

/* Tries a relative path in each of the locator's directories. */
PRINTF_LIKE(2) void search_in_directories(struct file_search *search, const char *format, ...);

/* Warns if files were there but none was accepted. `loss` is what is missing then. */
void search_finish(struct file_search *search, const char *loss);
