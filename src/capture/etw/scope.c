#include "capture/etw/scope.h"

#include "base/match.h"

enum {
    PROCESS_START_ID = KERNEL_ID(3, 1),
    PROCESS_STOP_ID = KERNEL_ID(3, 2),
    STACK_PID_OFFSET = 8,
    KERNEL_PID = 0,
};

void etw_scope_deinit(struct etw_scope *scope)
{
    map_deinit(&scope->pids);
    map_deinit(&scope->opens);
}

static uint32_t number_at(const struct etl_record *record, size_t offset)
{
    struct cursor fields = record->payload;

    cursor_take(&fields, offset);
    return cursor_u32(&fields);
}

/* Both the start and the end of a request begin with its address. */
static uint64_t request_of(const struct etl_record *record)
{
    struct cursor fields = record->payload;

    return cursor_pointer(&fields, record->descriptor.pointer_size);
}

/* A request ends in whichever process happens to run. */
static bool claim_end(struct etw_scope *scope, struct etl_record *record)
{
    const uint64_t *owner = map_find(&scope->opens, request_of(record));

    if (!owner)
        return false;
    record->pid = (uint32_t)(*owner >> 32);
    record->tid = (uint32_t)*owner;
    map_remove(&scope->opens, request_of(record));
    return true;
}

static struct error *test_process(struct etw_scope *scope, const struct etl_record *record,
                                  const struct record_type *type, bool *is_within)
{
    uint32_t pid = number_at(record, (size_t)type->pid_offset);
    uint32_t parent = number_at(record, (size_t)type->pid_offset + sizeof(pid));

    if (record->descriptor.id == PROCESS_START_ID && scope->has_children &&
        map_find(&scope->pids, parent))
        TRY(map_put(&scope->pids, pid, true));
    *is_within = map_find(&scope->pids, pid);
    if (record->descriptor.id == PROCESS_STOP_ID)
        map_remove(&scope->pids, pid); /* a stranger may get it next */
    return NULL;
}

static struct error *test_owner(struct etw_scope *scope, struct etl_machine *machine,
                                const struct etl_record *record, const struct record_type *type,
                                bool *is_within)
{
    uint32_t pid, tid;

    TRY(etl_machine_owner(machine, record, type, &pid, &tid));
    if (type->pid_offset != NO_FIELD)
        pid = number_at(record, (size_t)type->pid_offset);
    *is_within = type->event->layout.count > 0 &&
                 (map_find(&scope->pids, pid) ||
                  (pid == KERNEL_PID && starts_with(type->event->name, "Image")));
    if (*is_within && record->descriptor.id == FILE_CREATE_ID)
        return map_put(&scope->opens, request_of(record), map_pair(pid, tid));
    return NULL;
}

struct error *etw_scope_test(struct etw_scope *scope, struct etl_machine *machine,
                             struct etl_record *record, const struct record_type *type,
                             bool *is_within)
{
    if (record->descriptor.kind != RECORD_KERNEL)
        *is_within = map_find(&scope->pids, record->pid);
    else if (type->role == ROLE_STACK)
        *is_within = map_find(&scope->pids, number_at(record, STACK_PID_OFFSET));
    else if (type->role == ROLE_SAMPLE_INTERVAL)
        *is_within = true;
    else if (type->role == ROLE_OPERATION_END)
        *is_within = claim_end(scope, record);
    else if (type->role == ROLE_PROCESS)
        return test_process(scope, record, type, is_within);
    else
        return test_owner(scope, machine, record, type, is_within);
    return NULL;
}
