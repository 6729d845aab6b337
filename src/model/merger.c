#include "model/merger.h"

#include <assert.h>

#include "base/units.h"
#include "model/duplicates.h"
#include "model/time_queue.h"

/* How long before its start a source may have events. */
#define HEAD_START SECOND

struct merger_input {
    struct source *source;
    const char *name;
    uint32_t number;
    int64_t start;
    const struct event *event; /* its next; NULL if that is still to be read */
};

struct merger {
    struct source source;
    struct merger_options options;
    time_queue inputs; /* that have not ended, by the time of their event, or else no later */
    uint64_t turns;    /* their ranks: at equal times sources alternate, so that duplicates meet */
    struct duplicates duplicates;
    uint64_t dropped_duplicates;
    struct event event;
};

static struct merger *merger_of(struct source *source)
{
    return CONTAINER_OF(source, struct merger, source);
}

static void merger_input_destroy(struct merger_input *input)
{
    source_destroy(input->source);
    free(input);
}

static void retire_first(struct merger *merger)
{
    struct merger_input *first = time_queue_first(&merger->inputs);
    struct source_info *sum = &merger->source.info;

    sum->lost_events += first->source->info.lost_events;
    sum->damaged_parts += first->source->info.damaged_parts;
    sum->is_cut |= first->source->info.is_cut;
    time_queue_remove_first(&merger->inputs);
    merger_input_destroy(first);
}

static struct error *advance_first(struct merger *merger)
{
    struct merger_input *first = time_queue_first(&merger->inputs);
    struct error *error = source_next(first->source, &first->event);

    if (UNLIKELY(error))
        return error_context(error, "%s", first->name);
    if (LIKELY(first->event)) {
        merger->inputs.items->rank = merger->turns++;
        time_queue_move_first(&merger->inputs, MIN(first->start + first->event->time, LATEST_TIME));
    } else {
        retire_first(merger);
    }
    return NULL;
}

static void report_duplicates(struct merger *merger)
{
    uint64_t count = TAKE_AND_RESET(merger->dropped_duplicates, 0);

    if (count > 0)
        notify(merger->options.observer, NOTICE_INFO,
               "Left out %s duplicate%s of events that several files recorded.",
               human_count(count).text, plural(count));
}

static struct error *next(struct source *source, const struct event **event)
{
    struct merger *merger = merger_of(source);

    *event = NULL;
    while (merger->inputs.count > 0) {
        struct merger_input *first = time_queue_first(&merger->inputs);
        bool is_duplicate = false;
        if (!first->event) {
            TRY(advance_first(merger));
            continue;
        }
        merger->event = *TAKE(first->event);
        merger->event.time = merger->inputs.items->time;
        if (merger->options.drops_duplicates)
            TRY(duplicates_check(&merger->duplicates, &merger->event, first->number, first->start,
                                 &is_duplicate));
        if (!is_duplicate) {
            *event = &merger->event;
            return NULL;
        }
        merger->dropped_duplicates++;
    }
    report_duplicates(merger);
    return NULL;
}

static void destroy(struct source *source)
{
    struct merger *merger = merger_of(source);

    vec_for_each (queued, &merger->inputs)
        merger_input_destroy(queued->item);
    vec_deinit(&merger->inputs);
    duplicates_deinit(&merger->duplicates);
    free(merger);
}

struct error *merger_create(const struct merger_options *options, struct source **merger)
{
    struct merger *made;

    TRY_ALLOC(made = malloc(sizeof(*made)));
    *made = (struct merger){
        .source = {next, destroy},
        .options = *options,
    };
    made->source.info.start_utc = options->start_utc;
    made->source.info.start_clock = options->start_clock;
    *merger = &made->source;
    return NULL;
}

static void add_header(struct source_info *sum, const struct source_info *info)
{
    if (!sum->format) {
        sum->format = info->format;
        sum->version = info->version;
    } else if (strcmp(sum->format, info->format) != 0) {
        sum->format = "mixed";
        sum->version = 0;
    } else if (sum->version != info->version) {
        sum->version = 0;
    }
    sum->processors = MAX(sum->processors, info->processors);
    sum->sample_interval = sum->sample_interval ?: info->sample_interval;
}

struct error *merger_add(struct source *merger, struct source *source, const char *name,
                         int64_t start)
{
    CLEANUP(source_cleanup) struct source *owned = source;
    struct merger *self = merger_of(merger);
    CLEANUP(free_pointer) struct merger_input *input = malloc(sizeof(*input));

    assert(!self->event.type);
    TRY_ALLOC(input);
    *input = (struct merger_input){source, name, (uint32_t)self->inputs.count, start};
    add_header(&merger->info, &source->info);
    TRY(time_queue_add(&self->inputs, (struct queued){start - HEAD_START, self->turns++, input}));
    TAKE(owned);
    TAKE(input);
    return NULL;
}
