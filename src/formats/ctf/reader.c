#include "formats/ctf/reader.h"

#include "base/file.h"
#include "base/wording.h"
#include "formats/ctf/compile.h"
#include "formats/ctf/event_types.h"
#include "model/time_queue.h"

#define METADATA_NAME "metadata"

enum {
    LONGEST_PROCESS_NAME = 64 /* the kernel keeps 15 bytes */
};

/* Of an event class, once an event of it has come. */
struct kind {
    const struct event_type *type;
    bool is_event_source;
    bool is_verbatim;
};

/* A directory with a metadata file. */
struct directory {
    struct ctf_metadata metadata;
    struct kind *kinds; /* NULL if the metadata could not be read */
    uint8_t pointer_size;
};

struct reader {
    struct source source;
    struct source_options options;
    VEC(struct directory) directories;
    VEC(struct ctf_stream) streams;
    time_queue queue; /* of those that have not ended */
    struct growth growth;
    struct ctf_history *history;
    struct ctf_history own_history;
    struct buffer payload;
    struct event event;
    bool has_given_event;
    bool is_first_read; /* the queue's first stream, which stays until its event has been used */
};

bool ctf_is_metadata(const struct folder_file *file)
{
    return strcmp(path_base_name(file->path), METADATA_NAME) == 0;
}

bool ctf_probe(const struct folder *folder)
{
    vec_for_each (file, &folder->files) {
        if (ctf_is_metadata(file) || strcmp(path_base_name(file->path), "perfcollect.log") == 0)
            return true;
    }
    return folder->files.count == 0 && folder->is_open && !folder->has_unlisted;
}

bool ctf_needs_file(const struct folder *folder, const struct folder_file *file)
{
    return folder_sibling(folder, file, METADATA_NAME);
}

/* "procname" is really the thread's name, so only that of the first thread is sure. */
static struct error *name_process(struct reader *reader, const struct ctf_stream *stream,
                                  struct process_identity *process)
{
    const struct ctf_field *field = stream->class->known[SLOT_THREAD_NAME];
    const char *name = stream->metadata->process_name;
    size_t room = LONGEST_PROCESS_NAME;

    if (!name && field && stream->event &&
        (reader->event.tid == process->pid || (reader->event.tid == 0 && !process->name))) {
        name = stream->packet.data + stream->decoder.slots[SLOT_THREAD_NAME];
        room = MIN(room, field->length);
    }
    if (name && (!process->name || strncmp(process->name, name, room) != 0))
        TRY_ALLOC(process->name =
                      arena_copy(&reader->options.catalog->arena, name, strnlen(name, room)));
    return NULL;
}

static struct error *locate(struct reader *reader, const struct ctf_stream *stream)
{
    struct catalog *catalog = reader->options.catalog;
    struct event *event = &reader->event;
    const uint64_t *slots = stream->decoder.slots;
    uint32_t pid = (uint32_t)(slots[SLOT_VPID] ?: slots[SLOT_PID] ?: stream->metadata->pid);
    int64_t time = stream->time - reader->source.info.start_utc;

    /* Only damage makes a stream's time go back. */
    event->time = MIN(MAX(event->time, time), LATEST_TIME);
    event->tid = stream->event ? slots[SLOT_VTID] ?: slots[SLOT_TID] : 0;
    event->cpu = (uint32_t)slots[SLOT_CPU];
    /* A loss before a stream's first event is put down to the process that was seen last. */
    if (!reader->has_given_event ||
        (pid != catalog_pid(catalog, event->process) && (pid || stream->event)))
        TRY(catalog_intern_process(catalog, reader->options.machine, pid, &event->process));
    reader->has_given_event = true;
    return name_process(reader, stream, &catalog->processes.items[event->process]);
}

static struct error *learn_kind(struct reader *reader, const struct ctf_stream *stream,
                                struct kind *kind)
{
    const struct ctf_metadata *metadata = stream->metadata;
    const struct ctf_class *class = stream->event;
    struct ctf_history *history = reader->history;
    const struct event_type **type = &kind->type;

