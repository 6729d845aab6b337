#include "support/commands.h"

#include <xxhash.h>

#include "cli/command.h"

/* The words follow the input's path, for which "@" stands again. */
struct command_line {
    const struct command *command;
    const char *words[10];
    bool is_binary;
};

static const struct command_line trace_lines[] = {
    {&info_command},
    {&stats_command},
    {&stats_command, {"--by", "tid,TypeName,Count", "--sum", "Count,Size", "--interval", "1s"}},
    {&events_command, {"--stacks"}},
    {&events_command, {"--stacks", "--format", "xml"}},
    {&events_command, {"--format", "csv", "--where", "Count > 1 || Name ~ *a* || id < 20"}},
    {&events_command, {"@", "--format", "jsonl"}},
    {&merge_command, {"-o", "-"}, .is_binary = true},
    {&report_command},
    {&report_command, {"--from", "1ms", "--to", "2s"}},
    {&report_gc_command},
    {&report_gc_command, {"--by", "stack"}},
    {&report_alloc_command},
    {&report_alloc_command, {"--by", "stack"}},
    {&report_cpu_command},
    {&report_cpu_command, {"--method", "*"}},
    {&report_exceptions_command},
    {&report_contention_command},
    {&report_threads_command},
    {&report_jit_command},
    {&report_loader_command},
    {&report_files_command},
    {&report_requests_command},
    {&report_startup_command, {"--to", "1s"}},
    {&diff_command, {"@", "--all"}},
    {&diff_command, {"@", "--all", "--by", "stack"}},
    {&diff_command, {"@", "-o", "-"}},
    {&leaks_command},
    {&heap_types_command, {"--retained"}},
    {&heap_suspects_command},
    {&export_command, {"--to", "folded", "-o", "-"}},
    {&export_command, {"--to", "speedscope", "--by-thread", "-o", "-"}},
    {&export_command, {"--to", "chromium", "-o", "-"}},
    {&export_command, {"--to", "pprof", "--metric", "alloc", "-o", "-"}, .is_binary = true},
    {&sql_command, {"SELECT count(*) FROM events, frames, gc, alloc, exceptions WHERE 0"}},
    {&view_command, {"-o", "-"}, .is_binary = true},
};

static const struct command_line heap_lines[] = {
    {&info_command},
    {&heap_types_command, {"--retained"}},
    {&heap_types_command, {"--format", "csv"}},
    {&heap_dominators_command},
    {&heap_dominators_command, {"--depth", "9", "--format", "jsonl"}},
    {&heap_paths_command, {"--type", "*"}},
    {&heap_paths_command, {"--address", "0x2000"}},
    {&heap_suspects_command},
    {&heap_generations_command},
    {&heap_diff_command, {"@"}},
    {&diff_command, {"@", "-o", "-"}},
    {&export_command, {"--to", "folded", "-o", "-"}},
    {&sql_command, {"SELECT count(*) FROM objects, refs, types, roots WHERE 0"}},
    {&view_command, {"@", "-o", "-"}, .is_binary = true},
};

static void on_notice(struct observer *observer, enum notice_kind kind, const char *text)
{
    (void)observer;
    require(kind == NOTICE_PROGRESS || strlen(text) > 0);
}

static struct error *invoke(const struct command_line *line, const char *path)
{
    const struct command *command = line->command;
    CLEANUP(free_pointer) void *settings = calloc(1, command->settings_size);
    CLEANUP(observer_deinit) struct observer observer;
    struct invocation invocation = {command, settings, .observer = &observer};
    const char *words[ARRAY_SIZE(line->words) + 2] = {path};

    must(observer_init(&observer, on_notice));
    for (size_t i = 0; i < ARRAY_SIZE(line->words) && line->words[i]; i++)
        words[i + 1] = strcmp(line->words[i], "@") == 0 ? path : line->words[i];
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    must(flags_parse(command->flags, (char **)words, settings, &invocation.arguments));
    return command->run(&invocation);
}

static void run(const struct command_line *line, const char *path)
{
    CLEANUP(close_fd) int output = file_of(cursor_over(NULL, 0));
    CLEANUP(buffer_deinit) struct buffer text = {0};

    require(dup2(output, STDOUT_FILENO) == STDOUT_FILENO);
    succeeds(invoke(line, path));
    if (line->is_binary)
        return;
    read_back(output, &text);
    require_harmless(&text, "\t\r");
}

static void run_some(const struct command_line *lines, size_t count, const char *path,
                     struct cursor input)
{
    size_t picked = XXH3_64bits(input.at, cursor_left(&input)) % count;

    for (size_t i = 0; i < count; i++) {
        if (is_replay || i == picked)
            run(&lines[i], path);
    }
}

void run_trace_commands(const char *path, struct cursor input)
{
    run_some(trace_lines, ARRAY_SIZE(trace_lines), path, input);
}

void run_heap_commands(const char *path, struct cursor input)
{
    run_some(heap_lines, ARRAY_SIZE(heap_lines), path, input);
}
