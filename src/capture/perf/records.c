#include "capture/perf/records.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/units.h"
#include "capture/perf/machine.h"

/* Throttling lasts until the scheduler's next tick. */
#define LONGEST_TICK (10 * MILLISECOND)

/* What perf_attributes() asks for. It leads a sample, and ends any other record. */
struct origin {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t id;
};

void perf_records_deinit(struct perf_records *records)
{
    sorter_deinit(&records->sorter);
    unwinder_deinit(&records->unwinder);
    vec_deinit(&records->addresses);
    vec_deinit(&records->given);
    buffer_deinit(&records->packed);
    map_deinit(&records->throttled_at);
}

static struct error *add(struct perf_records *records, const struct perf_record *record)
{
    struct buffer *packed = &records->packed;

    buffer_clear(packed);
    buffer_append(packed, record, sizeof(*record));
    buffer_append(packed, record->stack.addresses, record->stack.depth * sizeof(uint64_t));
    buffer_puts(packed, record->path ?: "");
    buffer_putc(packed, '\0');
    TRY(buffer_check(packed));
    struct event carrier = {
        .time = record->time, .size = (uint32_t)packed->size, .payload = (uint8_t *)packed->data};
    return sorter_add(&records->sorter, &carrier, false);
}

struct error *perf_records_next(struct perf_records *records, int64_t limit,
                                struct perf_record *record, bool *is_given)
{
    sorter_release_until(&records->sorter, limit);
    const struct event *carrier = sorter_take(&records->sorter);

    *is_given = carrier;
    if (!carrier)
        return NULL;
    struct cursor packed = event_payload(carrier);
    cursor_copy(&packed, record, sizeof(*record));
    records->given.count = 0;
    TRY(vec_append(&records->given,
                   (const void *)cursor_take(&packed, record->stack.depth * sizeof(uint64_t)),
                   record->stack.depth));
    record->stack.addresses = records->given.items;
    record->path = cursor_string(&packed);
    return NULL;
}

/* Keeps the kernel's frames, and gives the rest. Each part begins with a marker. */
static struct error *split_chain(struct perf_records *records, struct cursor chain,
                                 struct stack *user)
{
    records->addresses.count = 0;
    while (cursor_left(&chain) > 0) {
        uint64_t address = cursor_u64(&chain);
        if (address == (uint64_t)PERF_CONTEXT_USER)
            break;
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            TRY(vec_push(&records->addresses, address));
    }
    *user = (struct stack){(const void *)chain.at, cursor_left(&chain) / sizeof(uint64_t)};
    return NULL;
}

/* `rest` is what follows the call chain and the tracepoint's record. */
static struct user_stack read_user_stack(struct cursor rest, const struct perf_record *record)
{
    struct user_stack user = {
        .pid = record->pid, .time = record->time, .copy = cursor_over(NULL, 0)};

    if (cursor_u64(&rest) == PERF_SAMPLE_REGS_ABI_64) {
        cursor_copy(&rest, &user.registers, sizeof(user.registers));
        struct cursor room = cursor_slice(&rest, cursor_u64(&rest));
        user.copy = cursor_slice(&room, cursor_u64(&rest));
    }
    return user;
}

static struct error *read_stack(struct perf_records *records, struct cursor chain,
                                struct user_stack user, struct perf_record *record)
{
    address_list *addresses = &records->addresses;

    TRY(split_chain(records, chain, &user.chain));
    bool is_cut = addresses->count + user.chain.depth >= records->attachment->probes.deepest_chain;
    /* For a uprobe at a function's entry, recent kernels add the caller, as unwinding will. */
    if (records->attachment->probes.mark_type && user.chain.depth > 1 &&
        cursor_left(&user.copy) >= sizeof(uint64_t) &&
        load_u64(&user.chain.addresses[1]) == load_u64(user.copy.at))
        user.chain = (struct stack){user.chain.addresses + 1, user.chain.depth - 1};
    TRY(unwind(&records->unwinder, &user, addresses));
    if (is_cut && *vec_last(addresses) != STACK_CUT)
        TRY(vec_push(addresses, STACK_CUT));
    record->stack = (struct stack){addresses->items, addresses->count};
    return NULL;
}

struct error *perf_records_add_found(struct perf_records *records, struct perf_record found)
{
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    struct user_stack user = {.pid = found.task.pid, .time = found.time};
    bool is_wanted = this_machine.unwound_registers && records->attachment->probes.os_events;

    if (is_wanted && found.task.is_asleep && task_copy_stack(&found.task, &user.registers, &copy)) {
        user.copy = cursor_over(copy.data, copy.size);
        records->addresses.count = 0;
        TRY(unwind(&records->unwinder, &user, &records->addresses));
        found.stack = (struct stack){records->addresses.items, records->addresses.count};
    }
    return add(records, &found);
}

static enum file_access access_of(const struct perf_probe *probe, struct cursor raw)
{
    static const enum file_access accesses[O_ACCMODE + 1] = {
        [O_RDONLY] = ACCESS_READ, [O_WRONLY] = ACCESS_WRITE, [O_RDWR] = ACCESS_READ_WRITE};