    kind->is_event_source = ctf_is_event_source(class);
    if (kind->is_event_source)
        return NULL;
    if (history != &reader->own_history)
        TRY(vec_entry(&history->types, &history->type_numbers,
                      load_u64(metadata->uuid) ^
                          map_pair((uint32_t) class->stream_id, (uint32_t) class->id),
                      &type));
    TRY(ctf_add_event_type(reader->options.catalog, metadata, class, type));
    kind->type = *type;
    return NULL;
}

/* Leaves the type NULL if what the stream stands at proves to be damaged. */
static struct error *read_event(struct reader *reader, struct ctf_stream *stream)
{
    static const struct kind loss = {&events_lost};
    struct directory *directory = CONTAINER_OF(stream->metadata, struct directory, metadata);
    struct catalog *catalog = reader->options.catalog;
    struct event *event = &reader->event;
    const struct kind *kind = &loss;

    buffer_clear(&reader->payload);
    if (LIKELY(stream->event)) {
        struct kind *known = &directory->kinds[stream->event - directory->metadata.events.items];
        if (UNLIKELY(!known->type && !known->is_event_source)) {
            TRY(learn_kind(reader, stream, known));
            known->is_verbatim = ctf_is_verbatim(stream->event->scopes[SCOPE_PAYLOAD]);
        }
        bool is_whole =
            ctf_stream_read_event(stream, known->is_verbatim ? NULL : &reader->payload, event);
        TRY(check_limit(MAX_CTF_EVENT_SIZE, is_whole ? event->size : reader->payload.size));
        if (!is_whole)
            return NULL;
        kind = known;
    } else {
        event->payload = (const uint8_t *)&stream->lost;
        event->size = sizeof(stream->lost);
        reader->source.info.lost_events += stream->lost;
    }
    TRY(buffer_check(&reader->payload));
    event->type = kind->type;
    event->pointer_size = directory->pointer_size;
    if (kind->is_event_source)
        TRY(event_source_unpack(&reader->history->unpacker, catalog, event));
    return locate(reader, stream);
}

static struct error *advance_first(time_queue *queue)
{
    struct ctf_stream *stream = time_queue_first(queue);

    TRY(ctf_stream_advance(stream));
    if (ctf_stream_has_ended(stream))
        time_queue_remove_first(queue);
    else
        time_queue_move_first(queue, stream->time);
    return NULL;
}

static struct error *next_event(struct source *source, const struct event **event)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, source);

    for (reader->event.type = NULL; !reader->event.type;) {
        TRY(observer_check(reader->options.observer));
        TRY(reader->is_first_read ? advance_first(&reader->queue) : NULL);
        reader->is_first_read = reader->queue.count > 0;
        if (!reader->is_first_read)
            break;
        TRY(read_event(reader, time_queue_first(&reader->queue)));
    }
    *event = reader->event.type ? &reader->event : NULL;
    return NULL;
}

void ctf_history_deinit(struct ctf_history *history)
{
    vec_deinit(&history->shared.counters);
    map_deinit(&history->shared.counter_numbers);
    event_source_unpacker_deinit(&history->unpacker);
    vec_deinit(&history->types);
    map_deinit(&history->type_numbers);
}

static void destroy(struct source *source)
{
    struct reader *reader = CONTAINER_OF(source, struct reader, source);

    vec_for_each (stream, &reader->streams)
        ctf_stream_deinit(stream);
    vec_for_each (directory, &reader->directories)
        ctf_metadata_deinit(&directory->metadata);
    vec_deinit(&reader->streams);
    vec_deinit(&reader->directories);
    vec_deinit(&reader->queue);
    ctf_history_deinit(&reader->own_history);
    buffer_deinit(&reader->payload);
    free(reader);
}

static struct error *read_metadata(const struct folder *folder, const struct folder_file *file,
                                   struct growth *growth, struct directory *directory)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct ctf_metadata *metadata = &directory->metadata;

    TRY(error_context(check_limit(MAX_CTF_METADATA_SIZE, file->size), "%s", file->path));
    TRY(folder_read(folder, file, 0, file->size, &bytes));
    metadata->growth = *growth;
    struct error *error = ctf_metadata_read(metadata, cursor_over(bytes.data, bytes.size));
    *growth = metadata->growth;
    TRY(error_context(error, "%s", file->path));
    directory->pointer_size = ctf_pointer_size(metadata);
    TRY_ALLOC(directory->kinds =
                  arena_array(&metadata->arena, metadata->events.count + 1, sizeof(struct kind)));
    return NULL;
}

