/*
 * Says what is wrong with a .NET process, and where in the user's own code. Ctrl-C cancels it.
 *
 *     cc triage.c -o triage $(pkg-config --cflags --libs clrlens)
 *     ./triage 1234                  its threads now, and whether they hang
 *     ./triage 1234 hang.core        the same, and a core if something is critical
 *     ./triage app.nettrace alloc    the findings of a file, and its heaviest stacks by a metric
 */
#include <clrlens/clrlens.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_STACKS = 5
};

static struct clrlens_observer *volatile observer;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    clrlens_observer_cancel(observer);
}

/* The process chooses its names, and must not steer our terminal with them. */
static void print(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
    fputs(after, stdout);
}

static void on_notice(const struct clrlens_notice *notice, void *context)
{
    (void)context;
    if (notice->kind == CLRLENS_NOTICE_WARNING)
        print("warning: ", notice->text, "\n");
}

/* The innermost frame of the user's, or else the innermost of all. */
static void print_place(const struct clrlens_frame *const *frames)
{
    const struct clrlens_frame *const *own = frames;

    while (*own && (*own)->owner != CLRLENS_OWNER_USER)
        own++;
    const struct clrlens_frame *frame = *own ? *own : *frames;
    print("  ", frame ? frame->source_name : "no managed code", "");
    if (frame && frame->line > 0) {
        print(" in ", frame->file, ":");
        printf("%" PRIu32, frame->line);
    }
    putchar('\n');
}

static void print_finding(const struct clrlens_finding *finding)
{
    print(finding->severity == CLRLENS_SEVERITY_NOTE ? "  " : "! ", finding->summary, "\n");
}

static struct clrlens_error *look_at_process(pid_t pid, const char *core)
{
    struct clrlens_stacks *stacks;
    struct clrlens_error *error = clrlens_stacks_collect(pid, NULL, observer, &stacks);

    if (error)
        return error;
    for (size_t i = 0; stacks->findings[i]; i++)
        print_finding(stacks->findings[i]);
    for (size_t i = 0; stacks->threads[i]; i++) {
        printf("%8" PRIu64 " %-8s", stacks->threads[i]->tid, stacks->threads[i]->state);
        print_place(stacks->threads[i]->frames);
    }
    if (core && stacks->findings[0] && stacks->findings[0]->severity == CLRLENS_SEVERITY_CRITICAL)
        error = clrlens_core_write(pid, core, NULL, observer);
    clrlens_stacks_free(stacks);
    return error;
}

static struct clrlens_error *look_at_file(const char *path, const char *metric)
{
    const char *paths[] = {path, NULL};
    struct clrlens_profile_options options = {.size = sizeof(options), .metric = metric};
    struct clrlens_finding **findings;
    struct clrlens_profile *profile;
    struct clrlens_error *error = clrlens_findings_load(paths, NULL, observer, &findings);

    if (error)
        return error;
    for (size_t i = 0; findings[i]; i++)
        print_finding(findings[i]);
    clrlens_list_free(findings);

    error = clrlens_profile_load(path, &options, observer, &profile);
    if (error)
        return error;
    printf("The heaviest stacks by %s. %s\n", profile->metric, profile->caveat);
    for (size_t i = 0; i < SHOWN_STACKS && profile->stacks[i]; i++) {
        printf("%5.1f%%", 100.0 * (double)profile->stacks[i]->weight / (double)profile->total);
        print_place(profile->stacks[i]->frames);
    }
    clrlens_profile_free(profile);
    return NULL;
}

int main(int argc, char **argv)
{
    struct clrlens_observer *created;
    char *end;

    if (argc != 2 && argc != 3) {
        fputs("usage: triage PID [CORE] | FILE [METRIC]\n", stderr);
        return EXIT_FAILURE;
    }
    pid_t pid = (pid_t)strtol(argv[1], &end, 10);
    struct clrlens_error *error = clrlens_observer_new(on_notice, NULL, &created);
    if (!error) {
        observer = created;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
        error = *end ? look_at_file(argv[1], argv[2]) : look_at_process(pid, argv[2]);
        observer = NULL;
    }

    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    if (error)
        fprintf(stderr, "triage: %s. %s\n", clrlens_error_message(error),
                clrlens_error_hint(error));
    clrlens_error_free(error);
    clrlens_observer_free(created);
    return status;
}
