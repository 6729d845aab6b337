#include "cli/output.h"

#include "base/file_name.h"

struct error *output_open(struct outfile *file, const struct output_request *request)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    if (!request->path)
        append_derived_name(&name, request->beside, request->extension);
    TRY(buffer_check(&name));
    TRY(request->path ? outfile_init(file, request->path)
                      : outfile_init_own(file, buffer_string(&name)));
    if (request->why_no_terminal && isatty(file->fd))
        return error_usage("%s: redirect it, or name a file with -o", request->why_no_terminal);
    return NULL;
}
