#include "capture/etw/stream.h"

#include <strings.h>

#include "base/clock.h"
#include "capture/etw/installed.h"
#include "clr/providers.h"
#include "formats/etl/tracelogging.h"
#include "formats/layouts.h"

/* Every record has come this long after a later one; or after its time, if ETW has fallen quiet. */
#define GREATEST_DELAY (2 * ETW_FLUSH_INTERVAL)
#define QUIET_TIME (100 * MILLISECOND)

#define WAIT_FOR_STACK SECOND
#define LOSS_CHECK_INTERVAL SECOND

enum {
    MOST_RECORDS_IN_A_ROW = 1 << 17 /* before the loop has its turn */
};

static int64_t ticks_in(const struct etw_stream *stream, int64_t duration)
{
    return (int64_t)((__int128)duration * stream->session->clock.frequency / SECOND);
}

/* A record's time is trusted no further than to the present. */
static void advance_horizon(struct etw_stream *stream, const struct inbox_state *state)
{
    const struct etw_session *session = stream->session;
    int64_t now = clock_monotonic();
    int64_t ticks = session->clock.start_ticks + ticks_in(stream, now - session->start);

    if (TAKE_AND_RESET(stream->arrivals, state->arrivals) != state->arrivals)
        stream->heard_at = now;
    if (now - stream->heard_at < QUIET_TIME)
        ticks = MIN(ticks, state->newest_ticks);
    stream->complete_ticks = MAX(stream->complete_ticks, ticks - ticks_in(stream, GREATEST_DELAY));
}

/* Leaves NULL at the end. */
static struct error *take_record(struct etw_stream *stream)
{
    struct etw_inbox *inbox = &stream->session->inbox;

    free(TAKE(stream->record));
    if (++stream->records_in_a_row % MOST_RECORDS_IN_A_ROW == 0)
        return AGAIN;
    if ((stream->record = etw_inbox_take(inbox, stream->complete_ticks)))
        return NULL;

    struct inbox_state state = etw_inbox_state(inbox);
    if (state.is_closed) {
        stream->record = etw_inbox_take(inbox, INT64_MAX);
        return NULL;
    }
    stack_joiner_advance(&stream->decoder.joiner,
                         etl_time(&stream->session->clock, stream->complete_ticks));
    advance_horizon(stream, &state);
    return AGAIN;
}

/* A provider keeps the name by which it was asked for, unless that differs only in case. */
static struct error *ask_installed(struct etw_stream *stream,
                                   const struct etl_descriptor *descriptor)
{
    struct descriptions *descriptions = &stream->decoder.descriptions;
    const struct guid *guid = &descriptor->provider;
    const char *name = descriptions_provider(descriptions, guid);
    CLEANUP(buffer_deinit) struct buffer description = {0};

    etw_describe_installed(descriptor, &description);
    TRY(buffer_check(&description));
    TRY(merged_add_event(&stream->installed, cursor_over(description.data, description.size)));
    if (name && strcasecmp(name, descriptions_provider(descriptions, guid)) != 0)
        return descriptions_name_provider(descriptions, guid, name);
    return NULL;
}

/* What merging adds to a file is looked up when a kind of event is first seen. */
static struct error *describe_if_new(struct etw_stream *stream, const struct etl_record *record)
{
    const struct etl_descriptor *descriptor = &record->descriptor;
    const char *own_name = tracelogging_provider(record->traits);
    struct descriptions *descriptions = &stream->decoder.descriptions;
    uint32_t id;

    if (descriptor->kind != RECORD_MODERN || clr_provider_with_guid(&descriptor->provider) ||
        interner_find(&stream->seen_kinds, descriptor, sizeof(*descriptor), &id))
        return NULL;
    TRY(intern(&stream->seen_kinds, descriptor, sizeof(*descriptor), &id));
    TRY(ask_installed(stream, descriptor));
    if (!*own_name)
        return NULL;
    TRY(keep_name(descriptions->arena, own_name, &own_name));
    return descriptions_name_provider(descriptions, &descriptor->provider, own_name);
}

/* Learns from a record what the first pass over a file would have. */
static struct error *study(struct etw_stream *stream, struct etl_record *record, bool *is_wanted)
{
    struct etl_decoder *decoder = &stream->decoder;
    const struct record_type *type;

    *is_wanted = false;
    if (is_manifest_chunk(&record->descriptor))
        return embedded_add_chunk(&decoder->embedded, record);
    TRY(describe_if_new(stream, record));
    TRY(record_types_find(&decoder->types, record, &type));
    TRY(etw_scope_test(&stream->scope, &decoder->machine, record, type, is_wanted));
    return *is_wanted ? etl_machine_learn(&decoder->machine, record, type) : NULL;
}

