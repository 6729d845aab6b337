#include "cli/output.h"

#include "base/file_name.h"

struct error *output_open(struct outfile *file, const struct output_request *request)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    if (!request->path)
        append_derived_name(&name, request->beside, request->extension);
    TRY(buffer_check(&name));
    TRY(outfile_init_apart(file, request->path ?: buffer_string(&name), request->inputs->items,
                           request->inputs->count));
    if (request->why_no_terminal && isatty(file->fd))
        return error_usage("%s: redirect it, or name a file with -o", request->why_no_terminal);
    return NULL;
}
