#include "api/arguments.h"
#include "api/errors.h"
#include "api/event.h"
#include "api/relay.h"
#include "base/clock.h"
#include "jobs/live_events.h"

struct clrlens_trace {
    struct relay relay;
    struct trace_input input;
    struct shown_event shown;
    struct clrlens_trace_info info;
    bool has_failed;

    struct live_events session; /* its `input` is NULL for a file */
    struct caller caller;
    atomic_bool should_stop;

    /* The input and the session borrow these. */
    struct trace_settings filters;
    struct live_settings live;
    struct words paths;
    struct arena texts;
};

static void trace_cleanup(struct clrlens_trace **variable)
{
    struct clrlens_trace *trace = *variable;

    if (!trace)
        return;
    shown_event_deinit(&trace->shown);
    live_events_deinit(&trace->session);
    trace_input_deinit(&trace->input);
    arena_deinit(&trace->texts);
    free(trace);
}

static struct error *create(struct relay relay, struct clrlens_trace **trace)
{
    TRY(observer_check(&relay.observer));
    TRY_ALLOC(*trace = calloc(1, sizeof(**trace)));
    (*trace)->relay = relay;
    shown_event_init(&(*trace)->shown, &(*trace)->input);
    return NULL;
}

/* `for_stacks` is what it takes to name them, should the flags ask for that. */
static struct error *init_input(struct clrlens_trace *trace, uint64_t flags,
                                enum trace_need for_stacks)
{
    TRY(check_flags(flags, CLRLENS_TRACE_STACKS));
    TRY(trace_input_init(&trace->input, &trace->filters,
                         flags & CLRLENS_TRACE_STACKS ? for_stacks : TRACE_ORDERED,
                         &trace->relay.observer));
    filter_keep_loss(trace->input.filter);
    return NULL;
}

static struct error *open_file(const char *path, const struct clrlens_open_options *given,
                               struct relay relay, struct clrlens_trace **opened)
{
    CLEANUP(trace_cleanup) struct clrlens_trace *trace = NULL;
    struct clrlens_open_options options;

    TRY(take_options(&options, sizeof(options), given));
    TRY(take_path(&path));
    TRY(create(relay, &trace));
    TRY(take_word(&trace->paths, path, &trace->texts));
    TRY(take_word(&trace->filters.events, options.event, &trace->texts));
    TRY(take_word(&trace->filters.providers, options.provider, &trace->texts));
    TRY(take_word(&trace->filters.conditions, options.where, &trace->texts));
    TRY(take_word(&trace->filters.symbols.directories, options.symbols, &trace->texts));
    TRY(take_word(&trace->filters.files.manifests, options.manifest, &trace->texts));
    TRY(init_input(trace, options.flags, TRACE_NAMES_FIRST));
    TRY(trace_input_open(&trace->input, &trace->paths));
    *opened = TAKE(trace);
    return NULL;
}

struct clrlens_error *clrlens_trace_open(const char *path,
                                         const struct clrlens_open_options *options,
                                         struct clrlens_observer *observer,
                                         struct clrlens_trace **trace)
{
    IN_C_LOCALE;
    *trace = NULL;
    return publish(open_file(path, options, relay_to(observer, outer_locale), trace));
}

static struct error *attach(pid_t pid, const struct clrlens_attach_options *given,
                            struct relay relay, struct clrlens_trace **attached)
{
    CLEANUP(trace_cleanup) struct clrlens_trace *trace = NULL;
    struct clrlens_attach_options options;

    TRY(take_options(&options, sizeof(options), given));
    TRY(create(relay, &trace));
    TRY(take_target(&trace->live.target, pid, options.timeout_ms));
    TRY(take_word(&trace->live.providers, options.providers, &trace->texts));
    TRY(take_word(&trace->live.profiles, options.profile, &trace->texts));
    TRY(take_word(&trace->filters.events, options.event, &trace->texts));
    TRY(take_word(&trace->filters.conditions, options.where, &trace->texts));
    TRY(take_word(&trace->filters.symbols.directories, options.symbols, &trace->texts));
    trace->live.buffer_bytes = options.buffersize;
    trace->caller.observer = &trace->relay.observer;
    TRY(init_input(trace, options.flags, TRACE_STACKS));
    TRY(live_events_init(&trace->session, &trace->input, &trace->filters, &trace->live, NULL,
                         &trace->caller));
    trace->session.never_waits = true;
    TRY(observer_check(&trace->relay.observer));
    *attached = TAKE(trace);
    return NULL;
}

struct clrlens_error *clrlens_trace_attach(pid_t pid, const struct clrlens_attach_options *options,
                                           struct clrlens_observer *observer,
                                           struct clrlens_trace **trace)
{
    IN_C_LOCALE;
    *trace = NULL;
    return publish(attach(pid, options, relay_to(observer, outer_locale), trace));
}

void clrlens_trace_stop(struct clrlens_trace *trace)
{
    if (trace)
        trace->should_stop = true;
}

void clrlens_trace_close(struct clrlens_trace *trace)
{
    IN_C_LOCALE;
    if (trace)
        trace->relay.host_locale = outer_locale;
    trace_cleanup(&trace);
}

/* Leaves the event NULL if a session has none just now. */
static struct error *take_event(struct clrlens_trace *trace, const struct event **event)
{
    TRY(observer_check(&trace->relay.observer));
    struct error *error = trace_input_next(&trace->input, event);

    if (LIKELY(!error && *event))
        return NULL;
    *event = NULL;
    if (trace->input.has_ended) {
        /* That no event had the name in a filter is no fault of the request. */
        notify_error(&trace->relay.observer, TAKE(error));
        if (trace->session.input)
            live_events_finish(&trace->session);
    }
    return error == AGAIN ? NULL : error;
}

static struct error *await_event(struct clrlens_trace *trace, int timeout_ms,
                                 const struct event **event)
{
    struct live *live = trace->session.live;
    int64_t deadline = timeout_ms < 0 ? NO_DEADLINE : deadline_after(timeout_ms * MILLISECOND);

    for (bool is_late = false; !*event && !trace->input.has_ended && !is_late;) {
        if (trace->should_stop)
            live_stop(live);
        is_late = clock_monotonic() >= deadline;
        TRY(live_wait(live, deadline));
        TRY(take_event(trace, event));
    }
    return NULL;
}

struct clrlens_error *clrlens_trace_next(struct clrlens_trace *trace, int timeout_ms,
                                         const struct clrlens_event **event)
{
    const struct event *found = NULL;
    struct error *error = NULL;

    IN_C_LOCALE;
    trace->relay.host_locale = outer_locale;
    if (!trace->input.has_ended && !trace->has_failed)
        error = take_event(trace, &found) ?: found ? NULL : await_event(trace, timeout_ms, &found);
    if (error) {
        trace->has_failed = true;
        if (trace->session.live)
            live_abandon(trace->session.live);
    }
    *event = show_event(&trace->shown, found);
    return publish(error);
}

const struct clrlens_trace_info *clrlens_trace_get_info(struct clrlens_trace *trace)
{
    const struct source_info *source = trace->session.input
                                           ? &live_context(trace->session.live)->mixer.info
                                           : &trace->input.source->info;

    trace->info = (struct clrlens_trace_info){
        .format = source->format ?: "live",
        .start_utc_ns = source->start_utc,
        .has_ended = trace->input.has_ended || trace->has_failed,
        .is_cut = source->is_cut || trace->has_failed,
        .lost_events = source->lost_events,
        .damaged_parts = source->damaged_parts,
    };
    return &trace->info;
}
