#include "capture/process/socket.h"
#include "cli/command.h"
#include "cli/printer.h"

enum {
    SOCKETS_SHOWN = 10
};

static const struct column columns[] = {
    {"pid", COLUMN_ID},
    {"name", COLUMN_TEXT},
    {"runtime", COLUMN_TEXT},
    {"command", COLUMN_TEXT},
};

static const struct table_spec spec = {"processes", "processes", TABLE_COLUMNS(columns)};

static void tell_of_sockets(const struct programs *programs, struct observer *observer)
{
    CLEANUP(buffer_deinit) struct buffer paths = {0}, flags = {0};
    size_t count = 0;

    find_unclaimed_sockets(programs, &paths);
    for (size_t at = 0; at < paths.size; at += strlen(paths.data + at) + 1) {
        if (count++ < SOCKETS_SHOWN)
            buffer_printf(&flags, "\n  --diagnostic-port %s", paths.data + at);
    }
    if (count > 0)
        notify(observer, NOTICE_INFO,
               "%zu runtime socket%s no process that can be seen from here. A process in another "
               "container is reached with:%s",
               count, count == 1 ? " belongs to" : "s belong to", buffer_string(&flags));
}

static struct error *run(struct invocation *invocation)
{
    CLEANUP(programs_deinit) struct programs programs = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    struct print_settings *settings = invocation->settings;

    TRY(programs_list(&programs));
    settings->top = settings->top ?: SIZE_MAX;
    TRY(printer_init(&printer, settings));
    TRY(table_begin(printer.table, &spec));
    vec_for_each (program, &programs.found) {
        struct value cells[] = {value_int(program->pid), value_text(program->name),
                                value_text(program->runtime), value_text(program->command)};
        TRY(table_row(printer.table, cells));
    }
    TRY(table_end(printer.table));
    if (programs.found.count == 0 && programs.shown_only_to)
        notify(invocation->observer, NOTICE_INFO, "Processes of other users show only to %s.",
               programs.shown_only_to);
    tell_of_sockets(&programs, invocation->observer);
    return NULL;
}

const struct command ps_command = {
    .name = "ps",
    .operands = "",
    .summary = "List the .NET processes, those in containers too",
    .examples = "clrlens ps\n"
                "sudo clrlens ps --format jsonl",
    .details = "It talks to no process, so it disturbs none and waits for none.",
    .flags = print_flags,
    .settings_size = sizeof(struct print_settings),
    .run = run,
};
