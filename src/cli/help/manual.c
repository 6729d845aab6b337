#include "cli/help/manual.h"

#include "base/arena.h"
#include "base/vec.h"
#include "cli/help/help.h"
#include "cli/help/topics.h"

struct manual {
    const struct markup *markup;
    struct buffer *out;
    struct arena texts;
};

/* A table of flags, with its groups opened unless they have a heading of their own. */
struct options {
    VEC(const struct flag *) own;
    VEC(const char *) shared;
};

static void manual_deinit(struct manual *manual)
{
    arena_deinit(&manual->texts);
}

static void options_deinit(struct options *options)
{
    vec_deinit(&options->own);
    vec_deinit(&options->shared);
}

static struct error *add_flags(struct options *options, const struct flag *flags);

static struct error *add_group(struct options *options, const struct flag *group)
{
    for (const struct shared_options *shared = shared_options; shared->flags; shared++) {
        if (shared->flags == group)
            return vec_push(&options->shared, shared->heading);
    }
    return add_flags(options, group);
}

static struct error *add_flags(struct options *options, const struct flag *flags)
{
    for (; flags->name || flags->group; flags++) {
        if (flags->group)
            TRY(add_group(options, flags->group));
        else if (flags->help)
            TRY(vec_push(&options->own, flags));
    }
    return NULL;
}

static struct error *write_flag(struct manual *manual, const struct flag *flag)
{
    CLEANUP(buffer_deinit) struct buffer term = {0};

    if (flag->letter)
        buffer_printf(&term, "-%c, ", flag->letter);
    buffer_printf(&term, "--%s", flag->name);
    for (const struct flag *next = flag + 1; next->name && flag_meaning(next) == flag; next++)
        buffer_printf(&term, ", --%s", next->name);
    if (flag->value_name)
        buffer_printf(&term, " %s", flag->value_name);
    manual->markup->item(manual->out, buffer_string(&term), flag->help);
    return buffer_check(&term);
}

static struct error *write_options(struct manual *manual, const struct options *options)
{
    if (options->own.count > 0)
        manual->markup->list(manual->out, "Option", "Meaning");
    vec_for_each (flag, &options->own)
        TRY(write_flag(manual, *flag));
    if (options->shared.count > 0)
        manual->markup->links(manual->out, options->own.count > 0 ? "Also takes the" : "Takes the",
                              options->shared.items, options->shared.count);
    return NULL;
}

static struct error *write_command(struct manual *manual, const struct command *command)
{
    CLEANUP(options_deinit) struct options options = {0};
    CLEANUP(buffer_deinit) struct buffer usage = {0};
    const char *description = arena_printf(&manual->texts, "%s.%s%s", command->summary,
                                           command->details ? " " : "", command->details ?: "");

    TRY_ALLOC(description);
    help_usage(command, &usage);
    TRY(buffer_check(&usage));
    TRY(add_group(&options, command->flags));

    manual->markup->heading(manual->out, HEADING_SUBSECTION, command->name);
    manual->markup->code(manual->out, buffer_string(&usage));
    manual->markup->paragraph(manual->out, description);
    manual->markup->code(manual->out, command->examples);
    return write_options(manual, &options);
}

static struct error *write_shared(struct manual *manual, const struct shared_options *shared)
{
    CLEANUP(options_deinit) struct options options = {0};

    TRY(add_flags(&options, shared->flags));
    manual->markup->heading(manual->out, HEADING_SUBSECTION, shared->heading);
    return write_options(manual, &options);
}

static void write_topic(struct manual *manual, const struct topic *topic)
{
    manual->markup->heading(manual->out, HEADING_SECTION, topic->heading);
    if (topic->opening)
        manual->markup->paragraph(manual->out, topic->opening);
    manual->markup->list(manual->out, topic->terms, topic->meanings);
    for (const struct definition *each = topic->definitions; each->term; each++)
        manual->markup->item(manual->out, each->term, each->meaning);
    if (topic->closing)
        manual->markup->paragraph(manual->out, topic->closing);
}

struct error *manual_write(const struct markup *markup, struct buffer *out)
{
    CLEANUP(manual_deinit) struct manual manual = {markup, out};

    markup->title(out, HELP_PURPOSE);
    markup->heading(out, HEADING_SECTION, "Synopsis");
    markup->code(out, "clrlens COMMAND [OPTIONS] [OPERANDS]\n"
                      "clrlens help [COMMAND]\n"
                      "clrlens --version");
    markup->list(out, "Command", "Does");
    for (const struct command *const *command = commands; *command; command++)
        markup->linked_item(out, (*command)->name, (*command)->summary);
    write_topic(&manual, &arguments_topic);

    markup->heading(out, HEADING_SECTION, "The commands");
    for (const struct command *const *command = commands; *command; command++)
        TRY(write_command(&manual, *command));
    markup->heading(out, HEADING_SECTION, "Shared options");
    for (const struct shared_options *shared = shared_options; shared->flags; shared++)
        TRY(write_shared(&manual, shared));

    write_topic(&manual, &exit_codes_topic);
    write_topic(&manual, &environment_topic);
    return buffer_check(out);
}
