#include "jobs/trace_input.h"

#include <assert.h>

#include "base/units.h"
#include "base/wording.h"
#include "clr/os_events.h"

enum {
    EVENTS_BETWEEN_PROGRESS = 1 << 22,
    NAMED_MISFITS = 50,
};

static struct error *narrow(struct trace_input *input, const char *setting,
                            const struct words *words,
                            struct error *(*add)(struct filter *, const char *))
{
    for (size_t i = 0; i < words->count; i++)
        TRY(error_context(add(input->filter, words->items[i]), "%s", setting));
    input->is_filtered |= words->count > 0;
    return NULL;
}

static struct error *set_period(struct trace_input *input, const struct trace_settings *settings)
{
    int64_t from = settings->from.is_given ? settings->from.time : INT64_MIN;
    int64_t to = settings->to.is_given ? settings->to.time : INT64_MAX;

    if (from > to)
        return error_usage(reword("the start, %s, is later than the end, %s"),
                           human_duration(from).text, human_duration(to).text);
    filter_set_period(input->filter, from, to);
    input->trace.asked = (struct period){from, to};
    input->is_filtered |= settings->from.is_given || settings->to.is_given;
    return NULL;
}

struct error *trace_input_init(struct trace_input *input, const struct trace_settings *settings,
                               enum trace_need need, struct observer *observer)
{
    *input =
        (struct trace_input){.file_settings = &settings->files, .observer = observer, .need = need};
    TRY(filter_create(&input->catalog, &input->filter));
    TRY(narrow(input, reword("the event filter"), &settings->events, filter_add_events));
    TRY(narrow(input, reword("the provider filter"), &settings->providers, filter_add_providers));
    TRY(narrow(input, reword("the pid filter"), &settings->pids, filter_add_pids));
    TRY(narrow(input, reword("the thread filter"), &settings->tids, filter_add_tids));
    TRY(narrow(input, reword("the condition"), &settings->conditions, filter_add_condition));
    TRY(symbolizer_create(&input->catalog, &input->frames, observer, &input->symbolizer));
    symbolizer_locator(input->symbolizer)->settings = &settings->symbols;
    input->frames.has_source_names = settings->symbols.names == NAMES_SOURCE;
    input->trace = (struct trace){&input->all, &input->catalog, input->symbolizer, &input->frames};
    TRY(set_period(input, settings));
    input->trace.filter = input->is_filtered ? input->filter : NULL;
    if (need >= TRACE_STACKS) {
        TRY(trace_subscribe(&input->trace));
        TRY(os_learn_process_names(&input->catalog, &input->all));
    }
    return need == TRACE_STACKS ? symbolizer_subscribe(input->symbolizer, &input->all) : NULL;
}

void trace_input_address_people(struct trace_input *input)
{
    input->frames.has_source_names =
        symbolizer_locator(input->symbolizer)->settings->names != NAMES_RUNTIME;
}

void trace_input_deinit(struct trace_input *input)
{
    if (input->has_ended)
        symbolizer_warn_unnamed(input->symbolizer);
    source_destroy(input->source);
    ignored_types_deinit(&input->ignored);
    trace_files_deinit(&input->files);
    dispatcher_deinit(&input->picked);
    dispatcher_deinit(&input->all);
    filter_destroy(input->filter);
    symbolizer_destroy(input->symbolizer);
    frame_table_deinit(&input->frames);
    catalog_deinit(&input->catalog);
}

/* Its source has no observer, since the second pass gives the same warnings. */
static struct error *learn_names(struct trace_input *input)
{
    CLEANUP(ignored_types_deinit) struct ignored_types ignored = {0};
    struct source_options options = {&input->catalog, .without_stacks = true, .ignored = &ignored};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(source_cleanup) struct source *source = NULL;

    TRY(symbolizer_subscribe(input->symbolizer, &dispatcher));
    TRY(trace_files_events(&input->files, &options, &source));
    for (const struct event *event;;) {
        TRY(observer_check(input->observer));
        TRY(trace_files_blame(&input->files, source_next(source, &event)));
        if (!event)
            return NULL;
        TRY(dispatch_or_ignore(&dispatcher, event, &ignored));
    }
}

struct error *trace_input_identify(struct trace_input *input, const struct words *paths,
                                   enum file_passes passes)
{
    struct trace_files_request request = {paths, input->file_settings,
                                          input->need == TRACE_NAMES_FIRST ? READ_AGAIN : passes,
                                          &input->catalog, input->observer};

    return trace_files_open(&input->files, &request);
}

struct error *trace_input_begin(struct trace_input *input)
{
    struct source_options options = {
        .catalog = &input->catalog,
        .observer = input->observer,
        .any_order = input->need < TRACE_ORDERED,
        .without_stacks = input->need < TRACE_STACKS,
        .ignored = &input->ignored,
    };

    assert(!input->source);
    if (input->need == TRACE_NAMES_FIRST)
        TRY(learn_names(input));
    return trace_files_events(&input->files, &options, &input->source);
}

