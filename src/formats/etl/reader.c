#include "formats/etl/reader.h"

#include "formats/etl/decoder.h"
#include "formats/etl/merged.h"
#include "formats/etl/order.h"

struct etl_reader {
    struct source source;
    struct etl_order order;
    struct etl_decoder decoder;
    struct event loss;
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
    struct etl_decoder *decoder = &survey->reader->decoder;
    const struct record_type *type;

    if (is_manifest_chunk(&record->descriptor))
        return embedded_add_chunk(&decoder->embedded, record);
    TRY(record_types_find(&survey->types, record, &type));
    switch (type->role) {
    case ROLE_EVENT_NOTE:
        return merged_add_event(&survey->notes, record->payload);
    case ROLE_MAP_NOTE:
        return merged_add_map(&survey->notes, record->payload);
    case ROLE_STACK_DEFINITION:
        return decoder->options.without_stacks ? NULL
                                               : stack_joiner_define(&decoder->joiner, record);
    default:
        return etl_machine_learn(&decoder->machine, record, type);
    }
}

static struct error *survey_buffer(struct survey *survey)
{
    struct cursor records = etl_buffer_records(&survey->buffer);
    struct etl_record record = {.ticks = survey->reader->decoder.session.start_ticks};
    struct buffer_place place = {INT64_MAX, survey->buffer.offset};

    while (etl_next_record(&records, &record)) {
        place.first_ticks = MIN(place.first_ticks, record.ticks);
        TRY(survey_record(survey, &record));
    }
    return vec_push(&survey->reader->order.places, place);
}

static struct error *survey_file(struct etl_reader *reader)
{
    struct etl_decoder *decoder = &reader->decoder;
    struct source_info *info = &reader->source.info;
    CLEANUP(survey_deinit)
    struct survey survey = {
        .reader = reader,
        .types = {&survey.catalog, &decoder->descriptions, &decoder->embedded},
        .notes = {&decoder->descriptions},
    };

    for (bool found = true; found;) {
        TRY(observer_check(decoder->options.observer));
        TRY(etl_next_buffer(reader->order.input, &survey.buffer, info, &survey.growth, &found));
        if (found)
            TRY(survey_buffer(&survey));
    }
    info->is_cut |=
        info->damaged_parts == 0 && reader->order.places.count < decoder->session.buffer_count;
    info->damaged_parts += decoder->session.lost_buffers;
    info->sample_interval = decoder->machine.sample_interval;
    return NULL;
}

static struct error *supply(struct etl_decoder *decoder, const struct etl_record **record,
                            uint32_t *cpu)
{
    return etl_order_next(&CONTAINER_OF(decoder, struct etl_reader, decoder)->order, record, cpu);
}

/* A file says how many events were lost, but not when or whose, so the loss comes last. */
static struct error *next(struct source *source, const struct event **event)
{
    struct etl_reader *reader = CONTAINER_OF(source, struct etl_reader, source);
    struct etl_decoder *decoder = &reader->decoder;
    const uint64_t *lost = &source->info.lost_events;

    TRY(etl_decoder_next(decoder, event));
    if (*event || TAKE_AND_RESET(reader->has_ended, true))
        return NULL;
    etl_decoder_warn_of_stacks(decoder, decoder->options.observer);
    if (*lost == 0)
        return NULL;
    reader->loss = (struct event){&events_lost, decoder->latest, .size = sizeof(*lost),
                                  .payload = (const uint8_t *)lost, .pointer_size = 8};
    *event = &reader->loss;
    return translator_process(&decoder->translator, 0, &reader->loss.process);
}

static void destroy(struct source *source)
{
    struct etl_reader *reader = CONTAINER_OF(source, struct etl_reader, source);

    etl_decoder_deinit(&reader->decoder);
    etl_order_deinit(&reader->order);
    free(reader);
}

struct error *etl_open(struct input *input, const struct manifests *manifests,
                       const struct source_options *options, struct source **source)
{
    CLEANUP(source_cleanup) struct source *made = NULL;
    struct etl_reader *reader;

    TRY_ALLOC(reader = malloc(sizeof(*reader)));
    *reader = (struct etl_reader){.source = {next, destroy, {.format = "etl"}}, .order = {input}};
    etl_decoder_init(&reader->decoder, options, supply);
    made = &reader->source;
    TRY(etl_read_session(input, &reader->decoder.session, &made->info));
    TRY(survey_file(reader));
    TRY(etl_decoder_begin(&reader->decoder, manifests));
    *source = TAKE(made);
    return NULL;
}
