/*
 * A metric turns a trace's events into weighted samples. Reports, exports and the viewer all take
 * theirs from here, so their totals agree.
 */
#pragma once

#include "analysis/trace.h"
#include "clr/providers.h"
#include "model/call_tree.h"

enum sample_trait {
    SAMPLE_LARGE = 1 << 0,     /* on the large object heap */
    SAMPLE_WAITING = 1 << 1,   /* blocked, or in native code */
    SAMPLE_UNSIZED = 1 << 2,   /* of objects whose size, and so whose count, is unknown */
    SAMPLE_PREEMPTED = 1 << 3, /* waiting, but only for a CPU */
};

struct sample {
    int64_t time; /* a weight in nanoseconds ends here */
    uint64_t tid;
    uint32_t process;
    uint32_t site;  /* for metric_frames(), once all is read */
    uint32_t label; /* a frame to show below the leaf, such as a type; or NO_LABEL */
    unsigned traits;
    uint64_t weight;
    double count;    /* of the objects, throws or waits that it stands for */
    bool is_counted; /* each of those was seen, so it is no estimate */

    /* Of a live object. */
    uint32_t age;     /* in collections */
    uint64_t address; /* in the trace's heap walk; 0 if it has none */
};

/* Gets the samples that the filters pick, each thread's in time order. */
typedef struct error *sample_handler(void *context, const struct sample *sample);

/* A metric at work on one trace. A metric that needs more state embeds it, as its first member. */
struct sampler {
    const struct metric *metric;
    struct trace *trace;
    sample_handler *handle;
    void *context;
    bool ignores_filters; /* cpu and wall: for a handler that picks samples by other events */
    const char *caveat;   /* sentences on how far the samples so far can be trusted, or NULL */
    const char *fault;    /* the same, where they are known to be wrong */
    bool is_approximate;
    bool is_of_malloc;          /* its bytes are native memory, and no heap walk has them */
    int64_t followed_time;      /* for how long objects were followed, or 0 */
    bool has_survivors;         /* the agent has told of some, which it does last of all */
    uint64_t unfollowed;        /* samples for which the agent had no room */
    struct interner type_names; /* as the runtime spells them */
    VEC(uint32_t) type_labels;
};

/* Once the trace has been read: whether an object that it does not call alive is dead. */
static inline bool sampler_knows_fates(const struct sampler *sampler)
{
    return sampler->followed_time > 0 && (sampler->has_survivors || !sampler->trace->info->is_cut);
}

struct metric {
    const char *name;
    enum weight_unit unit;
    const char *events; /* what it is made from: "allocation events" */
    const char
        *recorded_with; /* what gives those, for reword(); NULL if it takes 'clrlens alloc' */
    struct event_range ranges[MAX_RANGES]; /* any of which brings them */
    const struct subscription *subscriptions;
    size_t sampler_size;
    void (*deinit)(struct sampler *sampler); /* may be NULL */
    const char *const *plumbing; /* globs of the runtime's leaf frames that count as their caller */
};

/* clang-format off */
#define ALLOCATION_RANGES \
    {{CLR_RUNTIME, KEYWORD_GC, LEVEL_VERBOSE}, \
     {CLR_RUNTIME, KEYWORD_ALLOCATION_SAMPLING, LEVEL_INFORMATIONAL}}
/* clang-format on */

/* Under ETW, a stack begins with the native code by which the runtime raises its event. */
#define ETW_PLUMBING                                                                               \
    "coreclr.dll+*", "clr.dll+*", "ntdll.dll+*", "KernelBase.dll+*", "ntoskrnl.exe+*"

extern const struct metric cpu_metric, wall_metric, alloc_metric, live_metric, exceptions_metric,
    contention_metric;

/* It ends with NULL. */
extern const struct metric *const metrics[];

/* NULL if there is none of that name. */
const struct metric *metric_find(const char *name);

/* The error for a trace that gave no sample. It says how to record some. */
MUST_USE struct error *metric_missing(const struct metric *metric, const struct trace *trace);

/* The site's frames without the metric's plumbing, valid until the next call. */
MUST_USE struct error *metric_frames(const struct metric *metric, struct trace *trace,
                                     uint32_t site, struct frame_stack *stack);

/* The same, with files and lines. */
MUST_USE struct error *metric_lines(const struct metric *metric, struct trace *trace, uint32_t site,
                                    struct frame_stack *stack);

/* The innermost managed frame that is no plumbing, of a stack that may begin in the runtime. */
const struct frame *metric_managed_leaf(const struct metric *metric, const struct trace *trace,
                                        struct frame_stack stack);

/* For cpu and wall: whether the runtime's sampler let the thread run on to a GC poll. */
MUST_USE struct error *sample_is_at_poll(const struct sampler *sampler, uint32_t site,
                                         bool *is_at_poll);

/* For live: gives the native blocks that are left, if the trace ends before the sampling did. */
MUST_USE struct error *sampler_finish_native(struct sampler *sampler);

/* For exceptions: whether an await, a timer or a thread only passes one on. */
MUST_USE struct error *throw_is_rethrow(struct trace *trace, uint32_t site, bool *is_rethrow);

/* Subscribes to the trace's events. */
MUST_USE struct error *sampler_create(const struct metric *metric, struct trace *trace,
                                      sample_handler *handle, void *context,
                                      struct sampler **sampler);
void sampler_destroy(struct sampler *sampler);

/* For metrics: a sample of weight and count 1, with the event's time, thread and site. */
MUST_USE struct error *sample_of_event(struct sampler *sampler, const struct event *event,
                                       struct sample *sample);

/* For metrics: the label of the type that the runtime calls `name`. */
MUST_USE struct error *sampler_type_label(struct sampler *sampler, const char *name,
                                          uint32_t *label);
