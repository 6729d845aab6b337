/* A heap whose contents are at hand: that of a core, or of a snapshot of a live process. */
#pragma once

#include "base/words.h"
#include "formats/open.h"
#include "snapshot/graph.h"
#include "symbols/settings.h"

/* Zero-initialised, it may be deinitialised. */
struct snapshot_input {
    const char *name; /* for messages */
    const struct symbol_settings *symbols;
    struct memory *memory;
    struct snapshot *snapshot;
};

/* Borrows the file, which is a core, and the settings. Errors name the file. */
MUST_USE struct error *snapshot_input_open_core(struct snapshot_input *input,
                                                struct data_file *file,
                                                const struct symbol_settings *symbols,
                                                struct observer *observer);
void snapshot_input_deinit(struct snapshot_input *input);

/* As snapshot_build_graph(), and says whose each type is. */
MUST_USE struct error *snapshot_input_graph(struct snapshot_input *input, enum heap_fate fate,
                                            struct heap_graph *graph);
