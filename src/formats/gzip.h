/* Reads a gzip file as the stream that it unpacks to. */
#pragma once

#include "base/input.h"

/*
 * Replaces the input with what it unpacks to, which can seek if the input could. A gzip file that
 * is cut short just ends early.
 */
MUST_USE struct error *unpack_gzip(struct input *input);

/* How much of its file such a stream has read. */
uint64_t gzip_stored_size(const struct stream *stream);