static struct error *supply(struct etl_decoder *decoder, const struct etl_record **record,
                            uint32_t *cpu)
{
    struct etw_stream *stream = CONTAINER_OF(decoder, struct etw_stream, decoder);

    *record = NULL;
    for (bool is_wanted = false; !is_wanted;) {
        TRY(take_record(stream));
        if (!stream->record)
            return NULL;
        TRY(study(stream, &stream->record->record, &is_wanted));
    }
    *record = &stream->record->record;
    *cpu = stream->record->cpu;
    return NULL;
}

static struct error *learn_drives(struct etl_machine *machine)
{
    CLEANUP(buffer_deinit) struct buffer device = {0};

    for (int letter = 'A'; letter <= 'Z'; letter++) {
        struct volume volume;
        buffer_clear(&device);
        etw_append_device((char)letter, &device);
        if (device.size == 0)
            continue;
        TRY_ALLOC(volume.device = arena_printf(machine->arena, "%s\\", buffer_string(&device)));
        TRY_ALLOC(volume.drive = arena_printf(machine->arena, "%c:\\", letter));
        TRY(vec_push(&machine->volumes, volume));
    }
    return buffer_check(&device);
}

struct error *etw_stream_init(struct etw_stream *stream, struct etw_session *session,
                              const struct etw_options *options,
                              const struct source_options *source,
                              const struct manifests *manifests)
{
    struct etl_decoder *decoder = &stream->decoder;

    *stream = (struct etw_stream){
        .session = session,
        .scope = {.has_children = options->os},
        .installed = {&decoder->descriptions},
        .first_pid = options->pids[0],
    };
    etl_decoder_init(decoder, source, supply);
    decoder->options.observer = NULL; /* a cancellation is for the caller to heed */
    decoder->session = session->clock;
    decoder->joiner.longest_wait = WAIT_FOR_STACK;
    decoder->machine.has_operation_ends = options->os;
    for (size_t i = 0; i < options->pid_count; i++)
        TRY(map_put(&stream->scope.pids, options->pids[i], true));
    TRY(learn_drives(&decoder->machine));
    return etl_decoder_begin(decoder, manifests);
}

void etw_stream_deinit(struct etw_stream *stream)
{
    if (!stream->session)
        return;
    stream->session->destroy(stream->session);
    free(stream->record);
    interner_deinit(&stream->seen_kinds);
    merged_notes_deinit(&stream->installed);
    etw_scope_deinit(&stream->scope);
    etl_decoder_deinit(&stream->decoder);
}

/* Leaves `*event` as it is if no more events were lost. */
static struct error *check_losses(struct etw_stream *stream, const struct event **event)
{
    struct etw_session *session = stream->session;
    struct etw_losses losses = session->count_losses(session);

    losses.events += etw_inbox_state(&session->inbox).dropped;
    stream->newly_lost = excess(losses.events, stream->losses.events);
    stream->losses = losses;
    stream->losses_due_at = deadline_after(LOSS_CHECK_INTERVAL);
    if (stream->newly_lost == 0)
        return NULL;
    stream->loss = (struct event){
        .type = &events_lost,
        .time = MAX(stream->decoder.latest, 0),
        .size = sizeof(stream->newly_lost),
        .payload = (const uint8_t *)&stream->newly_lost,
        .pointer_size = sizeof(uint64_t),
    };
    *event = &stream->loss;
    return translator_process(&stream->decoder.translator, stream->first_pid,
                              &stream->loss.process);
}

static struct error *reach_end(struct etw_stream *stream, const struct event **event)
{
    TRY(check_losses(stream, event));
    if (*event)
        return NULL;
    TRY(TAKE(stream->session->inbox.failure));
    return stream->is_stopped ? NULL : error_new("another program has stopped the session");
}

struct error *etw_stream_next(struct etw_stream *stream, const struct event **event)
{
    struct error *error = etl_decoder_next(&stream->decoder, event);

    if (error != AGAIN)
        return error || *event ? error : reach_end(stream, event);
    *event = NULL;
    if (clock_monotonic() >= stream->losses_due_at)
        TRY(check_losses(stream, event));
    return *event ? NULL : AGAIN;
}

struct error *etw_stream_stop(struct etw_stream *stream)
{
    stream->is_stopped = true;
    return stream->session->stop(stream->session);
}
