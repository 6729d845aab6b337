/* transcribe FROM TO: writes a trace again in format 6, for the tests to show to other readers. */
#include <stdio.h>

#include "base/outfile.h"
#include "formats/nettrace/transcriber.h"
#include "formats/open.h"

static struct error *transcribe_file(const char *from, const char *to)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(data_file_deinit) struct data_file file = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;
    CLEANUP(outfile_deinit) struct outfile out = {0};
    CLEANUP(transcriber_deinit) struct transcriber transcriber = {0};
    const struct event *event;

    TRY(data_file_open(&file, from, READ_ONCE));
    TRY(data_file_events(&file, &(struct source_options){&catalog}, &source));
    TRY(outfile_init(&out, to));
    TRY(transcriber_init(&transcriber, &out.pending, &catalog, &source->info, 0));
    for (;;) {
        TRY(source_next(source, &event));
        if (!event)
            break;
        TRY(transcribe(&transcriber, event));
        TRY(outfile_drain(&out));
    }
    TRY(transcriber_finish(&transcriber, &source->info));
    return outfile_publish(&out);
}

int main(int argc, char **argv)
{
    CLEANUP(error_cleanup)
    struct error *error =
        argc == 3 ? transcribe_file(argv[1], argv[2]) : error_usage("expected FROM and TO");

    if (error)
        fprintf(stderr, "transcribe: %s\n", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
