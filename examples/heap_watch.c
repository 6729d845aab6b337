/*
 * Collects a .NET process's heap at intervals and prints its biggest types. Once the heap is past a
 * limit, it says what holds the memory, saves a dump, and ends. Ctrl-C cancels it at any point.
 *
 *     cc heap_watch.c -o heap_watch $(pkg-config --cflags --libs clrlens)
 *     ./heap_watch 1234 60 500 big.gcdump     every 60 s, until it has 500 MB
 *
 * Each collection pauses the process, so choose a long interval in production.
 */
#include <clrlens/clrlens.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct clrlens_observer *volatile observer;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    clrlens_observer_cancel(observer);
}

static void on_notice(const struct clrlens_notice *notice, void *context)
{
    (void)context;
    if (notice->kind == CLRLENS_NOTICE_PROGRESS && notice->objects > 0)
        fprintf(stderr, "%" PRIu64 " objects so far\n", notice->objects);
    else if (notice->kind == CLRLENS_NOTICE_WARNING)
        fprintf(stderr, "warning: %s\n", notice->text);
}

/* The process chooses its names, and must not steer our terminal with them. */
static void print_line(const char *text)
{
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
    putchar('\n');
}

static struct clrlens_error *print_types(struct clrlens_heap *heap)
{
    const struct clrlens_heap_info *info = clrlens_heap_get_info(heap);
    struct clrlens_query query = {.size = sizeof(query), .limit = 5, .observer = observer};
    struct clrlens_type **types;
    struct clrlens_error *error = clrlens_heap_types(heap, &query, &types);

    if (error)
        return error;
    printf("%12" PRIu64 " bytes %10" PRIu64 " objects in all%s\n", info->bytes, info->objects,
           info->why_incomplete ? ", or more" : "");
    for (size_t i = 0; types[i]; i++) {
        printf("%12" PRIu64 " bytes %10" PRIu64 " ", types[i]->bytes, types[i]->count);
        print_line(types[i]->name);
    }
    clrlens_list_free(types);
    return NULL;
}

static struct clrlens_error *print_suspects(struct clrlens_heap *heap)
{
    struct clrlens_query query = {.size = sizeof(query), .observer = observer};
    struct clrlens_suspect **suspects;
    struct clrlens_error *error = clrlens_heap_suspects(heap, &query, &suspects);

    if (error)
        return error;
    for (size_t i = 0; suspects[i]; i++) {
        print_line(suspects[i]->summary);
        for (const char *const *step = suspects[i]->steps; *step; step++) {
            fputs("    ", stdout);
            print_line(*step);
        }
    }
    clrlens_list_free(suspects);
    return NULL;
}

static struct clrlens_error *watch(pid_t pid, unsigned seconds, uint64_t limit, const char *path)
{
    for (;;) {
        struct clrlens_heap *heap;
        struct clrlens_error *error = clrlens_heap_collect(pid, NULL, observer, &heap);
        if (error)
            return error;

        bool is_too_big = clrlens_heap_get_info(heap)->bytes > limit;
        error = print_types(heap);
        if (!error && is_too_big)
            error = print_suspects(heap);
        if (!error && is_too_big)
            error = clrlens_heap_save(heap, path, observer);
        clrlens_heap_free(heap);
        if (error || is_too_big)
            return error;
        fflush(stdout);
        sleep(seconds); /* Ctrl-C cuts it short, and the next collection is cancelled at once */
    }
}

int main(int argc, char **argv)
{
    struct clrlens_observer *created;

    if (argc != 5) {
        fputs("usage: heap_watch PID SECONDS MEGABYTES FILE\n", stderr);
        return EXIT_FAILURE;
    }
    struct clrlens_error *error = clrlens_observer_new(on_notice, NULL, &created);
    if (!error) {
        observer = created;
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
                  NULL);
        error = watch((pid_t)strtol(argv[1], NULL, 10), (unsigned)strtoul(argv[2], NULL, 10),
                      strtoull(argv[3], NULL, 10) << 20, argv[4]);
        observer = NULL;
    }

    bool has_failed = error && clrlens_error_code(error) != CLRLENS_ERROR_CANCELLED;
    if (error)
        fprintf(stderr, "heap_watch: %s. %s\n", clrlens_error_message(error),
                clrlens_error_hint(error));
    clrlens_error_free(error);
    clrlens_observer_free(created);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