/* A trace's metadata is read when the first of its streams that is not empty is found. */
static struct error *find_streams(struct reader *reader, const struct folder *folder)
{
    CLEANUP(error_cleanup) struct error *failure = NULL;
    CLEANUP(map_deinit) struct map numbers = {0};
    size_t most = 0;

    vec_for_each (file, &folder->files)
        most += ctf_is_metadata(file);
    TRY(vec_reserve(&reader->directories, most)); /* so that they never move */
    vec_for_each (file, &folder->files) {
        const struct folder_file *metadata = folder_sibling(folder, file, METADATA_NAME);
        size_t count = reader->directories.count;
        struct directory *directory;
        if (!metadata || ctf_is_metadata(file) || file->size == 0)
            continue;
        TRY(vec_entry(&reader->directories, &numbers, (uintptr_t)metadata, &directory));
        struct error *error = count < reader->directories.count
                                  ? read_metadata(folder, metadata, &reader->growth, directory)
                                  : NULL;
        if (error && error->kind == ERROR_LIMIT)
            return error;
        if (error && failure)
            notify_error(reader->options.observer, TAKE(failure));
        failure = error ?: failure;
        reader->source.info.damaged_parts += error != NULL;
        if (directory->kinds)
            TRY(vec_push(&reader->streams, (struct ctf_stream){folder, file, &directory->metadata,
                                                               &reader->history->shared}));
    }
    if (failure && reader->streams.count > 0)
        notify_error(reader->options.observer, TAKE(failure));
    return TAKE(failure);
}

static struct error *start_streams(struct reader *reader)
{
    struct source_info *info = &reader->source.info;
    int64_t start = INT64_MAX;

    vec_for_each (stream, &reader->streams) {
        TRY(growth_add(&reader->growth, stream->metadata->slot_count * sizeof(uint64_t)));
        TRY(ctf_stream_advance(stream));
        bool has_ended = ctf_stream_has_ended(stream);
        if (has_ended && !stream->has_had_packet)
            notify(reader->options.observer, NOTICE_WARNING,
                   "%s holds no CTF packet. If it is not a stream, move it away from the metadata.",
                   stream->file->path);
        int64_t first = has_ended ? stream->first_time : MIN(stream->first_time, stream->time);
        if (first < start) {
            info->start_utc = start = first;
            info->start_clock = start - stream->clock_zero;
        }
        if (!has_ended)
            TRY(time_queue_add(&reader->queue,
                               (struct queued){stream->time, reader->queue.count, stream}));
    }
    if (reader->queue.count == 0)
        info->why_empty =
            reword("LTTng records nothing of a .NET process that was started without "
                   "DOTNET_EnableEventLog=1 (COMPlus_ before .NET 6), or that finds only lttng-ust "
                   "2.13 or later where it needs 2.12, or if the session had no event enabled or "
                   "was never started. A recording through LTTng by clrlens checks all of these.");
    return NULL;
}

struct error *ctf_open_part(const struct folder *folder, const struct source_options *options,
                            struct ctf_history *history, struct source **source)
{
    CLEANUP(source_cleanup) struct source *made = NULL;
    struct reader *reader;

    TRY_ALLOC(reader = calloc(1, sizeof(*reader)));
    reader->source = (struct source){next_event, destroy, {.format = "ctf", .version = 1}};
    reader->options = *options;
    reader->growth.stored = folder->stored_size;
    reader->history = history ?: &reader->own_history;
    reader->history->shared.info = &reader->source.info;
    made = &reader->source;
    TRY(find_streams(reader, folder));
    TRY(start_streams(reader));
    *source = TAKE(made);
    return NULL;
}

struct error *ctf_open(const struct folder *folder, const struct source_options *options,
                       struct source **source)
{
    return ctf_open_part(folder, options, NULL, source);
}
