#include "capture/record/recording.h"

#include <errno.h>

#include "base/wording.h"

enum {
    WRITE_SIZE = 64 << 10,
    RING_SLACK = 64 << 10,         /* what the writer may hold that is not counted yet */
    COPIED_RING_SLACK = 256 << 10, /* a block or two of the runtime's */
};

static void volume_deinit(struct volume *volume)
{
    nettrace_copy_deinit(&volume->copy);
    transcriber_deinit(&volume->transcriber);
    sealed_file_deinit(&volume->sealed);
    *volume = (struct volume){0};
}

static enum row_fate fate_of(void *context, const struct event_type *type)
{
    const struct recording *recording = context;

    if (!plan_keeps(recording->options.sifts_by, type))
        return ROW_DROPPED;
    return naming_event_of(type) ? ROW_KEPT_EARLY : ROW_KEPT;
}

static struct error *tend_copied_ring(void *context);

struct error *recording_init(struct recording *recording, const struct recording_options *options)
{
    *recording = (struct recording){
        .options = *options,
        .current = &recording->volumes[0],
        .code = {.types = {.catalog = options->catalog}},
    };
    assert(!options->is_copy || !options->ring_duration);
    pin_set(&recording->pin);
    struct sealed_file *sealed = &recording->current->sealed;
    recording->current->copy.out = &sealed->file.pending;
    nettrace_copier_init(&recording->copier, &recording->current->copy);
    recording->copier.fate_of = options->sifts_by ? fate_of : NULL;
    recording->copier.between_blocks = options->ring_size ? tend_copied_ring : NULL;
    recording->copier.context = recording;
    TRY(sealed_file_init(sealed, options->path, options->is_own_name));
    if (options->ring_size && sealed->is_stream)
        return error_usage(reword("a ring needs a regular file, which %s is not"),
                           sealed->file.path);
    return NULL;
}

void recording_deinit(struct recording *recording)
{
    pin_check(&recording->pin);
    for (size_t i = 0; i < ARRAY_SIZE(recording->volumes); i++)
        volume_deinit(&recording->volumes[i]);
    nettrace_copier_deinit(&recording->copier);
    ignored_types_deinit(&recording->ignored);
    loaded_code_deinit(&recording->code);
    buffer_deinit(&recording->ending);
}

static struct error *note_saved(struct recording *recording, struct volume *volume)
{
    if (volume == recording->current)
        TRY(outfile_publish(&volume->sealed.file));
    volume->saved = volume->totals;
    volume->saved.bytes = volume->sealed.file.written;
    return NULL;
}

/* A copy has all the events that were read, those that the reader only counted too, or drops them.
 */
static struct error *flush_copies(struct recording *recording)
{
    uint64_t skipped = TAKE_AND_RESET(recording->ignored.skipped_events, 0);
    struct volume *volumes[] = {recording->current, recording->successor};

    TRY(nettrace_copier_flush(&recording->copier));
    for (size_t i = 0; i < ARRAY_SIZE(volumes) && volumes[i]; i++)
        volumes[i]->totals.events +=
            skipped - TAKE_AND_RESET(volumes[i]->copy.sieve.dropped_events, 0);
    return NULL;
}

static struct error *save(struct recording *recording, struct volume *volume)
{
    TRY(flush_copies(recording));
    if (volume->transcriber.writer)
        nettrace_writer_flush(volume->transcriber.writer);
    if (volume->sealed.file.pending.size > 0) {
        buffer_clear(&recording->ending);
        if (recording->options.is_copy)
            nettrace_copier_append_ending(&recording->copier, &volume->copy,
                                          recording->options.catalog, true, &recording->ending);
        else
            nettrace_append_cut_ending(volume->transcriber.writer, &recording->ending);
        TRY(sealed_file_write(&volume->sealed, &recording->ending));
    }
    return volume->sealed.file.written > 0 ? note_saved(recording, volume) : NULL;
}

static struct error *begin_transcript(struct recording *recording, struct volume *volume)
{
    const struct recording_options *options = &recording->options;

    if (LIKELY(volume->transcriber.writer))
        return NULL;
    return transcriber_init(&volume->transcriber, &volume->sealed.file.pending, options->catalog,
                            options->info, options->pid);
}

static void count(struct volume *volume, const struct event *event)
{
    if (UNLIKELY(event_is_loss(event)))
        volume->totals.lost_events += load_u64(event->payload);
    else
        volume->totals.events++;
}

static struct error *write_event(struct recording *recording, struct volume *volume,
                                 const struct event *event)
{
    count(volume, event);
    if (recording->options.is_copy)
        return nettrace_copier_insert(&recording->copier, &volume->copy, event);
    TRY(begin_transcript(recording, volume));
    TRY(transcribe(&volume->transcriber, event));
    return volume->sealed.file.pending.size >= WRITE_SIZE ? save(recording, volume) : NULL;
}

static struct error *write_names(struct recording *recording, int64_t time, bool of_modules)
{
    vec_for_each (kept, &recording->code.kept) {
        kept->event.time = time;
        if (kept->is_module == of_modules)
            TRY(write_event(recording, recording->successor, &kept->event));
    }
    return NULL;
}

static struct error *turn_ring(struct recording *recording, int64_t time)
{
    struct volume *free_volume = &recording->volumes[recording->current == recording->volumes];

