/* Finds the command, runs it, and turns the outcome into an exit code. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/match.h"
#include "capture/etw/session.h"
#include "capture/launch/launch.h"
#include "capture/process/budget.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/help/help.h"
#include "cli/misuse.h"

/* How many of the words spell the name: all of its one or two, or else 0. */
static size_t words_matched(const char *name, char **words)
{
    size_t length = strcspn(name, " ");

    if (strlen(words[0]) != length || strncmp(name, words[0], length) != 0)
        return 0;
    if (!name[length])
        return 1;
    return words[1] && strcmp(name + length + 1, words[1]) == 0 ? 2 : 0;
}

/* Steps over the words of the longest name that they spell. */
static const struct command *find_command(char ***words)
{
    const struct command *found = NULL;
    size_t longest = 0;

    for (size_t i = 0; commands[i]; i++) {
        size_t matched = words_matched(commands[i]->name, *words);
        if (matched > longest) {
            found = commands[i];
            longest = matched;
        }
    }
    *words += longest;
    return found;
}

static struct error *check_is_not_absent(char **words)
{
    for (const char *const *identifier = absent_commands; *identifier; identifier++) {
        CLEANUP(free_pointer) char *name = strdup(*identifier);
        TRY_ALLOC(name);
        for (char *at = name; (at = strchr(at, '_'));)
            *at = ' ';
        if (words_matched(name, words))
            return error_usage("'%s' works only on Linux", name);
    }
    return NULL;
}

/* Whether the word only begins the names of commands, as "heap" does. */
static bool is_family(const char *word)
{
    for (size_t i = 0; commands[i]; i++) {
        if (starts_with(commands[i]->name, word) && commands[i]->name[strlen(word)] == ' ')
            return true;
    }
    return false;
}

static struct error *check_operands(const struct command *command, const struct arguments *given)
{
    if (given->launch && !command->can_launch)
        return error_usage("%s does not run a command", command->name);
    if (given->operands.count < command->min_operands)
        return error_usage("%s needs %s", command->name, command->operands);
    if (given->operands.count <= command->max_operands)
        return NULL;
    return unexpected_operand(command, given->operands.items[command->max_operands]);
}

static struct error *run_command(const struct command *command, char **words,
                                 struct invocation *invocation)
{
    CLEANUP(buffer_deinit) struct buffer help = {0};
    CLEANUP(free_pointer) void *settings = NULL;

    invocation->command = command;
    TRY_ALLOC(invocation->settings = settings = calloc(1, command->settings_size));
    if (command->defaults)
        memcpy(settings, command->defaults, command->settings_size);
    TRY(flags_parse(command->flags, words, settings, &invocation->arguments));
    if (invocation->arguments.wants_help) {
        help_command(command, &help);
        return console_print(STDOUT_FILENO, &help);
    }
    TRY(console_expand_operands(&invocation->arguments.operands));
    TRY(check_operands(command, &invocation->arguments));
    if (invocation->arguments.operands.count > 1)
        allow_many_files();
    invocation->caller = (struct caller){
        .observer = invocation->observer,
        .command = invocation->arguments.launch,
        .can_follow = flags_have(command->flags, "follow"),
        .catch_interrupts = console_catch_interrupts,
        .check_reader = console_check_reader,
    };
    return command->run(invocation);
}

static bool asks_for_help(const char *word)
{
    return word && (!strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"));
}

/* Answers words that name no command. */
static struct error *run_without_command(char **words, struct invocation *invocation)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const char *family = words[0] && is_family(words[0]) ? *words++ : NULL;

    if (words[0] && strcmp(words[0], "--version") == 0) {
        buffer_puts(&text, "clrlens " CLRLENS_VERSION "\n");
        return console_print(STDOUT_FILENO, &text);
    }
    if (words[0] && !asks_for_help(words[0]))
        return unknown_command(words - (family != NULL), family);
    help_overview(family ?: "", &text);
    if (words[0] || invocation->arguments.wants_help)
        return console_print(STDOUT_FILENO, &text);
    invocation->exit_code = EXIT_USAGE;
    return console_print(STDERR_FILENO, &text);
}

static struct error *run(char **words, struct invocation *invocation)
{
    TRY_ALLOC(words);
    if (launch_supervise_if_asked(words) || etw_guard_if_asked(words))
        return NULL;
    budget_enable();
    TRY(console_init(&invocation->observer));
    if (asks_for_help(words[0])) {
        invocation->arguments.wants_help = true;
        words++;
    }
    const struct command *command = words[0] ? find_command(&words) : NULL;
    if (!command && words[0])
        TRY(check_is_not_absent(words));
    if (!command)
        return run_without_command(words, invocation);
    return explain_failure(run_command(command, words, invocation), command, words);
}

/* As after `| head`: whoever read our output has all that they wanted. A gate has not. */
static bool reader_has_left(const struct error *error)
{
    struct pollfd output = {.fd = STDOUT_FILENO};

    return error->errnum == EPIPE && poll(&output, 1, 0) > 0 && !gates_are_undecided();
}

/* If it is not 0, it holds even for a run that ends with an error. */
static int own_exit_code(const struct invocation *invocation)
{
    const struct caller *caller = &invocation->caller;

    if (caller->command_exit_code)
        return caller->command_exit_code;
    if (caller->is_incomplete)
        return EXIT_INCOMPLETE;
    return gates_have_failed() ? EXIT_CONDITION_MET : invocation->exit_code;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    struct invocation invocation = {0};
    CLEANUP(error_cleanup)
    struct error *error = budget_explain(run(console_arguments(argv), &invocation));

    notify(invocation.observer, NOTICE_PROGRESS, "%s", "");
    if (!error || reader_has_left(error))
        return own_exit_code(&invocation);
    console_show_error(error);
    return own_exit_code(&invocation) ?: error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
