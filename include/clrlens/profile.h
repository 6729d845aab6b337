/* Where the time or the memory of a saved trace or heap went, by stack. Since 0.3.0. */
#ifndef CLRLENS_PROFILE_H
#define CLRLENS_PROFILE_H

#include <clrlens/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The strings are what `clrlens export` takes for the flags of the same names. */
struct clrlens_profile_options {
    size_t size;
    /*
     * "cpu", "wall", "alloc", "live", "exceptions", "contention" or "heap". By default it is the
     * first of these that the file has.
     */
    const char *metric;
    const char *pid;   /* only these processes: "1234,1240" */
    const char *tid;   /* only these threads */
    const char *where; /* only events whose fields fit */
    uint64_t from_ns;  /* only this period, counted from the trace's start; 0 leaves an end open */
    uint64_t to_ns;
    const char *symbols;  /* one more directory with PDBs, libraries and debug files */
    const char *mine;     /* the modules that are the user's own: "Shop.*,Billing" */
    const char *manifest; /* an ETW manifest, for an ETL file */
    const char *dac;      /* for a core: the libmscordaccore.so of its runtime */
};

enum clrlens_unit {
    CLRLENS_UNIT_COUNT = 0,
    CLRLENS_UNIT_BYTES = 1,
    CLRLENS_UNIT_NANOSECONDS = 2
};

/* All the samples that have the same frames, on the same lines. */
struct clrlens_profile_stack {
    /*
     * The innermost first, and NULL last. The first may be a label, such as the type that was
     * allocated or thrown. Those of "heap" are all labels: a type, its holders, and their root.
     */
    const struct clrlens_frame *const *frames;
    uint64_t weight; /* in the profile's unit */
    uint64_t count;  /* of the samples, objects, throws or waits */
};

struct clrlens_profile {
    const char *metric;
    enum clrlens_unit unit;
    bool is_approximate;
    uint64_t total;       /* of all weights */
    int64_t start_utc_ns; /* since 1970; these two are 0 if unknown */
    int64_t duration_ns;
    const char *caveat; /* sentences on how far the weights can be trusted; or "" */
    const struct clrlens_profile_stack *const *stacks; /* the heaviest first, and NULL last */
};

/*
 * Reads a trace, or for "heap" whatever clrlens_heap_load() reads. It is an error if the file has
 * no samples of the metric, and the hint then says how to record some.
 */
CLRLENS_MUST_USE struct clrlens_error *
clrlens_profile_load(const char *path, const struct clrlens_profile_options *options,
                     struct clrlens_observer *observer, struct clrlens_profile **profile);

/* Frees all that it leads to. */
void clrlens_profile_free(struct clrlens_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
