/* buffers ──▶ records in time order ──▶ events ──▶ stack joiner ──▶ translator */
#include "formats/etl/reader.h"

#include "base/units.h"
#include "formats/etl/merged.h"
#include "formats/etl/order.h"
#include "formats/etl/stacks.h"
#include "formats/etl/translator.h"

struct etl_reader {
    struct source source;
    struct source_options options;
    struct etl_session session;
    struct descriptions descriptions;
    struct embedded_manifests embedded;
    struct etl_machine machine;
    struct etl_order order;
    struct record_types types;
    struct stack_joiner joiner;
    struct translator translator;
    struct event event;
    int64_t latest; /* of the events given */
    bool has_read_all;
    bool has_ended;
};

/* The first pass. Its types are thrown away, since they are made before all is described. */
struct survey {
    struct etl_reader *reader;
    struct catalog catalog;
    struct record_types types;
    struct merged_notes notes;
    struct etl_buffer buffer;
    struct growth growth;
};

static void survey_deinit(struct survey *survey)
{
    etl_buffer_deinit(&survey->buffer);
    merged_notes_deinit(&survey->notes);
    record_types_deinit(&survey->types);
    catalog_deinit(&survey->catalog);
}

static struct error *survey_record(struct survey *survey, const struct etl_record *record)
{
    struct etl_reader *reader = survey->reader;
    const struct record_type *type;

    if (is_manifest_chunk(&record->descriptor))
        return embedded_add_chunk(&reader->embedded, record);
    TRY(record_types_find(&survey->types, record, &type));
    switch (type->role) {
    case ROLE_EVENT_NOTE:
        return merged_add_event(&survey->notes, record->payload);
    case ROLE_MAP_NOTE:
        return merged_add_map(&survey->notes, record->payload);
    case ROLE_STACK_DEFINITION:
        return reader->options.without_stacks ? NULL : stack_joiner_define(&reader->joiner, record);
    default:
        return etl_machine_learn(&reader->machine, record, type);
    }
}

static struct error *survey_buffer(struct survey *survey)
{
    struct cursor records = etl_buffer_records(&survey->buffer);
    struct etl_record record = {.ticks = survey->reader->session.start_ticks};
    struct buffer_place place = {INT64_MAX, survey->buffer.offset};

    while (etl_next_record(&records, &record)) {
        place.first_ticks = MIN(place.first_ticks, record.ticks);
        TRY(survey_record(survey, &record));
    }
    return vec_push(&survey->reader->order.places, place);
}

static struct error *survey_file(struct etl_reader *reader)
{
    struct source_info *info = &reader->source.info;
    CLEANUP(survey_deinit)
    struct survey survey = {
        .reader = reader,
        .types = {&survey.catalog, &reader->descriptions, &reader->embedded},
        .notes = {&reader->descriptions},
    };

    for (bool found = true; found;) {
        TRY(observer_check(reader->options.observer));
        TRY(etl_next_buffer(reader->order.input, &survey.buffer, info, &survey.growth, &found));
        if (found)
            TRY(survey_buffer(&survey));
    }
    info->is_cut |=
        info->damaged_parts == 0 && reader->order.places.count < reader->session.buffer_count;
    info->damaged_parts += reader->session.lost_buffers;
    info->sample_interval = reader->machine.sample_interval;
    return NULL;
}

static struct error *make_event(struct etl_reader *reader, const struct etl_record *record,
                                const struct record_type *type, uint32_t cpu)
{
    uint32_t pid, tid;

    TRY(etl_machine_owner(&reader->machine, record, type, &pid, &tid));
    reader->event = (struct event){
        .type = type->event,
        .time = etl_time(&reader->session, record->ticks),
        .tid = tid,
        .cpu = cpu,
        .size = (uint32_t)cursor_left(&record->payload),
        .payload = record->payload.at,
        .activity = record->activity,
        .related_activity = record->related_activity,
        .pointer_size = record->descriptor.pointer_size,
    };
    return translator_process(&reader->translator, pid, &reader->event.process);
}

/* Reads a record. It gives an event only if that need not wait for a stack. */
static struct error *read_record(struct etl_reader *reader, const struct event **event)
{
    bool wants_stacks = !reader->options.without_stacks;
    const struct etl_record *record;
    const struct record_type *type;
    uint32_t cpu;