struct error *trace_input_open(struct trace_input *input, const struct words *paths)
{
    TRY(trace_input_identify(input, paths, READ_ONCE));
    return trace_input_begin(input);
}

static void warn_of_misfits(const struct trace_input *input)
{
    const struct interner *misfits = &input->catalog.misfits;
    uint32_t count = interner_count(misfits);

    for (uint32_t i = 0; i < MIN(count, NAMED_MISFITS); i++)
        notify(input->observer, NOTICE_WARNING,
               "events of %s do not fit their description, and have only " RAW_FIELD,
               (const char *)interner_get(misfits, i));
    if (count > NAMED_MISFITS)
        notify(input->observer, NOTICE_WARNING, "the same holds for %s more",
               human_count(count - NAMED_MISFITS).text);
}

/* Takes over the source's failure, if that is how it ended. */
static struct error *reach_end(struct trace_input *input, struct error *failure)
{
    CLEANUP(error_cleanup) struct error *pending = failure;

    if (input->log && input->log->row_count > 0)
        TRY(table_flush(input->log));
    TRY(trace_files_blame(&input->files, TAKE(pending)));
    notify(input->observer, NOTICE_PROGRESS, "%s", "");
    if (input->files.count > 0)
        trace_files_warn(&input->files, input->source, input->observer);
    else
        warn_if_incomplete(input->observer, "the session", &input->source->info);
    warn_of_misfits(input);
    input->has_ended = true;
    return input->is_filtered ? filter_review(input->filter, input->observer) : NULL;
}

static struct error *ignore_unless_subscribed(struct trace_input *input,
                                              const struct event_type *type)
{
    return dispatcher_has_no_use_for(&input->all, type) ? ignore_type(&input->ignored, type) : NULL;
}

/* Shows it to the filter, and to those who see all. */
static struct error *consider(struct trace_input *input, const struct event *event)
{
    struct trace *trace = &input->trace;

    trace->is_picked = true;
    if (input->is_filtered)
        TRY(filter_test(input->filter, event, &trace->is_picked));
    if (input->all.subscribers.count > 0)
        TRY(dispatch(&input->all, event));
    if (!trace->is_picked && filter_rules_out(input->filter, event->type))
        return ignore_unless_subscribed(input, event->type);
    return NULL;
}

/* To a live session, a cancellation is the request to stop. */
static inline struct error *check_between_batches(const struct trace_input *input)
{
    bool is_due = input->source->ready.first == input->source->ready.end && input->files.count > 0;

    return is_due ? observer_check(input->observer) : NULL;
}

/* Takes the source's ready events before `end`, unseen. */
static void take_ready_until(struct trace_input *input, const struct event *end)
{
    struct event_span *ready = &input->source->ready;

    if (end == ready->first)
        return;
    input->event_count += (size_t)(end - ready->first);
    input->trace.latest = end[-1].time;
    ready->first = end;
}

struct error *trace_input_next(struct trace_input *input, const struct event **event)
{
    assert(input->trace.catalog == &input->catalog); /* it has not been moved */
    input->trace.info = &input->source->info;
    for (;;) {
        struct error *failure = source_next(input->source, event);
        if (UNLIKELY(failure || !*event))
            return reach_end(input, failure);
        if (UNLIKELY(input->event_count++ == 0)) {
            input->trace.earliest = (*event)->time;
            input->all.is_closed = input->picked.is_closed = true;
        }
        input->trace.latest = (*event)->time;
        if (!is_ignored(&input->ignored, (*event)->type)) {
            TRY(consider(input, *event));
            if (input->trace.is_picked)
                return NULL;
            if (input->all.subscribers.count == 0)
                take_ready_until(input, filter_pass_over(input->filter, input->source->ready));
        }
        TRY(check_between_batches(input));
    }
}

struct event_span trace_input_take_ready(struct trace_input *input)
{
    struct event_span taken = input->source->ready;

    if (input->is_filtered || input->all.subscribers.count > 0)
        return (struct event_span){0};
    take_ready_until(input, taken.end);
    return taken;
}

struct error *trace_input_read(struct trace_input *input)
{
    for (uint64_t next_progress = EVENTS_BETWEEN_PROGRESS;;) {
        const struct event *event;
        TRY(trace_input_next(input, &event));
        if (!event)
            return NULL;
        TRY(dispatch(&input->picked, event));
        TRY(check_between_batches(input));
        /* A filter counts the events that it tests, for its last words. */
        if (!input->is_filtered && dispatcher_has_no_use_for(&input->picked, event->type))
            TRY(ignore_unless_subscribed(input, event->type));

        uint64_t count = input->event_count + input->ignored.skipped_events;
        if (UNLIKELY(count >= next_progress)) {
            notify(input->observer, NOTICE_PROGRESS, "Read %s events", human_count(count).text);
            next_progress = count + EVENTS_BETWEEN_PROGRESS;
        }
    }
}
