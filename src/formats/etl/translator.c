#include "formats/etl/translator.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/units.h"

enum {
    MAX_PENDING_OPENS = 4096 /* beyond these, the oldest is taken to have lost its end */
};

struct pending_open {
    uint64_t request;
    struct event event; /* without its payload */
    char *path;         /* NULL once it has ended */
};

struct error *translator_process(struct translator *translator, uint32_t pid, uint32_t *process)
{
    struct catalog *catalog = translator->options.catalog;

    TRY(catalog_intern_process(catalog, translator->options.machine, pid, process));
    if (!catalog->processes.items[*process].name)
        catalog->processes.items[*process].name =
            etl_machine_process_name(translator->machine, pid);
    return NULL;
}

static struct error *queue(void *context, const struct event *event)
{
    return sorter_add(&((struct translator *)context)->made, event, true);
}

/* Makes an event of the payload that has been built, with the time, owner and stack of `like`. */
static struct error *emit(struct translator *translator, enum os_event kind, struct event like)
{
    TRY(buffer_check(&translator->payload));
    like.type = translator->types[kind];
    like.payload = (const uint8_t *)buffer_string(&translator->payload);
    like.size = (uint32_t)TAKE_AND_RESET(translator->payload.size, 0);
    like.activity = like.related_activity = NULL;
    like.pointer_size = sizeof(uint64_t);
    return queue(translator, &like);
}

/* The same, for an event that is about a process or thread other than the one that caused it. */
static struct error *emit_about(struct translator *translator, enum os_event kind,
                                const struct event *cause, uint64_t pid, uint64_t tid)
{
    struct event like = {.time = cause->time, .tid = tid, .cpu = cause->cpu};

    TRY(translator_process(translator, (uint32_t)pid, &like.process));
    return emit(translator, kind, like);
}

static struct error *on_process_start(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct translator *translator = context;
    uint32_t pid = (uint32_t)fields[0].uint;

    os_append_process_create(&translator->payload, pid,
                             etl_machine_process_name(translator->machine, pid) ?: "",
                             (uint32_t)fields[1].uint);
    return emit_about(translator, OS_PROCESS_CREATE, event, pid, 0);
}

static struct error *on_process_stop(void *context, const struct event *event,
                                     const struct value *fields)
{
    return emit_about(context, OS_PROCESS_EXIT, event, fields[0].uint, 0);
}

static struct error *on_thread_start(void *context, const struct event *event,
                                     const struct value *fields)
{
    return emit_about(context, OS_THREAD_CREATE, event, fields[0].uint, fields[1].uint);
}

static struct error *on_thread_stop(void *context, const struct event *event,
                                    const struct value *fields)
{
    return emit_about(context, OS_THREAD_EXIT, event, fields[0].uint, fields[1].uint);
}

static struct error *on_thread_name(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct translator *translator = context;

    if (!*value_as_text(&fields[2]))
        return NULL;
    os_append_name(&translator->payload, value_as_text(&fields[2]));
    return emit_about(translator, OS_THREAD_NAME, event, fields[0].uint, fields[1].uint);
}

static const char *user_path(struct translator *translator, const struct value *path)
{
    buffer_clear(&translator->path);
    etl_machine_append_path(translator->machine, &translator->path, value_as_text(path));
    return translator->path.failed ? value_as_text(path) : buffer_string(&translator->path);
}

/* An image is reported as it comes and as it goes, and a trace may have either or both. */
static struct error *on_image(void *context, const struct event *event, const struct value *fields)
{
    struct translator *translator = context;
    struct native_mapping mapping = {fields[1].uint, fields[1].uint + fields[2].uint,
                                     .path = user_path(translator, &fields[3])};
    const uint64_t place[] = {fields[0].uint, mapping.start};
    uint64_t hash = XXH3_64bits(mapping.path, strlen(mapping.path)), id = 0;
    uint64_t *known;
    uint32_t process;

    TRY_ALLOC(known = map_entry(&translator->images, XXH3_64bits(place, sizeof(place))));
    if (TAKE_AND_RESET(*known, hash) == hash && strcmp(event->type->name, "ImageLoad") != 0)
        return NULL;
    TRY(translator_process(translator, (uint32_t)fields[0].uint, &process));
    translator->emitter.time = event->time;
    return native_emitter_mapping(&translator->emitter, process, &mapping, &id);
}

static struct error *on_interval(void *context, const struct event *event,
                                 const struct value *fields)
{
    (void)event;
    if (fields[0].uint == TIMER_SOURCE && fields[1].uint > 0)
        ((struct translator *)context)->sample_interval = (int64_t)fields[1].uint * TIMER_UNIT;
    return NULL;
}

static struct error *on_sample(void *context, const struct event *event, const struct value *fields)
{
    struct translator *translator = context;

    (void)fields;
    translator->is_replaced = true;
    os_append_cpu_sample(&translator->payload, translator->sample_interval, false);
    return emit(translator, OS_CPU_SAMPLE, *event);
}

static struct error *emit_open(struct translator *translator, const struct event *like,
                               const struct file_open *open)
{
    os_append_file_open(&translator->payload, open);
    return emit(translator, OS_FILE_OPEN, *like);
}

static struct error *end_open(struct translator *translator, struct pending_open *pending,
                              int64_t time, struct file_open outcome)
{
    CLEANUP(free_pointer) char *path = TAKE(pending->path);

    if (!path)
        return NULL;
    map_remove(&translator->open_places, pending->request);
    outcome.path = path;
    pending->event.time = time;
    return emit_open(translator, &pending->event, &outcome);
}

