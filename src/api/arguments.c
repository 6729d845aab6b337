#include "api/arguments.h"

#include <inttypes.h>

#include "base/outfile.h"
#include "base/units.h"

enum {
    MEMBER_SIZE = 8,
    LARGEST_OPTIONS = 4096
};

struct error *take_options(void *ours, size_t size, const void *given)
{
    const uint8_t *bytes = given;

    memset(ours, 0, size);
    if (!given)
        return NULL;
    size_t given_size = *(const size_t *)given;
    if (given_size == 0 || given_size % MEMBER_SIZE != 0 || given_size > LARGEST_OPTIONS)
        return error_hint(error_usage("%zu is not the size of a struct of options", given_size),
                          "Set its member `size` to its sizeof.");
    for (size_t at = size; at < given_size; at++) {
        if (bytes[at])
            return error_usage("libclrlens " CLRLENS_VERSION
                               " does not know the option at byte %zu",
                               at - at % MEMBER_SIZE);
    }
    memcpy(ours, given, MIN(size, given_size));
    return NULL;
}

struct error *check_flags(uint64_t flags, uint64_t known)
{
    if (flags & ~known)
        return error_usage("this call does not take the flags 0x%" PRIx64, flags & ~known);
    return NULL;
}

struct error *take_word(struct words *words, const char *text, struct arena *arena)
{
    if (is_given(text))
        TRY_ALLOC(words->items[words->count++] = arena_string(arena, text));
    return NULL;
}

struct error *take_path(const char **path)
{
    if (!is_given(*path))
        return error_usage("no path was given");
    if (is_standard_stream(*path))
        *path = "./-";
    return NULL;
}

struct error *take_target(struct target_settings *target, pid_t pid, uint64_t timeout_ms)
{
    if (pid <= 0)
        return error_usage("%d is not a process id", (int)pid);
    target->pids = (struct pid_list){{pid}, 1};
    target->timeout = (int64_t)MIN(timeout_ms, INT64_MAX / MILLISECOND) * MILLISECOND;
    return NULL;
}

struct error *take_other_process(struct target_settings *target, pid_t pid, uint64_t timeout_ms)
{
    if (pid == getpid())
        return error_usage("a process cannot capture itself, since that pauses it");
    return take_target(target, pid, timeout_ms);
}

void take_symbols(struct symbol_settings *settings, const char *directory, const char *mine,
                  const char *dac)
{
    settings->directories.items[0] = directory;
    settings->directories.count = is_given(directory);
    settings->mine.items[0] = mine;
    settings->mine.count = is_given(mine);
    settings->dac = is_given(dac) ? dac : NULL;
}
