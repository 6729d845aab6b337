/*
 * Prints a .NET process's events as they happen, with their fields and stacks, until Ctrl-C.
 *
 *     cc monitor.c -o monitor $(pkg-config --cflags --libs clrlens)
 *     ./monitor                               lists the processes
 *     ./monitor 1234 'Exception*,GCStart'     or a trace's path in place of the pid
 */
#include <clrlens/clrlens.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct clrlens_trace *volatile running;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    clrlens_trace_stop(running);
}

static void on_notice(const struct clrlens_notice *notice, void *context)
{
    (void)context;
    if (notice->kind == CLRLENS_NOTICE_WARNING)
        fprintf(stderr, "warning: %s\n", notice->text);
}

static void check(struct clrlens_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "monitor: %s. %s\n", clrlens_error_message(error), clrlens_error_hint(error));
    clrlens_error_free(error);
    exit(EXIT_FAILURE);
}

/* The process chooses its texts, and must not steer our terminal with them. */
static void print_text(const char *text)
{
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
}

static void print_value(const struct clrlens_value *value)
{
    switch (clrlens_value_kind(value)) {
    case CLRLENS_VALUE_BOOL:
    case CLRLENS_VALUE_INT:
        printf("%" PRId64, clrlens_value_int(value));
        break;
    case CLRLENS_VALUE_UINT:
        printf("%" PRIu64, clrlens_value_uint(value));
        break;
    case CLRLENS_VALUE_REAL:
        printf("%g", clrlens_value_real(value));
        break;
    case CLRLENS_VALUE_ENUM:
    case CLRLENS_VALUE_TEXT:
        print_text(clrlens_value_text(value));
        break;
    case CLRLENS_VALUE_BYTES:
        printf("(%zu bytes)", clrlens_value_count(value));
        break;
    default:
        putchar('{');
        for (size_t i = 0; i < clrlens_value_count(value); i++) {
            const struct clrlens_value *item = clrlens_value_at(value, i);
            fputs(i > 0 ? ", " : "", stdout);
            print_text(clrlens_value_name(item));
            fputs(*clrlens_value_name(item) ? "=" : "", stdout);
            print_value(item);
        }
        putchar('}');
    }
}

static void print_event(const struct clrlens_event *event)
{
    const struct clrlens_value *fields;
    const struct clrlens_frame *const *frames;

    check(clrlens_event_fields(event, &fields));
    check(clrlens_event_stack(event, &frames));
    printf("%.6f %" PRIu64 " ", (double)event->time_ns / 1e9, event->tid);
    print_text(event->name);
    putchar(' ');
    print_value(fields);
    for (; *frames; frames++) {
        fputs("\n    at ", stdout);
        print_text((*frames)->name);
    }
    putchar('\n');
}

static void list_processes(void)
{
    struct clrlens_process **processes;

    check(clrlens_process_list(&processes));
    for (size_t i = 0; processes[i]; i++) {
        printf("%d %s ", (int)processes[i]->pid, processes[i]->runtime);
        print_text(processes[i]->name);
        putchar('\n');
    }
    clrlens_list_free(processes);
}

static struct clrlens_trace *start(const char *source, const char *events,
                                   struct clrlens_observer *observer)
{
    struct clrlens_trace *trace;

    if (source[strspn(source, "0123456789")]) {
        struct clrlens_open_options options = {
            .size = sizeof(options), .flags = CLRLENS_TRACE_STACKS, .event = events};
        check(clrlens_trace_open(source, &options, observer, &trace));
    } else {
        struct clrlens_attach_options options = {
            .size = sizeof(options), .flags = CLRLENS_TRACE_STACKS, .event = events};
        check(clrlens_trace_attach((pid_t)strtol(source, NULL, 10), &options, observer, &trace));
        running = trace;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
                  NULL);
        fputs("Listening. Ctrl-C stops.\n", stderr);
    }
    return trace;
}

int main(int argc, char **argv)
{
    struct clrlens_observer *observer;

    if (argc < 2) {
        list_processes();
        return EXIT_SUCCESS;
    }
    check(clrlens_observer_new(on_notice, NULL, &observer));
    struct clrlens_trace *trace = start(argv[1], argc > 2 ? argv[2] : "ExceptionThrown", observer);

    while (!clrlens_trace_get_info(trace)->has_ended) {
        const struct clrlens_event *event;
        check(clrlens_trace_next(trace, 200, &event));
        if (!event)
            fflush(stdout); /* the process is quiet */
        else if (event->lost)
            printf("%" PRIu64 " events were lost here\n", event->lost);
        else
            print_event(event);
    }

    running = NULL;
    clrlens_trace_close(trace);
    clrlens_observer_free(observer);
    return EXIT_SUCCESS;
}