static struct error *on_create(void *context, const struct event *event, const struct value *fields)
{
    struct translator *translator = context;
    struct file_open unknown = {user_path(translator, &fields[1]), .error = UNKNOWN_OUTCOME};
    const uint64_t *known = map_find(&translator->open_places, fields[0].uint);

    if (!translator->machine->has_operation_ends)
        return emit_open(translator, event, &unknown);
    /* With both of the kernel's providers on, each reports the same request. */
    if (known && translator->opens[*known].event.type != event->type)
        return NULL;
    if (known)
        TRY(end_open(translator, &translator->opens[*known], event->time, unknown));

    size_t place = translator->opens_begun++ % MAX_PENDING_OPENS;
    struct pending_open *pending = &translator->opens[place];
    TRY(end_open(translator, pending, event->time, unknown));
    *pending = (struct pending_open){fields[0].uint, *event, strdup(unknown.path)};
    TRY_ALLOC(pending->path);
    return map_put(&translator->open_places, pending->request, place);
}

static const char *failure_name(uint32_t status)
{
    static const struct enumerator failures[] = {
        {0xc000000f, "NO_SUCH_FILE"},          {0xc0000022, "ACCESS_DENIED"},
        {0xc0000033, "OBJECT_NAME_INVALID"},   {0xc0000034, "OBJECT_NAME_NOT_FOUND"},
        {0xc0000035, "OBJECT_NAME_COLLISION"}, {0xc000003a, "OBJECT_PATH_NOT_FOUND"},
        {0xc0000043, "SHARING_VIOLATION"},     {0xc0000056, "DELETE_PENDING"},
        {0xc00000ba, "FILE_IS_A_DIRECTORY"},   {0xc0000103, "NOT_A_DIRECTORY"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
        if (failures[i].value == status)
            return failures[i].name;
    }
    return status <= INT32_MAX ? "" : NULL;
}

static struct error *on_operation_end(void *context, const struct event *event,
                                      const struct value *fields)
{
    struct translator *translator = context;
    const uint64_t *place = map_find(&translator->open_places, fields[0].uint);
    uint32_t status = (uint32_t)fields[1].uint;
    char number[16];

    if (!place)
        return NULL;
    struct pending_open *pending = &translator->opens[*place];
    snprintf(number, sizeof(number), "0x%08" PRIx32, status);
    return end_open(translator, pending, event->time,
                    (struct file_open){.result = status,
                                       .error = failure_name(status) ?: number,
                                       .duration = elapsed(pending->event.time, event->time)});
}

static const struct subscription subscriptions[] = {
    {ETL_KERNEL, "ProcessStart", on_process_start, {"ProcessID", "ParentID"}},
    {ETL_KERNEL, "ProcessStop", on_process_stop, {"ProcessID"}},
    {ETL_KERNEL, "ThreadStart", on_thread_start, {"ProcessID", "ThreadID"}},
    {ETL_KERNEL, "ThreadStop", on_thread_stop, {"ProcessID", "ThreadID"}},
    {ETL_KERNEL, "Thread*Start", on_thread_name, {"ProcessID", "ThreadID", "ThreadName"}},
    {ETL_KERNEL, "ThreadSetName", on_thread_name, {"ProcessID", "ThreadID", "ThreadName"}},
    {ETL_KERNEL, "Image*", on_image, {"ProcessID", "ImageBase", "ImageSize", "FileName"}},
    {ETL_KERNEL, "SamplingBegin", on_interval, {"Source", "NewInterval"}},
    {ETL_KERNEL, "SampleIntervalSet", on_interval, {"Source", "NewInterval"}},
    {ETL_KERNEL, "Sample", on_sample},
    {ETL_KERNEL, "FileCreate", on_create, {"Irp", "FileName"}},
    {ETL_KERNEL, "FileOperationEnd", on_operation_end, {"Irp", "Status"}},
    {ETL_KERNEL_FILE, "Create", on_create, {"Irp", "FileName"}},
    {ETL_KERNEL_FILE, "OperationEnd", on_operation_end, {"Irp", "Status"}},
    {0},
};

struct error *translator_init(struct translator *translator, const struct source_options *options,
                              const struct etl_machine *machine)
{
    *translator = (struct translator){
        .options = *options,
        .machine = machine,
        .emitter = {options->catalog, queue, translator},
        .sample_interval = machine->sample_interval ?: MILLISECOND,
    };
    pin_set(&translator->pin);
    TRY_ALLOC(translator->opens = calloc(MAX_PENDING_OPENS, sizeof(*translator->opens)));
    TRY(os_events_add(options->catalog, translator->types));
    return dispatcher_subscribe(&translator->dispatcher, subscriptions, translator);
}

void translator_deinit(struct translator *translator)
{
    pin_check(&translator->pin);
    for (size_t i = 0; i < MIN(translator->opens_begun, MAX_PENDING_OPENS); i++)
        free(translator->opens[i].path);
    free(translator->opens);
    map_deinit(&translator->open_places);
    map_deinit(&translator->images);
    dispatcher_deinit(&translator->dispatcher);
    native_emitter_deinit(&translator->emitter);
    sorter_deinit(&translator->made);
    buffer_deinit(&translator->payload);
    buffer_deinit(&translator->path);
}

struct error *translator_finish(struct translator *translator, int64_t time)
{
    for (size_t i = 0; i < MIN(translator->opens_begun, MAX_PENDING_OPENS); i++)
        TRY(end_open(translator, &translator->opens[i], time,
                     (struct file_open){.error = UNKNOWN_OUTCOME}));
    return NULL;
}

struct error *translate(struct translator *translator, const struct event **event)
{
    translator->is_replaced = false;
    TRY(dispatch(&translator->dispatcher, *event));
    if (translator->is_replaced)
        *event = NULL;
    return NULL;
}
