/* A nettrace or netperf file. */
#include "base/file.h"
#include "support/traces.h"

void fuzz(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);

    fuzz_trace(descriptor_path(fd).text, input);
}
