#include "formats/etl/decoder.h"

#include "base/units.h"

/* The user's half of a stack is walked only when the thread leaves the kernel. */
#define LONGEST_WAIT (30 * SECOND)

void etl_decoder_init(struct etl_decoder *decoder, const struct source_options *options,
                      record_supplier *supply)
{
    struct catalog *catalog = options->catalog;

    *decoder = (struct etl_decoder){
        .supply = supply,
        .options = *options,
        .descriptions = {&catalog->arena},
        .embedded = {&decoder->descriptions, options->observer},
        .machine = {&catalog->arena},
        .types = {catalog, &decoder->descriptions, &decoder->embedded},
        .joiner = {catalog, &decoder->session, LONGEST_WAIT},
        .latest = -LATEST_TIME,
    };
}

void etl_decoder_deinit(struct etl_decoder *decoder)
{
    translator_deinit(&decoder->translator);
    stack_joiner_deinit(&decoder->joiner);
    record_types_deinit(&decoder->types);
    etl_machine_deinit(&decoder->machine);
    embedded_manifests_deinit(&decoder->embedded);
    descriptions_deinit(&decoder->descriptions);
}

struct error *etl_decoder_begin(struct etl_decoder *decoder, const struct manifests *manifests)
{
    for (size_t i = 0; manifests && i < manifests->texts.count; i++) {
        const struct buffer *text = &manifests->texts.items[i];
        TRY(manifest_read(cursor_over(text->data, text->size), BY_USER, &decoder->descriptions));
    }
    return translator_init(&decoder->translator, &decoder->options, &decoder->machine);
}

static struct error *make_event(struct etl_decoder *decoder, const struct etl_record *record,
                                const struct record_type *type, uint32_t cpu)
{
    uint32_t pid, tid;

    TRY(etl_machine_owner(&decoder->machine, record, type, &pid, &tid));
    decoder->event = (struct event){
        .type = type->event,
        .time = etl_time(&decoder->session, record->ticks),
        .tid = tid,
        .cpu = cpu,
        .size = (uint32_t)cursor_left(&record->payload),
        .payload = record->payload.at,
        .activity = record->activity,
        .related_activity = record->related_activity,
        .pointer_size = record->descriptor.pointer_size,
    };
    return translator_process(&decoder->translator, pid, &decoder->event.process);
}

/* Reads a record. It gives an event only if that need not wait for a stack. */
static struct error *read_record(struct etl_decoder *decoder, const struct event **event)
{
    bool wants_stacks = !decoder->options.without_stacks;
    const struct etl_record *record;
    const struct record_type *type;
    uint32_t cpu;

    TRY(decoder->supply(decoder, &record, &cpu));
    if (!record) {
        decoder->has_read_all = true;
        stack_joiner_finish(&decoder->joiner);
        return NULL;
    }
    TRY(record_types_find(&decoder->types, record, &type));
    if (type->role >= ROLE_STACK)
        return wants_stacks ? stack_joiner_add_stack(&decoder->joiner, record, type->role) : NULL;
    TRY(make_event(decoder, record, type, cpu));
    if (wants_stacks)
        return stack_joiner_add_event(&decoder->joiner, decoder->event, record, type);
    *event = &decoder->event;
    return NULL;
}

static struct error *next_recorded(struct etl_decoder *decoder, const struct event **event)
{
    do {
        TRY(stack_joiner_take(&decoder->joiner, event));
        if (*event || decoder->has_read_all)
            return NULL;
        TRY(read_record(decoder, event));
    } while (!*event);
    return NULL;
}

struct error *etl_decoder_next(struct etl_decoder *decoder, const struct event **event)
{
    while (!(*event = translator_take(&decoder->translator))) {
        TRY(observer_check(decoder->options.observer));
        TRY(next_recorded(decoder, event));
        if (!*event) {
            TRY(translator_finish(&decoder->translator, decoder->latest));
            *event = translator_take(&decoder->translator);
            break;
        }
        decoder->event = **event;
        decoder->late_events += decoder->event.time < decoder->latest;
        decoder->event.time = decoder->latest = MAX(decoder->latest, decoder->event.time);
        *event = &decoder->event;
        TRY(translate(&decoder->translator, event));
        if (*event)
            break;
    }
    return NULL;
}

void etl_decoder_warn_of_stacks(const struct etl_decoder *decoder, struct observer *observer)
{
    uint64_t unjoined = decoder->joiner.unjoined;

    if (unjoined > 0)
        notify(observer, NOTICE_WARNING, "%s stack%s could not be joined to an event",
               human_count(unjoined).text, plural(unjoined));
}
