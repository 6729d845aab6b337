#include "formats/nettrace/transcriber.h"

#include "base/match.h"
#include "clr/providers.h"
#include "formats/layouts.h"

static void write_new_marks(struct transcriber *transcriber)
{
    const struct catalog *catalog = transcriber->catalog;

    while (transcriber->mark_count < catalog->marks.count)
        nettrace_define_type(transcriber->writer, catalog->marks.items[transcriber->mark_count++]);
}

struct error *transcriber_init(struct transcriber *transcriber, struct buffer *out,
                               const struct catalog *catalog, const struct source_info *info,
                               uint32_t pid)
{
    struct nettrace_header header = {
        .start_utc = info->start_utc,
        .start_clock = info->start_clock,
        .sample_interval = info->sample_interval,
        .processors = info->processors,
        .pid = pid,
    };

    *transcriber = (struct transcriber){.catalog = catalog, .out = out};
    TRY_ALLOC(transcriber->writer = nettrace_writer_create(out, &header));
    write_new_marks(transcriber);
    return buffer_check(out);
}

void transcriber_deinit(struct transcriber *transcriber)
{
    nettrace_writer_destroy(TAKE(transcriber->writer));
    vec_deinit(&transcriber->type_numbers);
    map_deinit(&transcriber->machine_numbers);
}

/* Other readers have their own names for these, which a description of ours would disturb. */
static bool is_known_to_readers(const struct event_type *type)
{
    return type->is_built_in &&
           (strcmp(type->provider, CLR_RUNTIME) == 0 || strcmp(type->provider, CLR_RUNDOWN) == 0 ||
            strcmp(type->provider, CLR_SAMPLE_PROFILER) == 0);
}

static uint32_t define(struct nettrace_writer *writer, struct event_type type)
{
    if (is_known_to_readers(&type)) {
        type.name = "";
        type.opcode = OPCODE_INFO;
        type.layout = (struct layout){0};
    } else if (starts_with(type.name, NAMELESS_EVENT "(")) {
        type.name = "";
    }
    return nettrace_define_type(writer, &type);
}

static struct error *describe_thread(struct transcriber *transcriber, const struct event *event,
                                     struct nettrace_thread *thread)
{
    const struct process_identity *process = &transcriber->catalog->processes.items[event->process];
    uint64_t *number;

    *thread = (struct nettrace_thread){
        .tid = event->tid,
        .pid = process->pid,
        .pointer_size = event->pointer_size,
        .process_name = process->name,
    };
    if (process->machine == 0)
        return NULL;
    /* Numbered afresh, machines stay small however often traces are merged. */
    TRY_ALLOC(number = map_entry(&transcriber->machine_numbers, process->machine));
    *number = *number ?: transcriber->machine_numbers.count;
    thread->machine = (uint32_t)*number;
    return NULL;
}

struct error *transcribe(struct transcriber *transcriber, const struct event *event)
{
    struct nettrace_event written = {
        .cpu = event->cpu,
        .time = event->time,
        .stack = event_stack(transcriber->catalog, event),
        .payload = event->payload,
        .size = event->size,
        .activity = event->activity,
        .related_activity = event->related_activity,
    };

    TRY(describe_thread(transcriber, event, &written.thread));
    if (event_is_loss(event)) {
        struct cursor payload = event_payload(event);
        nettrace_write_loss(transcriber->writer, &written.thread, cursor_u64(&payload));
        return buffer_check(transcriber->out);
    }

    TRY(vec_extend_to(&transcriber->type_numbers, (size_t)event->type->index + 1));
    uint32_t *number = &transcriber->type_numbers.items[event->type->index];
    if (*number == 0)
        *number = define(transcriber->writer, *event->type);
    written.type = *number;
    nettrace_write_event(transcriber->writer, &written);
    return buffer_check(transcriber->out);
}

struct error *transcriber_finish(struct transcriber *transcriber, const struct source_info *info)
{
    write_new_marks(transcriber);
    nettrace_write_damage(transcriber->writer, info->is_cut, info->damaged_parts);
    nettrace_writer_finish(transcriber->writer);
    return buffer_check(transcriber->out);
}