    if (probe->flags.size == 0)
        return ACCESS_UNKNOWN;
    return accesses[tracepoint_integer(raw, probe->flags) & O_ACCMODE];
}

/* Few kernels copy a path, and those only its start. But .NET passes one that lies on the stack. */
static const char *path_of(const struct perf_probe *probe, struct cursor raw,
                           struct user_stack user)
{
    cursor_take(&user.copy,
                (uint64_t)tracepoint_integer(raw, probe->path_address) - user.registers.stack);
    const char *whole = cursor_string(&user.copy);

    return user.copy.overrun ? tracepoint_string(raw, probe->path) : whole;
}

static struct error *take_sample(struct perf_records *records, struct cursor body,
                                 struct perf_record *record)
{
    static const enum record_kind kinds[] = {
        [PROBE_CPU] = RECORD_CPU_SAMPLE,
        [PROBE_SWITCH] = RECORD_SWITCH_STACK,
        [PROBE_OPEN_ENTRY] = RECORD_OPEN_ENTRY,
        [PROBE_OPEN_EXIT] = RECORD_OPEN_EXIT,
        [PROBE_MARK] = RECORD_MARK,
    };
    const struct perf_probe *probe = &records->attachment->probes.items[record->probe];
    bool has_stack = probe->attributes.sample_type & PERF_SAMPLE_CALLCHAIN;
    bool has_raw = probe->attributes.sample_type & PERF_SAMPLE_RAW;
    struct cursor chain = cursor_slice(&body, has_stack ? cursor_u64(&body) * sizeof(uint64_t) : 0);
    struct cursor raw = cursor_slice(&body, has_raw ? cursor_u32(&body) : 0);
    struct user_stack user = read_user_stack(body, record);

    record->kind = kinds[probe->role];
    if (probe->role == PROBE_OPEN_ENTRY) {
        record->path = path_of(probe, raw, user);
        record->access = access_of(probe, raw);
    } else if (probe->role == PROBE_OPEN_EXIT) {
        record->result = tracepoint_integer(raw, probe->result);
    }
    if (has_stack)
        TRY(read_stack(records, chain, user, record));
    return add(records, record);
}

/* The new thread is looked up now, since it may be gone when the record's turn comes. */
static void read_fork(struct cursor body, struct perf_record *record)
{
    pid_t pid = cursor_i32(&body);

    cursor_i32(&body);
    record->kind = RECORD_FORK;
    record->task = task_read(pid, cursor_i32(&body));
}

static void read_name(struct cursor body, bool is_exec, struct perf_record *record)
{
    record->kind = is_exec ? RECORD_EXEC : RECORD_RENAME;
    record->task.pid = cursor_i32(&body);
    record->task.tid = cursor_i32(&body);
    snprintf(record->task.name, sizeof(record->task.name), "%s", cursor_string(&body));
}

/* The kernel does not count the samples that it withheld. */
static void estimate_throttling(const struct perf_records *records, struct perf_record *record)
{
    int64_t start = (int64_t)map_get(&records->throttled_at, record->cpu, (uint64_t)record->time);
    int64_t interval = records->attachment->probes.interval ?: LONGEST_TICK;

    record->kind = RECORD_THROTTLING;
    record->lost = (uint64_t)MAX(MIN(elapsed(start, record->time), LONGEST_TICK) / interval, 1);
}

static struct error *take_notice(struct perf_records *records, struct perf_event_header header,
                                 struct cursor body, struct perf_record *record)
{
    switch (header.type) {
    case PERF_RECORD_FORK:
        read_fork(body, record);
        break;
    case PERF_RECORD_COMM:
        read_name(body, header.misc & PERF_RECORD_MISC_COMM_EXEC, record);
        break;
    case PERF_RECORD_EXIT:
        record->kind = RECORD_EXIT;
        break;
    case PERF_RECORD_SWITCH:
        record->kind =
            header.misc & PERF_RECORD_MISC_SWITCH_OUT ? RECORD_SWITCH_OUT : RECORD_SWITCH_IN;
        record->was_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&body);
        record->kind = RECORD_LOSS;
        record->lost = cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        return map_put(&records->throttled_at, record->cpu, (uint64_t)record->time);
    case PERF_RECORD_UNTHROTTLE:
        estimate_throttling(records, record);
        break;
    default:
        return NULL;
    }
    return add(records, record);
}

struct error *perf_records_take(void *context, int cpu, struct cursor bytes)
{
    struct perf_records *records = context;
    struct perf_event_header header;
    struct origin origin;

    cursor_copy(&bytes, &header, sizeof(header));
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    struct cursor body = cursor_slice(&bytes, is_sample ? 0 : cursor_left(&bytes) - sizeof(origin));
    cursor_copy(&bytes, &origin, sizeof(origin));
    TRY(cursor_check(&bytes, "a perf record"));

    struct perf_record record = {
        .time = (int64_t)origin.time + records->clock_offset,
        .pid = (pid_t)origin.pid,
        .tid = (pid_t)origin.tid,
        .cpu = (uint32_t)cpu,
        .probe = (uint32_t)map_get(&records->attachment->probe_numbers, origin.id, 0),
        .source = origin.id,
    };
    return is_sample ? take_sample(records, bytes, &record)
                     : take_notice(records, header, body, &record);
}
