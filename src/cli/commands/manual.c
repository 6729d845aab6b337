#include "cli/help/manual.h"
#include "cli/command.h"
#include "cli/console.h"

struct settings {
    enum {
        AS_MAN_PAGE,
        AS_MARKDOWN
    } format;
};

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(buffer_deinit) struct buffer text = {0};

    TRY(manual_write(settings->format == AS_MARKDOWN ? &markdown_markup : &roff_markup, &text));
    return console_print(STDOUT_FILENO, &text);
}

static const struct flag flags[] = {
    {"format", 0, "FORMAT", flag_choice, offsetof(struct settings, format),
     "man (the default) or markdown", (const char *const[]){"man", "markdown", NULL}},
    {0},
};

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the reference of all commands, as a man page or in Markdown",
    .examples = "clrlens manual | man -l -\n"
                "clrlens manual --format markdown",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
