#include "formats/etl/machine.h"

#include <strings.h>

#include "base/match.h"
#include "formats/layouts.h"

enum {
    MAX_VOLUMES = 256
};

void etl_machine_deinit(struct etl_machine *machine)
{
    map_deinit(&machine->thread_pids);
    map_deinit(&machine->process_names);
    vec_deinit(&machine->names);
    vec_deinit(&machine->volumes);
    payload_decoder_deinit(&machine->decoder);
}

static uint32_t id_at(const struct etl_record *record, int offset)
{
    if (offset == NO_FIELD || cursor_left(&record->payload) < (size_t)offset + sizeof(uint32_t))
        return NO_OWNER;
    return load_u32(record->payload.at + offset);
}

static struct error *read_text(struct etl_machine *machine, const struct etl_record *record,
                               const struct record_type *type, const char *field, const char **text)
{
    int index = layout_find(&type->event->layout, field);
    struct value fields;
    struct event event = {
        .type = type->event,
        .size = (uint32_t)cursor_left(&record->payload),
        .payload = record->payload.at,
        .pointer_size = record->descriptor.pointer_size,
    };

    TRY(payload_decode_first(&machine->decoder, &event, (size_t)index + 1, &fields));
    return keep_name(machine->arena,
                     (uint32_t)index < fields.count ? value_as_text(&fields.items[index]) : "",
                     text);
}

static struct error *learn_process(struct etl_machine *machine, const struct etl_record *record,
                                   const struct record_type *type)
{
    const char **known;
    const char *name;

    TRY(read_text(machine, record, type, "ImageFileName", &name));
    if (glob_match("?*.exe", name))
        TRY(keep_name_bytes(machine->arena, name, strlen(name) - strlen(".exe"), &name));
    TRY(vec_entry(&machine->names, &machine->process_names, id_at(record, type->pid_offset),
                  &known));
    *known = *name ? name : *known;
    return NULL;
}

static struct error *learn_volume(struct etl_machine *machine, const struct etl_record *record,
                                  const struct record_type *type)
{
    const char *device, *drive;

    TRY(read_text(machine, record, type, "NtPath", &device));
    TRY(read_text(machine, record, type, "DosPath", &drive));
    if (!*device || !*drive || machine->volumes.count == MAX_VOLUMES)
        return NULL;
    return vec_push(&machine->volumes, (struct volume){device, drive});
}

struct error *etl_machine_learn(struct etl_machine *machine, const struct etl_record *record,
                                const struct record_type *type)
{
    struct cursor fields = record->payload;
    uint32_t tid = id_at(record, type->tid_offset);

    if (type->role == ROLE_PROCESS)
        return learn_process(machine, record, type);
    if (type->role == ROLE_VOLUME)
        return learn_volume(machine, record, type);
    if (type->role == ROLE_THREAD && !map_find(&machine->thread_pids, tid))
        return map_put(&machine->thread_pids, tid, id_at(record, type->pid_offset));
    if (type->role == ROLE_SAMPLE_INTERVAL && machine->sample_interval == 0 &&
        cursor_u32(&fields) == TIMER_SOURCE)
        machine->sample_interval = (int64_t)cursor_u32(&fields) * TIMER_UNIT;
    machine->has_operation_ends |= type->role == ROLE_OPERATION_END;
    return NULL;
}

struct error *etl_machine_owner(struct etl_machine *machine, const struct etl_record *record,
                                const struct record_type *type, uint32_t *pid, uint32_t *tid)
{
    uint32_t named_pid = id_at(record, type->pid_offset);
    uint32_t named_tid = id_at(record, type->tid_offset);
    bool is_in_header = record->pid != NO_OWNER && !type->is_rundown;

    if (type->role == ROLE_THREAD)
        TRY(map_put(&machine->thread_pids, named_tid, named_pid));
    *tid = is_in_header ? record->tid : named_tid;
    *pid = is_in_header ? record->pid : named_pid;
    if (*pid == NO_OWNER && *tid != NO_OWNER)
        *pid = (uint32_t)map_get(&machine->thread_pids, *tid, 0);
    *pid = *pid == NO_OWNER ? 0 : *pid;
    *tid = *tid == NO_OWNER ? 0 : *tid;
    return NULL;
}

const char *etl_machine_process_name(const struct etl_machine *machine, uint32_t pid)
{
    uint64_t number = map_get(&machine->process_names, pid, 0);

    return number ? machine->names.items[number - 1] : NULL;
}

void etl_machine_append_path(const struct etl_machine *machine, struct buffer *out,
                             const char *path)
{
    vec_for_each (volume, &machine->volumes) {
        if (strncasecmp(path, volume->device, strlen(volume->device)) == 0) {
            buffer_puts(out, volume->drive);
            path += strlen(volume->device);
            break;
        }
    }
    buffer_puts(out, path);
}
