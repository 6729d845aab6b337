/* What gzip and zip share. Their streams seek by starting again, which is quick only for 0. */
#pragma once

#include "base/input.h"
#include "base/limits.h"

/* As growth_add(), with the remedy that an archive has. */
MUST_USE struct error *count_unpacked(struct growth *growth, uint64_t size);

/* Reads and drops this many bytes. */
MUST_USE struct error *stream_skip(struct stream *stream, uint64_t count);