    TRY(etl_order_next(&reader->order, &record, &cpu));
    if (!record) {
        reader->has_read_all = true;
        stack_joiner_finish(&reader->joiner);
        return NULL;
    }
    TRY(record_types_find(&reader->types, record, &type));
    if (type->role >= ROLE_STACK)
        return wants_stacks ? stack_joiner_add_stack(&reader->joiner, record, type->role) : NULL;
    TRY(make_event(reader, record, type, cpu));
    if (wants_stacks)
        return stack_joiner_add_event(&reader->joiner, reader->event, record, type);
    *event = &reader->event;
    return NULL;
}

static struct error *next_recorded(struct etl_reader *reader, const struct event **event)
{
    do {
        TRY(stack_joiner_take(&reader->joiner, event));
        if (*event || reader->has_read_all)
            return NULL;
        TRY(read_record(reader, event));
    } while (!*event);
    return NULL;
}

/* A file says how many events were lost, but not when or whose, so the loss comes last. */
static struct error *reach_end(struct etl_reader *reader, const struct event **event)
{
    struct observer *observer = reader->options.observer;
    const uint64_t *lost = &reader->source.info.lost_events;

    if (TAKE_AND_RESET(reader->has_ended, true))
        return NULL;
    if (reader->joiner.unjoined > 0)
        notify(observer, NOTICE_WARNING, "%s stack%s could not be joined to an event",
               human_count(reader->joiner.unjoined).text, plural(reader->joiner.unjoined));
    if (*lost == 0)
        return NULL;
    reader->event = (struct event){&events_lost, reader->latest, .size = sizeof(*lost),
                                   .payload = (const uint8_t *)lost, .pointer_size = 8};
    *event = &reader->event;
    return translator_process(&reader->translator, 0, &reader->event.process);
}

static struct error *next(struct source *source, const struct event **event)
{
    struct etl_reader *reader = CONTAINER_OF(source, struct etl_reader, source);

    while (!(*event = translator_take(&reader->translator))) {
        TRY(observer_check(reader->options.observer));
        TRY(next_recorded(reader, event));
        if (!*event) {
            TRY(translator_finish(&reader->translator, reader->latest));
            *event = translator_take(&reader->translator);
            return *event ? NULL : reach_end(reader, event);
        }
        /* Only a damaged time or a clock that was set back breaks a buffer's order. */
        reader->event = **event;
        reader->event.time = reader->latest = MAX(reader->latest, reader->event.time);
        *event = &reader->event;
        TRY(translate(&reader->translator, event));
        if (*event)
            break;
    }
    return NULL;
}

static void destroy(struct source *source)
{
    struct etl_reader *reader = CONTAINER_OF(source, struct etl_reader, source);

    translator_deinit(&reader->translator);
    stack_joiner_deinit(&reader->joiner);
    record_types_deinit(&reader->types);
    etl_order_deinit(&reader->order);
    etl_machine_deinit(&reader->machine);
    embedded_manifests_deinit(&reader->embedded);
    descriptions_deinit(&reader->descriptions);
    free(reader);
}

struct error *etl_open(struct input *input, const struct manifests *manifests,
                       const struct source_options *options, struct source **source)
{
    CLEANUP(source_cleanup) struct source *made = NULL;
    struct catalog *catalog = options->catalog;
    struct etl_reader *reader;

    TRY_ALLOC(reader = malloc(sizeof(*reader)));
    *reader = (struct etl_reader){
        .source = {next, destroy, {.format = "etl"}},
        .options = *options,
        .descriptions = {&catalog->arena},
        .embedded = {&reader->descriptions, options->observer},
        .machine = {&catalog->arena},
        .order = {input},
        .types = {catalog, &reader->descriptions, &reader->embedded},
        .joiner = {catalog, &reader->session},
        .latest = -LATEST_TIME,
    };
    made = &reader->source;
    TRY(etl_read_session(input, &reader->session, &made->info));
    TRY(survey_file(reader));
    for (size_t i = 0; manifests && i < manifests->texts.count; i++) {
        const struct buffer *text = &manifests->texts.items[i];
        TRY(manifest_read(cursor_over(text->data, text->size), BY_USER, &reader->descriptions));
    }
    TRY(translator_init(&reader->translator, options, &reader->machine));
    *source = TAKE(made);
    return NULL;
}
