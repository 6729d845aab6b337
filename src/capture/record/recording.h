/*
 * The file that live events go to. It gets its name with its first bytes, and opens in any reader
 * from then on.
 *
 * A ring is two files that overlap. When the newer has grown to half the size, or has lasted for
 * the duration, it takes the name from the older, and another begins. So the file under the name is
 * always whole, and no turn of the ring has to stop and copy anything.
 */
#pragma once

#include "base/pin.h"
#include "base/units.h"
#include "capture/record/loaded_code.h"
#include "capture/record/plan.h"
#include "capture/record/sealed_file.h"
#include "formats/nettrace/copier.h"
#include "formats/nettrace/transcriber.h"

/*
 * A copy that begins midway starts with all the stacks since the runtime's last sequence point,
 * which may be 10 MB. A smaller ring must be written afresh.
 */
#define SMALLEST_COPIED_RING (16 * MB)

struct recording_options {
    const char *path;
    bool is_own_name; /* see outfile_init_own() */
    struct catalog *catalog;
    const struct source_info *info; /* has its start by the first event, and the rest by the end */
    uint32_t pid;                   /* of the main process */
    uint64_t ring_size;             /* 0 keeps everything */
    int64_t ring_duration;          /* a ring then keeps from this to twice this; may be 0 */
    bool is_copy;                   /* of one runtime's trace, whose feed fills `copier` */
    const struct plan *sifts_by;    /* in a copy: leaves out what it does not keep; may be NULL */
};

struct recording_totals {
    uint64_t bytes;
    uint64_t events;
    uint64_t lost_events;
};

struct volume {
    struct sealed_file sealed;
    struct nettrace_copy copy;
    struct transcriber transcriber; /* without a writer until the first event */
    uint64_t names_size;            /* with which it began */
    int64_t start;                  /* the time at which it began */
    struct recording_totals totals;
    struct recording_totals saved; /* what is on the disk */
};

/* Zero-initialised, it may be deinitialised. */
struct recording {
    struct recording_options options;
    struct nettrace_copier copier;
    struct ignored_types
        ignored; /* in a copy: give it to the reader, which then only counts them */
    struct volume *current;
    struct volume *successor; /* in a ring, or NULL */
    struct volume volumes[2];
    struct loaded_code code; /* in a ring */
    struct buffer ending;
    bool has_wrapped;
    bool is_in_rundown; /* which a ring must not cut in two */
    struct pin pin;
};

/* Fails now if the file cannot be created. */
MUST_USE struct error *recording_init(struct recording *recording,
                                      const struct recording_options *options);
void recording_deinit(struct recording *recording);

/* Adds an event, in time order. In a copy it is there already, and is only counted. */
MUST_USE struct error *recording_add(struct recording *recording, const struct event *event);

/* For an event that a copy leaves out. */
static inline void recording_skip(struct recording *recording)
{
    recording->ignored.skipped_events++;
}

/* The same as recording_add(), for an event that no feed has given, and that a copy lacks. */
MUST_USE struct error *recording_add_own(struct recording *recording, const struct event *event);

/* Writes what has been added; unless `is_urgent`, only if there is much. */
MUST_USE struct error *recording_flush(struct recording *recording, bool is_urgent);

/* Writes all that a ring holds now into another file, as a whole trace. The ring goes on. */
MUST_USE struct error *recording_copy_ring(struct recording *recording, struct outfile *file);

MUST_USE struct error *recording_finish(struct recording *recording);

/* What the file under the name holds. */
static inline struct recording_totals recording_saved(const struct recording *recording)
{
    return recording->current->saved;
}
