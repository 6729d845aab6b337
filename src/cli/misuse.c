#include "cli/misuse.h"

#include <errno.h>
#include <unistd.h>

#include "base/match.h"
#include "base/suggest.h"

/* What the dotnet-* tools call things. A NULL second word stands for any. */
static const struct {
    const char *first;
    const char *second;
    const char *ours;
} habits[] = {
    {"collect", NULL, "'clrlens record' for a trace, or 'clrlens heap collect' for a heap dump"},
    {"convert", NULL, "'clrlens export FILE --to FORMAT'"},
    {"counters", NULL, "'clrlens top'"},
    {"gcdump", "report", "'clrlens heap types'"},
    {"gcdump", NULL, "'clrlens heap collect'"},
    {"heap", "report", "'clrlens heap types'"},
    {"heap", "dump", "'clrlens heap collect'"},
    {"list", NULL, "'clrlens ps'"},
    {"list-profiles", NULL, "'clrlens record --help', which lists them under --profile"},
    {"monitor", NULL, "'clrlens top'"},
    {"stack", NULL, "'clrlens stacks'"},
    {"trace", "convert", "'clrlens export FILE --to FORMAT'"},
    {"trace", "report", "'clrlens report cpu'"},
    {"trace", NULL, "'clrlens record'"},
    {"version", NULL, "'clrlens --version'"},
};

static const char *find_habit(char *const *words)
{
    for (size_t i = 0; i < ARRAY_SIZE(habits); i++) {
        const char *second = habits[i].second;
        if (strcmp(habits[i].first, words[0]) == 0 &&
            (!second || (words[1] && strcmp(second, words[1]) == 0)))
            return habits[i].ours;
    }
    return NULL;
}

static bool is_number(const char *word)
{
    return *word && !word[strspn(word, "0123456789")];
}

static bool is_capture(const char *word)
{
    return ends_with(word, ".nettrace") || ends_with(word, ".gcdump");
}

struct error *unknown_command(char *const *words, bool is_family)
{
    CLEANUP(buffer_deinit) struct buffer typed = {0};
    const char *last = words[is_family];

    buffer_printf(&typed, "%s%s%s", words[0], is_family ? " " : "", is_family ? last : "");
    struct suggestions near = {.typed = buffer_string(&typed)};
    struct error *error = error_usage("unknown command '%s'", near.typed);
    if (find_habit(words))
        return error_hint(error, "Use %s.", find_habit(words));
    if (is_capture(last))
        return error_hint(error, "Start with 'clrlens %s FILE'.",
                          is_family || ends_with(last, ".gcdump") ? "heap suspects" : "report");
    if (*last == '-')
        return error_hint(error,
                          "The command comes before its options, as in 'clrlens %s -p 1234'.",
                          is_family ? "heap collect" : "top");
    for (size_t i = 0; commands[i]; i++)
        suggestions_offer(&near, commands[i]->name);
    return error_suggest(error_hint(error, "'clrlens --help' lists the commands."), &near);
}

struct error *unexpected_operand(const struct command *command, const char *operand)
{
    struct error *error = error_usage("unexpected argument '%s'", operand);

    if (command->can_launch && is_number(operand))
        return error_hint(error, "If that is a process, give it as -p %s.", operand);
    if (command->max_operands > 0)
        return flags_have(command->flags, "type") && !is_capture(operand)
                   ? error_hint(error, "If that is a type, give it as --type '*%s'.", operand)
                   : error;
    if (!command->can_launch)
        return error;
    if (is_capture(operand) && flags_have(command->flags, "output"))
        return error_hint(error, "If that is the file to write, give it as -o %s.", operand);
    return error_hint(error,
                      "A running process is -n NAME, and a command to run comes after '--'.");
}

static const char *hint_for(const struct error *error, const struct command *command,
                            const char *word)
{
    bool names_process = !strcmp(word, "-p") || !strcmp(word, "--process-id") ||
                         (!strcmp(word, "-n") && command != &report_command);

    if (command == &report_command && strcmp(word, "topN") == 0)
        return "Use 'clrlens report cpu FILE --top N'.";
    if (error->kind == ERROR_USAGE && names_process && !command->can_launch &&
        command->min_operands > 0)
        return "This command reads files. 'clrlens record -p PID' makes one.";
    return NULL;
}

struct error *explain_failure(struct error *error, const struct command *command,
                              char *const *words)
{
    if (!error || error->hint)
        return error;
    if (error->errnum == ENOENT && command->can_launch && words[0] && is_number(words[0]) &&
        access(words[0], F_OK) != 0)
        return error_hint(error, "If that is a process, give it as -p %s.", words[0]);
    for (; *words && strcmp(*words, "--") != 0; words++) {
        const char *hint = hint_for(error, command, *words);
        if (hint)
            return error_hint(error, "%s", hint);
    }
    return error->kind == ERROR_USAGE ? error_hint(error, "See 'clrlens %s --help'.", command->name)
                                      : error;
}
