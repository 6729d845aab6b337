/* The metadata of a CTF trace, as text or packets. After "STREAM" comes a stream to decode by it.
 */
#include "support/traces.h"

void fuzz(struct cursor input)
{
    CLEANUP(data_file_deinit) struct data_file file = {.name = "the trace", .format = FILE_CTF};

    file.folder = (struct folder){.is_open = true, .is_unpacked = true, .fd = file_of(input)};
    struct cursor metadata = take_until(&input, "STREAM");
    must(folder_add(&file.folder, "metadata", cursor_left(&metadata)));
    must(folder_add(&file.folder, "stream", cursor_left(&input)));
    vec_last(&file.folder.files)->offset = cursor_offset(&input);
    check_trace(&file);
}
