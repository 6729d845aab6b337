#include "cli/flags.h"

#include <strings.h>

#include "base/arena.h"
#include "base/suggest.h"
#include "base/units.h"
#include "output/text_layout.h"

enum {
    HELP_COLUMN = 30
};

struct error *flag_switch(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    bool is_on = strcasecmp(text, "true") == 0;
    if (!is_on && strcasecmp(text, "false") != 0)
        return error_usage("'%s' is neither true nor false", text);
    *(bool *)setting = is_on;
    return NULL;
}

struct error *flag_string(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    *(const char **)setting = text;
    return NULL;
}

static struct error *add_word(struct words *words, const char *word)
{
    CLEANUP(error_cleanup) struct error *too_many = check_limit(MAX_WORDS, words->count + 1);

    if (too_many)
        return error_usage("%s", too_many->message);
    words->items[words->count++] = word;
    return NULL;
}

struct error *flag_words(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    return add_word(setting, text);
}

struct error *flag_listed(const struct flag *flag, const char *text, void *setting)
{
    unsigned choice;

    TRY(flag_choice(flag, text, &choice));
    *(const char **)setting = flag_value_at(flag, choice);
    return NULL;
}

struct error *flag_number(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    return parse_number(text, setting);
}

struct error *flag_size(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    return parse_size(text, 1, setting);
}

struct error *flag_size_mb(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    return parse_size(text, MB, setting);
}

struct error *flag_duration(const struct flag *flag, const char *text, void *setting)
{
    (void)flag;
    return parse_duration(text, setting);
}

struct error *flag_limit(const struct flag *flag, const char *text, void *setting)
{
    uint64_t limit;

    (void)flag;
    TRY(parse_number(text, &limit));
    *(size_t *)setting = limit ?: SIZE_MAX;
    return NULL;
}

struct error *flag_positive_duration(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_duration(flag, text, setting));
    return *(int64_t *)setting > 0 ? NULL : error_usage("it must be longer than 0");
}

const char *flag_value_at(const struct flag *flag, size_t index)
{
    if (flag->lister)
        return flag->lister(index);
    return flag->choices ? flag->choices[index] : NULL;
}

const struct flag *flag_meaning(const struct flag *flag)
{
    while (!flag->help)
        flag--;
    return flag;
}

struct error *flag_choice(const struct flag *flag, const char *text, void *setting)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    const char *choice;

    for (unsigned i = 0; (choice = flag_value_at(flag, i)); i++) {
        if (strcasecmp(choice, text) == 0) {
            memcpy(setting, &i, sizeof(i));
            return NULL;
        }
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", choice);
    }
    return error_usage("'%s' is not one of %s", text, buffer_string(&known));
}

/* The flag with this name, or else this letter. Its group's offset is added to `setting`. */
static const struct flag *find_flag(const struct flag *flags, const char *name, char letter,
                                    char **setting)
{
    for (; flags->name || flags->group; flags++) {
        const struct flag *found = NULL;
        if (flags->group)
            found = find_flag(flags->group, name, letter, setting);
        else if (name ? strcmp(flags->name, name) == 0 : flags->letter == letter)
            found = flags;
        if (found) {
            *setting += flags->offset;
            return found;
        }
    }
    return NULL;
}

bool flags_have(const struct flag *flags, const char *name)
{
    for (; flags->name || flags->group; flags++) {
        if (flags->group ? flags_have(flags->group, name) : strcmp(flags->name, name) == 0)
            return true;
    }
    return false;
}

static void offer_flags(const struct flag *flags, struct arena *names, struct suggestions *near)
{
    for (; flags->name || flags->group; flags++) {
        if (flags->group)
            offer_flags(flags->group, names, near);
        else
            suggestions_offer(near, arena_printf(names, "--%s", flags->name) ?: flags->name);
    }
}

static struct error *unknown_flag(const struct flag *flags, const char *word, const char *name)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    struct suggestions near = {.typed = name};

    if (name)
        offer_flags(flags, &names, &near);
    return error_suggest(error_usage("unknown option '%s'", word), &near);
}

static bool is_truth(const char *word)
{
    return word && (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0);
}

/* Parses --name, --name=value, --name:value, -x or -xvalue, and steps over a separate value. */
static struct error *parse_flag(const struct flag *flags, char ***argv, char *setting)
{
    const char *word = **argv;
    const char *value = word[2] ? word + 2 : NULL;
    CLEANUP(free_pointer) char *name = NULL;

    if (word[1] == '-') {
        const char *equals = word + strcspn(word, "=:");
        TRY_ALLOC(name = strndup(word + 2, (size_t)(equals - word) - 2));
        value = *equals ? equals + 1 : NULL;
    }
    const struct flag *flag = find_flag(flags, name, word[1], &setting);
    if (!flag)
        return unknown_flag(flags, word, name);

    /* The dotnet tools also let a switch be followed by true or false. */
    if (!value && (flag->value_name || is_truth((*argv)[1]))) {
        if (!(*argv)[1])
            return error_usage("%s needs a value: %s", word, flag->value_name);
        value = *++*argv;
    }
    return error_context(flag->parse(flag, value ?: "true", setting), "--%s", flag->name);
}

struct error *flags_parse(const struct flag *flags, char **argv, void *settings,
                          struct arguments *arguments)
{
    for (; *argv; argv++) {
        if (strcmp(*argv, "--") == 0) {
            arguments->launch = argv + 1;
            return argv[1] ? NULL : error_usage("'--' must be followed by a command to run");
        }
        if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0)
            arguments->wants_help = true;
        else if ((*argv)[0] == '-' && (*argv)[1])
            TRY(parse_flag(flags, &argv, settings));
        else
            TRY(add_word(&arguments->operands, *argv));
    }
    return NULL;
}

static void describe_flag(const struct flag *flag, size_t width, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer indented = {0};
    CLEANUP(buffer_deinit) struct buffer wrapped = {0};
    size_t start = out->size;

    if (flag->letter)
        buffer_printf(out, "  -%c, --%s", flag->letter, flag->name);
    else
        buffer_printf(out, "      --%s", flag->name);
    if (flag->value_name)
        buffer_printf(out, " %s", flag->value_name);
    size_t used = out->size - start;
    if (used + 2 > HELP_COLUMN) {
        buffer_putc(out, '\n');
        used = 0;
    }

    buffer_printf(&indented, "%*s%s", HELP_COLUMN, "", flag->help);
    text_wrap(&wrapped, buffer_string(&indented), width);
    buffer_puts(out, buffer_string(&wrapped) + MIN(used, wrapped.size));
}

void flags_describe(const struct flag *flags, size_t width, struct buffer *out)
{
    for (; flags->name || flags->group; flags++) {
        if (flags->group)
            flags_describe(flags->group, width, out);
        else if (flags->help)
            describe_flag(flags, width, out);
    }
}
