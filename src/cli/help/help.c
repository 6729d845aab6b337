#include "cli/help/help.h"

#include "base/match.h"
#include "cli/console.h"
#include "output/text_layout.h"

enum {
    WIDEST_HELP = 100
};

static size_t help_width(void)
{
    size_t width = terminal_width(STDOUT_FILENO);
    return width > 0 && width < WIDEST_HELP ? width : WIDEST_HELP;
}

void help_overview(const char *prefix, struct buffer *out)
{
    buffer_puts(out, "clrlens " HELP_PURPOSE ".\n"
                     "\n"
                     "  clrlens ps\n"
                     "  clrlens heap collect -p 1234 -o app.gcdump\n"
                     "  clrlens heap types app.gcdump\n"
                     "\n"
                     "Commands:\n");
    for (const struct command *const *command = commands; *command; command++) {
        if (starts_with((*command)->name, prefix))
            buffer_printf(out, "  %-19s%s\n", (*command)->name, (*command)->summary);
    }
    buffer_puts(out,
                "\n'clrlens COMMAND --help' says more; 'clrlens --version' gives the version.\n");
}

void help_usage(const struct command *command, struct buffer *out)
{
    buffer_printf(out, "clrlens %s [OPTIONS]", command->name);
    if (command->max_operands > 0 || command->can_launch)
        buffer_printf(out, " %s", command->operands);
}

void help_command(const struct command *command, struct buffer *out)
{
    buffer_printf(out, "%s.\n\n", command->summary);
    for (const char *line = command->examples; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        buffer_printf(out, "  %.*s\n", (int)length, line);
        line += length;
    }
    buffer_puts(out, "\nUsage: ");
    help_usage(command, out);
    buffer_puts(out, "\n\n");
    if (command->details) {
        text_wrap(out, command->details, help_width());
        buffer_putc(out, '\n');
    }
    buffer_puts(out, "Options:\n");
    flags_describe(command->flags, help_width(), out);
}
