#include "cli/help/completion.h"

#include "base/match.h"
#include "cli/command.h"

static const struct flag help_flag = {"help", 'h', .help = "show the help"};
static const struct flag version_flag = {"version", .help = "show the version"};

void completions_deinit(struct completions *completions)
{
    vec_for_each (place, &completions->places) {
        vec_deinit(&place->branches);
        vec_deinit(&place->options);
    }
    vec_deinit(&completions->places);
    arena_deinit(&completions->texts);
}

static enum offer offer_of(const struct flag *flag)
{
    const char *value_name = flag->value_name ?: "";

    if (flag->offer != OFFER_BY_NAME)
        return flag->offer;
    if (flag_value_at(flag, 0))
        return OFFER_WORDS;
    if (starts_with(value_name, "FILE") || starts_with(value_name, "PATH"))
        return OFFER_FILES;
    return starts_with(value_name, "DIR") ? OFFER_DIRECTORIES : OFFER_NOTHING;
}

static struct error *describe_value(const struct flag *flag, struct arena *texts,
                                    struct completion_value *value)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    const char *ellipsis = strstr(flag->value_name ?: "", "...");

    for (size_t i = 0; flag_value_at(flag, i); i++)
        buffer_printf(&words, "%s%s", i > 0 ? " " : "", flag_value_at(flag, i));
    TRY(buffer_check(&words));
    *value = (struct completion_value){offer_of(flag), .separator = ellipsis ? ellipsis[-1] : '\0'};
    TRY_ALLOC(value->words = arena_string(texts, buffer_string(&words)));
    return NULL;
}

/* A menu has room for the first clause. */
static const char *first_clause(const char *help, struct arena *texts)
{
    size_t length = 0;

    while (help[length] && !(strchr(".;", help[length]) && help[length + 1] <= ' '))
        length++;
    return arena_copy(texts, help, length);
}

/* Of two flags with one name, the parser takes the first. `meaning` is the flag with the help. */
static struct error *add_option(struct completion_place *place, struct arena *texts,
                                const struct flag *flag, const struct flag *meaning)
{
    struct completion_option option = {flag->name, flag->letter, flag->value_name};

    vec_for_each (earlier, &place->options) {
        if (strcmp(earlier->name, flag->name) == 0)
            return NULL;
    }
    TRY_ALLOC(option.summary = first_clause(meaning->help, texts));
    TRY(describe_value(meaning, texts, &option.value));
    return vec_push(&place->options, option);
}

static struct error *add_options(struct completion_place *place, struct arena *texts,
                                 const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name || flag->group; flag++) {
        if (flag->group)
            TRY(add_options(place, texts, flag->group));
        else
            TRY(add_option(place, texts, flag, flag_meaning(flag)));
    }
    return NULL;
}

/* The place is valid until the next is made. `words` must outlive it. */
static struct error *find_place(struct completions *completions, const char *words,
                                struct completion_place **found)
{
    vec_for_each (place, &completions->places) {
        *found = place;
        if (strcmp(place->words, words) == 0)
            return NULL;
    }
    TRY(vec_push(&completions->places,
                 (struct completion_place){words, .operands.offer = OFFER_NOTHING}));
    *found = vec_last(&completions->places);
    return add_option(*found, &completions->texts, &help_flag, &help_flag);
}

/* A word that is already there keeps its summary. */
static struct error *add_branch(struct completions *completions, const char *words,
                                const char *word, const char *summary)
{
    struct completion_place *place;

    TRY(find_place(completions, words, &place));
    vec_for_each (branch, &place->branches) {
        if (strcmp(branch->word, word) == 0)
            return NULL;
    }
    return vec_push(&place->branches, (struct completion_branch){word, summary});
}

static struct error *add_branches(struct completions *completions, const struct command *command)
{
    const char *space = strchr(command->name, ' ');
    const char *family, *summary;

    if (!space)
        return add_branch(completions, "", command->name, command->summary);
    TRY_ALLOC(family =
                  arena_copy(&completions->texts, command->name, (size_t)(space - command->name)));
    TRY_ALLOC(summary = arena_printf(&completions->texts, "The %s commands", family));
    TRY(add_branch(completions, "", family, summary));
    return add_branch(completions, family, space + 1, command->summary);
}

static struct error *add_command(struct completions *completions, const struct command *command)
{
    const struct flag operand = {.value_name = command->max_operands > 0 ? "FILE" : NULL,
                                 .choices = command->operand_choices};
    struct completion_place *place;

    TRY(add_branches(completions, command));
    TRY(find_place(completions, command->name, &place));
    TRY(describe_value(&operand, &completions->texts, &place->operands));
    return add_options(place, &completions->texts, command->flags);
}

struct error *completions_init(struct completions *completions)
{
    struct completion_place *start;

    TRY(find_place(completions, "", &start));
    TRY(add_option(start, &completions->texts, &version_flag, &version_flag));
    for (const struct command *const *command = commands; *command; command++)
        TRY(add_command(completions, *command));
    return add_branch(completions, "", "help", "Show the help of a command");
}
