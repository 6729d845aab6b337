/* The jobs that take a snapshot, which is a forked copy, or a DAC. Windows can have neither. */
#include "jobs/aot_heap.h"
#include "jobs/diagnose/examine.h"
#include "jobs/footprint.h"
#include "jobs/live_snapshot.h"
#include "jobs/stacks.h"
#include "snapshot/footprint/measure.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct error *refusal(void)
{
    return error_refused("a snapshot of a process can be read only on Linux");
}

struct error *live_snapshot_open(const struct heap_capture_settings *settings,
                                 struct ipc_client *client, struct snapshot_input *input)
{
    return refusal();
}

struct error *live_snapshot_graph(const struct heap_capture_settings *settings,
                                  struct ipc_client *client, struct heap_graph *graph)
{
    return refusal();
}

struct error *stacks_read(const struct snapshot_input *input, enum state_extent extent,
                          struct process_state *state)
{
    return refusal();
}

struct error *stacks_capture(const struct heap_capture_settings *settings,
                             struct ipc_client *client, enum stacks_route route,
                             enum state_extent extent, struct process_state *state)
{
    return refusal();
}

struct error *footprint_capture(const struct heap_capture_settings *settings, struct live *live,
                                int64_t wait, struct footprint *footprint)
{
    return refusal();
}

struct error *footprint_measure_core(struct snapshot *snapshot, struct footprint *footprint)
{
    return refusal();
}

struct error *diagnose_target(const struct examination_settings *settings, struct caller *caller,
                              struct diagnosis *diagnosis, struct saved_folder *folder)
{
    return error_hint(error_usage("diagnosing a running process works only on Linux"),
                      "Take captures with 'clrlens record' and 'clrlens heap collect', and name "
                      "those files.");
}

/* The names are in the program's native PDB, which clrlens does not read. */
struct error *aot_heap_name_live(const struct process *process,
                                 const struct symbol_settings *symbols, struct heap_graph *graph)
{
    return NULL;
}