    if (recording->successor) {
        /* It is saved first, so that on a full disk the older file stays. */
        TRY(save(recording, recording->successor));
        TRY(outfile_publish(&recording->successor->sealed.file));
        free_volume = recording->current;
        recording->current = TAKE(recording->successor);
        recording->copier.copies[0] = &recording->current->copy;
        recording->copier.copies[1] = NULL;
        recording->has_wrapped = true;
        volume_deinit(free_volume);
    }
    TRY(sealed_file_init(&free_volume->sealed, recording->options.path,
                         recording->options.is_own_name));
    recording->successor = free_volume;
    free_volume->start = time;
    free_volume->copy.out = &free_volume->sealed.file.pending;
    if (recording->options.is_copy)
        TRY(nettrace_copier_branch(&recording->copier, &free_volume->copy));
    TRY(write_names(recording, time, true));
    TRY(write_names(recording, time, false));
    TRY(save(recording, free_volume));
    free_volume->names_size = sealed_file_size(&free_volume->sealed);
    return NULL;
}

/* Names stand at both ends of a file. If they outgrow the ring, they must not crowd out events. */
static bool is_turn_due(const struct recording *recording, int64_t time)
{
    const struct volume *newest = recording->successor ?: recording->current;
    uint64_t size = recording->options.ring_size;
    uint64_t names = recording->code.bytes;
    uint64_t slack = recording->options.is_copy ? COPIED_RING_SLACK : RING_SLACK;
    uint64_t taken = MIN(2 * (names + slack) + recording->copier.stacks.size, size / 2);
    int64_t duration = recording->options.ring_duration;

    if (recording->is_in_rundown)
        return false;
    if (duration && elapsed(newest->start, time) >= duration)
        return true;
    return sealed_file_size(&newest->sealed) - newest->names_size >=
           MAX((size - taken) / 2, names / 4);
}

/* The copier calls it between two blocks, where alone a copy can begin. */
static struct error *tend_copied_ring(void *context)
{
    struct recording *recording = context;

    if (is_turn_due(recording, 0)) {
        TRY(flush_copies(recording));
        TRY(turn_ring(recording, 0));
    }
    if (recording->successor && recording->successor->sealed.file.pending.size >= WRITE_SIZE)
        TRY(save(recording, recording->successor));
    return recording_flush(recording, false);
}

static struct error *note_in_ring(struct recording *recording, const struct event *event)
{
    const struct naming_event *naming = naming_event_of(event->type);

    recording->is_in_rundown = strcmp(event->type->provider, CLR_RUNDOWN) == 0;
    if (!recording->options.is_copy && is_turn_due(recording, event->time))
        TRY(turn_ring(recording, event->time));
    return naming ? loaded_code_note(&recording->code, naming, event) : NULL;
}

struct error *recording_add(struct recording *recording, const struct event *event)
{
    if (recording->options.ring_size)
        TRY(note_in_ring(recording, event));
    if (!recording->options.is_copy) {
        TRY(recording->successor ? write_event(recording, recording->successor, event) : NULL);
        return write_event(recording, recording->current, event);
    }
    if (recording->successor)
        count(recording->successor, event);
    count(recording->current, event);
    return TAKE(recording->copier.failure);
}

struct error *recording_add_own(struct recording *recording, const struct event *event)
{
    if (recording->options.is_copy && nettrace_copier_has_header(&recording->copier))
        TRY(nettrace_copier_insert(&recording->copier, NULL, event));
    return recording_add(recording, event);
}

struct error *recording_flush(struct recording *recording, bool is_urgent)
{
    if (!is_urgent && recording->current->sealed.file.pending.size < WRITE_SIZE)
        return NULL;
    if (!recording->options.is_copy)
        TRY(begin_transcript(recording, recording->current));
    return save(recording, recording->current);
}

struct error *recording_copy_ring(struct recording *recording, struct outfile *file)
{
    const struct outfile *ring = &recording->current->sealed.file;
    struct buffer *pending = &file->pending;

    assert(recording->options.ring_size);
    TRY(recording_flush(recording, true));
    for (uint64_t at = 0; at < ring->written;) {
        size_t wanted = MIN(ring->written - at, WRITE_SIZE);
        TRY_ALLOC(buffer_reserve(pending, wanted));
        ssize_t size = pread(ring->fd, pending->data + pending->size, wanted, (off_t)at);
        if (size <= 0)
            return error_os(size < 0 ? errno : EIO, "cannot read %s", ring->path);
        pending->size += (size_t)size;
        at += (uint64_t)size;
        TRY(outfile_flush(file));
    }
    nettrace_append_ending(pending);
    return outfile_publish(file);
}

struct error *recording_finish(struct recording *recording)
{
    struct volume *volume = recording->current;
    const struct source_info *info = recording->options.info;

    if (!recording->options.is_copy) {
        TRY(begin_transcript(recording, volume));
        TRY(transcriber_finish(&volume->transcriber, info));
    } else if (nettrace_copier_has_header(&recording->copier)) {
        TRY(flush_copies(recording));
        nettrace_copier_append_ending(&recording->copier, &volume->copy, recording->options.catalog,
                                      info->is_cut || info->damaged_parts > 0,
                                      &volume->sealed.file.pending);
    } else {
        return NULL;
    }
    TRY(sealed_file_finish(&volume->sealed));
    return note_saved(recording, volume);
}
