/* A heap whose contents are at hand: that of a core, or of a snapshot of a live process. */
#pragma once

#include "capture/process/assemblies.h"
#include "formats/open.h"
#include "snapshot/graph.h"
#include "symbols/locator.h"

/* Zero-initialised, it may be deinitialised. */
struct snapshot_input {
    const char *name; /* for messages */
    const struct symbol_settings *symbols;
    struct memory *memory;
    struct snapshot *snapshot;
    struct stream *stream; /* of a core */
};

/* Takes over the stream of the file, and borrows the settings. Errors name the file. */
MUST_USE struct error *snapshot_input_open_core(struct snapshot_input *input,
                                                struct data_file *file,
                                                const struct symbol_settings *symbols,
                                                struct observer *observer);

/* The first half of that, which needs no DAC and leaves `snapshot` NULL; and the second. */
MUST_USE struct error *snapshot_input_open_memory(struct snapshot_input *input,
                                                  struct data_file *file,
                                                  const struct symbol_settings *symbols);
MUST_USE struct error *snapshot_input_open_runtime(struct snapshot_input *input,
                                                   struct observer *observer);

void snapshot_input_deinit(struct snapshot_input *input);

/* What a locator borrows to find the files of the input's process. Start it as zeroes. */
struct snapshot_files {
    struct loaded_assemblies loaded;
    VEC(const char *) assemblies;
};

MUST_USE struct error *snapshot_files_init(struct snapshot_files *files,
                                           const struct snapshot_input *input,
                                           struct locator *locator);
void snapshot_files_deinit(struct snapshot_files *files);

/* As snapshot_build_graph(), and says whose each type is. */
MUST_USE struct error *snapshot_input_graph(struct snapshot_input *input, enum heap_fate fate,
                                            struct heap_graph *graph);
