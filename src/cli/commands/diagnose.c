#include "base/match.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "jobs/diagnose/examine.h"

#define USUAL_DURATION (30 * SECOND)
#define SHORTEST_DURATION (8 * SECOND)
#define USUAL_PAUSE (100 * MILLISECOND)

struct settings {
    struct examination_settings live;
    struct print_settings print;
    bool wants_checks;
    bool is_verbose;
};

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {.group = target_flags, .offset = SETTING(live.target)},
    {"duration", 0, "TIME", flag_positive_duration, SETTING(live.duration),
     "end within this time (default 30s); a longer one sees rarer trouble, and larger heaps"},
    {"max-pause", 0, "TIME", flag_positive_duration, SETTING(live.longest_pause),
     "leave out a snapshot that may pause the process for longer (default 100ms)"},
    {"output", 'o', "DIR", flag_string, SETTING(live.output),
     "a new folder for the captures and the page (default diagnosis_DATE_TIME)"},
    {"checks", 0, NULL, flag_switch, SETTING(wants_checks),
     "show only what was checked and what was not"},
    {.group = print_flags, .offset = SETTING(print)},
    {.group = symbol_flags, .offset = SETTING(live.reading.symbols)},
    {.group = dac_flags, .offset = SETTING(live.reading.symbols)},
    {"verbose", 'v', NULL, flag_switch, SETTING(is_verbose), "show each step"},
    {0},
};

struct answer {
    const struct settings *settings;
    struct diagnosis diagnosis;
    struct saved_folder folder; /* that was made */
};

static void answer_deinit(struct answer *answer)
{
    diagnosis_deinit(&answer->diagnosis);
    saved_folder_deinit(&answer->folder);
}

static struct error *write_answer(void *context, struct table *table)
{
    const struct answer *answer = context;
    const struct diagnosis *diagnosis = &answer->diagnosis;

    return answer->settings->wants_checks
               ? checks_write(&diagnosis->checks, &diagnosis->findings, table)
               : diagnosis_write(diagnosis, table);
}

/* Keeps a path that a shell would misread out of the commands that are there to be pasted. */
static void hide_path(struct findings *findings, const char *path)
{
    const char *shown = file_to_paste(path);

    vec_for_each (finding, &findings->all) {
        struct next_step *next = &finding->next;
        if (shown != path && next->input && starts_with(next->input, path))
            next->input = shown;
        if (shown != path && next->options && starts_with(next->options, path))
            next->options = shown;
    }
}

static struct error *examine(struct invocation *invocation, struct answer *answer)
{
    struct examination_settings *live = &((struct settings *)invocation->settings)->live;

    live->duration = live->duration ?: USUAL_DURATION;
    live->longest_pause = live->longest_pause ?: USUAL_PAUSE;
    if (live->duration < SHORTEST_DURATION)
        return error_usage("--duration must be at least %s",
                           human_duration(SHORTEST_DURATION).text);
    TRY(diagnose_target(live, &invocation->caller, &answer->diagnosis, &answer->folder));
    hide_path(&answer->diagnosis.findings, answer->folder.path);
    notify(invocation->observer, NOTICE_INFO, "Saved the captures and " PAGE_FILE " in %s.\n",
           answer->folder.path);
    return NULL;
}

static struct error *read_files(struct invocation *invocation, struct answer *answer)
{
    const struct examination_settings *live = &answer->settings->live;
    const struct words *paths = &invocation->arguments.operands;

    if (invocation->arguments.launch || target_is_given(&live->target))
        return error_usage("give either files or a process, not both");
    if (live->duration || live->longest_pause || live->output)
        return error_usage("--duration, --max-pause and --output are for a process, not for files");
    TRY(diagnose_files(paths, &live->reading, invocation->observer, &answer->diagnosis));
    for (size_t i = 0; i < paths->count; i++)
        hide_path(&answer->diagnosis.findings, paths->items[i]);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(answer_deinit) struct answer answer = {settings};

    console_set_verbose(settings->is_verbose);
    TRY(invocation->arguments.operands.count > 0 ? read_files(invocation, &answer)
                                                 : examine(invocation, &answer));
    return printer_write(&settings->print, write_answer, &answer);
}

const struct command diagnose_command = {
    .name = "diagnose",
    .operands = "TARGET|FILE...",
    .summary = "Find what is wrong with a process, and which code is to blame",
    .examples = "clrlens diagnose -p 1234\n"
                "clrlens diagnose -- dotnet Shop.dll\n"
                "clrlens diagnose crash.core",
    .details = "It watches the process for a few seconds, takes its stacks and its heap, and "
               "records more only of what looks wrong. It prints the findings with the worst "
               "first, then what is healthy, and what it could not check. It saves its captures "
               "and one page in a folder, with no contents of objects. For a death or a slow "
               "start, let it launch the command. It also reads such a folder, an incident's "
               "folder, cores, heap dumps and traces.",
    .max_operands = MAX_WORDS,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
