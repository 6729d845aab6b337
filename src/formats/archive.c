#include "formats/archive.h"

struct error *count_unpacked(struct growth *growth, uint64_t size)
{
    return error_hint(growth_add(growth, size),
                      "If you trust the archive, unpack it and name what it holds.");
}

struct error *stream_skip(struct stream *stream, uint64_t count)
{
    char dropped[16 << 10];

    for (size_t size = 1; count > 0 && size > 0; count -= size)
        TRY(stream->read(stream, dropped, MIN(count, sizeof(dropped)), &size));
    return NULL;
}
