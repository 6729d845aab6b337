/*
 * Traces as an analysis reads them: the filters, the files, the names of frames, and the warnings
 * about whatever is missing.
 *
 *     CLEANUP(trace_input_deinit) struct trace_input input = {0};
 *
 *     TRY(trace_input_init(&input, &settings->trace, TRACE_STACKS, observer));
 *     TRY(trace_input_open(&input, paths));
 *     TRY(dispatcher_subscribe(&input.picked, subscriptions, &analysis));
 *     TRY(trace_input_read(&input));
 */
#pragma once

#include "analysis/filter/filter.h"
#include "analysis/trace.h"
#include "jobs/trace_files.h"
#include "model/table.h"
#include "symbols/symbolizer.h"

struct time_limit {
    int64_t time;
    bool is_given;
};

/* Zero-initialised, it picks every event. */
struct trace_settings {
    struct words events;
    struct words providers;
    struct words pids;
    struct words tids;
    struct words conditions;
    struct symbol_settings symbols;
    struct file_settings files;
    struct time_limit from;
    struct time_limit to;
};

/* Whether there is a filter other than that of pids. */
static inline bool trace_settings_pick_within_process(const struct trace_settings *settings)
{
    return settings->events.count > 0 || settings->providers.count > 0 ||
           settings->tids.count > 0 || settings->conditions.count > 0 || settings->from.is_given ||
           settings->to.is_given;
}

/* How much a command needs. Each costs more than the one before. */
enum trace_need {
    TRACE_UNORDERED,   /* events in any order, without stacks */
    TRACE_ORDERED,     /* in time order */
    TRACE_STACKS,      /* with stacks, whose sites get their names once all is read */
    TRACE_NAMES_FIRST, /* with names known from the first event on: files are read twice */
};

/* Zero-initialised, it may be deinitialised. */
struct trace_input {
    struct catalog catalog;
    struct frame_table frames;
    struct symbolizer *symbolizer;
    struct filter *filter;
    struct dispatcher all;    /* its subscribers see every event, and see it first */
    struct dispatcher picked; /* these see what the filter picks */
    struct source *source;    /* owned; a live command sets it in place of opening files */
    struct table *log;        /* if set, its rows so far are shown before any last words */
    struct trace trace;       /* for reports and profiles, given TRACE_STACKS or more */
    struct trace_files files;
    struct ignored_types ignored;
    const struct file_settings *file_settings;
    struct observer *observer;
    enum trace_need need;
    bool is_filtered;
    bool has_ended;
    uint64_t event_count; /* that the source has given so far, picked or not */
};

/* Borrows the settings. */
MUST_USE struct error *trace_input_init(struct trace_input *input,
                                        const struct trace_settings *settings, enum trace_need need,
                                        struct observer *observer);

/* Says, before anything is read, that the results are for people. They get the source's names. */
void trace_input_address_people(struct trace_input *input);

/* After a whole read, it also warns of the frames that were asked for and had no name. */
void trace_input_deinit(struct trace_input *input);

/* Opens the traces at these paths, where "-" is standard input, and merges several. */
MUST_USE struct error *trace_input_open(struct trace_input *input, const struct words *paths);

/* The same in two steps, between which a job may see what `files` are. */
MUST_USE struct error *trace_input_identify(struct trace_input *input, const struct words *paths,
                                            enum file_passes passes);
MUST_USE struct error *trace_input_begin(struct trace_input *input);

/*
 * The next event that the filter picks, or NULL at the end. There it warns of lost events and of a
 * cut or damaged file, and reviews the filter, which may give a usage error.
 */
MUST_USE struct error *trace_input_next(struct trace_input *input, const struct event **event);

/* Some of the picked events that come next, if they need no work one by one; or else none. */
struct event_span trace_input_take_ready(struct trace_input *input);

/* Hands every event that trace_input_next() has left to the subscribers of `picked`. */
MUST_USE struct error *trace_input_read(struct trace_input *input);
