#include "capture/process/program.h"

#include <strings.h>

#include "base/file.h"
#include "base/json_tree.h"
#include "base/match.h"
#include "base/suggest.h"
#include "base/wording.h"

enum {
    EXTENSION_LENGTH = 4,
};

static bool is_assembly(const char *path)
{
    return glob_match("*.dll", path) || glob_match("*.exe", path);
}

static bool is_dotnet_host(const char *name)
{
    return strcasecmp(name, "dotnet") == 0 || strcasecmp(name, "dotnet.exe") == 0;
}

struct error *program_name_in_catalog(const struct process *process, struct catalog *catalog,
                                      uint32_t machine)
{
    struct program program;
    CLEANUP(error_cleanup)
    struct error *unseen = program_describe(process, &catalog->arena, &program);
    uint32_t number;

    if (unseen || process->inner_pid == 0)
        return NULL;
    TRY(catalog_intern_process(catalog, machine, (uint32_t)process->inner_pid, &number));
    catalog->processes.items[number].name = program.name;
    return NULL;
}

const char *program_name(const struct buffer *words, struct arena *arena)
{
    const char *word = buffer_string(words);
    const char *end = word + words->size;
    const char *name = path_base_name(word);

    if (is_dotnet_host(name)) {
        while (word < end && !is_assembly(word))
            word += strlen(word) + 1;
        name = word < end ? path_base_name(word) : name;
    }
    return arena_copy(arena, name, strlen(name) - (is_assembly(name) ? EXTENSION_LENGTH : 0));
}

struct error *program_set_command(struct program *program, struct buffer *words,
                                  struct arena *arena)
{
    TRY_ALLOC(program->name = program_name(words, arena));
    TRY_ALLOC(program->executable = arena_string(arena, path_base_name(buffer_string(words))));
    for (size_t i = 0; i + 1 < words->size; i++) {
        if (!words->data[i])
            words->data[i] = ' ';
    }
    TRY_ALLOC(program->command = arena_string(arena, buffer_string(words)));
    return NULL;
}

const char *runtime_version_in_config(int fd, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(arena_deinit) struct arena tree = {0};
    const struct json_node *config = NULL;

    error_destroy(read_descriptor(fd, "it", MB, &text)
                      ?: json_tree_parse(&tree, buffer_string(&text), text.size, &config));
    json_for_each (framework,
                   json_member(json_member(config, "runtimeOptions"), "includedFrameworks")) {
        if (strcmp(json_member_text(framework, "name"), "Microsoft.NETCore.App") == 0)
            return arena_printf(arena, "%.63s", json_member_text(framework, "version"));
    }
    return NULL;
}

void programs_deinit(struct programs *programs)
{
    vec_deinit(&programs->found);
    arena_deinit(&programs->arena);
}

enum likeness {
    UNLIKE,
    LIKE_EXECUTABLE,
    LIKE_BUT_FOR_CASE,
    LIKE_EXACTLY
};

static enum likeness likeness(const struct program *program, const char *typed)
{
    size_t length = strlen(program->name);
    bool is_whole = strlen(typed) == length ||
                    (strlen(typed) == length + EXTENSION_LENGTH && is_assembly(typed));

    /* `dotnet build` is named dotnet, but that must not hide the others that dotnet runs. */
    if (is_dotnet_host(typed) && is_dotnet_host(program->executable))
        return LIKE_EXECUTABLE;
    if (!is_whole || strncasecmp(typed, program->name, length) != 0)
        return UNLIKE;
    return strncmp(typed, program->name, length) == 0 ? LIKE_EXACTLY : LIKE_BUT_FOR_CASE;
}

static struct error *nobody_is_named(const struct programs *programs, const char *name)
{
    struct suggestions near = {.typed = name};

    vec_for_each (program, &programs->found)
        suggestions_offer(&near, program->name);
    struct error *error = error_hint(
        error_new("no .NET process is named '%s'", name), "'clrlens ps' lists them.%s%s%s",
        programs->shown_only_to ? " Those of other users show only to " : "",
        programs->shown_only_to ?: "", programs->shown_only_to ? "." : "");
    return error_suggest(error, &near);
}

struct error *programs_find(const struct programs *programs, const char *name, pid_t *pid)
{
    CLEANUP(buffer_deinit) struct buffer candidates = {0};
    enum likeness best = UNLIKE;
    size_t count = 0;

    vec_for_each (program, &programs->found)
        best = MAX(best, likeness(program, name));
    if (best == UNLIKE)
        return nobody_is_named(programs, name);
    vec_for_each (program, &programs->found) {
        if (likeness(program, name) != best)
            continue;
        buffer_printf(&candidates, "\n  %s %-8d %.200s", reword("pid"), program->pid,
                      program->command);
        *pid = program->pid;
        count++;
    }
    if (count == 1)
        return NULL;
    return error_hint(error_new("%zu .NET processes are named '%s'", count, name), "Choose one:%s",
                      buffer_string(&candidates));
}
