/* Writes the events of any source as nettrace 6, with their types, stacks, processes and loss. */
#pragma once

#include "formats/nettrace/writer.h"
#include "model/source.h"

/* Zero-initialised, it may be deinitialised. */
struct transcriber {
    struct nettrace_writer *writer; /* for nettrace_writer_flush() */
    const struct catalog *catalog;
    struct buffer *out;
    VEC(uint32_t) type_numbers; /* by the type's index; 0 until it is defined */
    size_t mark_count;          /* that have been written */
    struct map machine_numbers;
};

/*
 * Takes the clock from `info`. `pid` is the main process, or 0. The caller drains `out` as it
 * likes: given `&file.pending`, with outfile_drain() after each event.
 */
MUST_USE struct error *transcriber_init(struct transcriber *transcriber, struct buffer *out,
                                        const struct catalog *catalog,
                                        const struct source_info *info, uint32_t pid);
void transcriber_deinit(struct transcriber *transcriber);

/* Events come in time order. */
MUST_USE struct error *transcribe(struct transcriber *transcriber, const struct event *event);

/* Ends the trace. It will read as cut or damaged if `info` says that its source was. */
MUST_USE struct error *transcriber_finish(struct transcriber *transcriber,
                                          const struct source_info *info);
