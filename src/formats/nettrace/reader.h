/* Reads nettrace 4, 5 and 6 and netperf 3, as a stream: from a file, a socket or a pipe. */
#pragma once

#include "base/input.h"
#include "model/source.h"

/*
 * Waits for the trace's header, and gives a source that borrows the input.
 *
 * With `any_order`, an event's payload lies in the input's window, and the stream is read only once
 * every event that has arrived has been given. Otherwise events wait until the trace shows that no
 * earlier one can follow, or until a stream that has `await` goes quiet.
 *
 * An error of the stream is passed on and loses nothing, so the source may be asked again. The
 * reader itself never looks at the observer's cancellation: that is for the stream to do.
 */
MUST_USE struct error *nettrace_open(struct input *input, const struct source_options *options,
                                     struct source **source);

struct block_tap;

/* The same, and it shows the blocks to the tap, which may be NULL. */
MUST_USE struct error *nettrace_open_tapped(struct input *input,
                                            const struct source_options *options,
                                            struct block_tap *tap, struct source **source);
