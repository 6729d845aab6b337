/* What the kernel and the merger say of the machine, anywhere in a trace. */
#pragma once

#include "formats/etl/types.h"
#include "model/payload.h"

struct volume {
    const char *device; /* "\Device\HarddiskVolume2\" */
    const char *drive;  /* "C:\" */
};

/* Set `arena`, which gets the names, and leave the rest zero. */
struct etl_machine {
    struct arena *arena;
    struct map thread_pids;   /* by tid */
    struct map process_names; /* by pid, an index in `names` plus one */
    VEC(const char *) names;
    VEC(struct volume) volumes;
    int64_t sample_interval; /* the first one; 0 if unknown */
    bool has_operation_ends; /* of files, without which an open has no result */
    struct payload_decoder decoder;
};

void etl_machine_deinit(struct etl_machine *machine);

MUST_USE struct error *etl_machine_learn(struct etl_machine *machine,
                                         const struct etl_record *record,
                                         const struct record_type *type);

/* Whose event it is; 0 where unknown. Given records in time order, it follows reused ids. */
MUST_USE struct error *etl_machine_owner(struct etl_machine *machine,
                                         const struct etl_record *record,
                                         const struct record_type *type, uint32_t *pid,
                                         uint32_t *tid);

/* NULL if unknown. */
const char *etl_machine_process_name(const struct etl_machine *machine, uint32_t pid);

/* Appends the kernel's path with a drive letter, if its volume has one. */
void etl_machine_append_path(const struct etl_machine *machine, struct buffer *out,
                             const char *path);

/* The kernel's timer counts in these nanoseconds. Other sources of samples count other things. */
enum {
    TIMER_SOURCE = 0,
    TIMER_UNIT = 100
};
