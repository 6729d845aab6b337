#include "cli/help/completion.h"
#include "capture/process/program.h"
#include "cli/command.h"
#include "cli/console.h"
#include "output/escape.h"

enum listing {
    LIST_PIDS,
    LIST_NAMES,
    LIST_NOTHING
};

struct settings {
    enum listing listing;
};

static const char *const shells[] = {"bash", "zsh", "fish", NULL};
static void (*const writers[])(const struct completions *, struct buffer *) = {
    completions_for_bash,
    completions_for_zsh,
    completions_for_fish,
};

/* A process chooses its own name, and must not get a tab or a line of its own by that. */
static struct error *list_processes(enum listing listing, struct buffer *out)
{
    CLEANUP(programs_deinit) struct programs programs = {0};

    TRY(programs_list(&programs));
    vec_for_each (program, &programs.found) {
        if (listing == LIST_PIDS)
            buffer_printf(out, "%d\t", program->pid);
        escape_controls(out, program->name, strlen(program->name), "");
        if (listing == LIST_NAMES)
            buffer_printf(out, "\t%d", program->pid);
        buffer_putc(out, '\n');
    }
    return NULL;
}

static struct error *write_script(const char *shell, struct buffer *out)
{
    CLEANUP(completions_deinit) struct completions completions = {0};
    unsigned choice;

    TRY(flag_choice(&(struct flag){.choices = shells}, shell, &choice));
    TRY(completions_init(&completions));
    writers[choice](&completions, out);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *operands = &invocation->arguments.operands;
    CLEANUP(buffer_deinit) struct buffer text = {0};

    if ((settings->listing == LIST_NOTHING) != (operands->count == 1))
        return error_usage("completion needs either bash, zsh or fish, or else --list");
    TRY(operands->count == 1 ? write_script(operands->items[0], &text)
                             : list_processes(settings->listing, &text));
    return console_print(STDOUT_FILENO, &text);
}

static const struct flag flags[] = {
    {"list", 0, "pids|names", flag_choice, offsetof(struct settings, listing),
     "print what the scripts offer after -p or -n, in place of a script",
     (const char *const[]){"pids", "names", NULL}},
    {0},
};

const struct command completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "Print the script with which a shell completes commands, options and processes",
    .examples = "source <(clrlens completion bash)\n"
                "clrlens completion zsh > ~/.zfunc/_clrlens\n"
                "clrlens completion fish > ~/.config/fish/completions/clrlens.fish",
    .details =
        "The packages install these scripts, so you need this only if you copied the binary alone.",
    .max_operands = 1,
    .operand_choices = shells,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){LIST_NOTHING},
    .run = run,
};
