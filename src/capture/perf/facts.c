#include "capture/perf/facts.h"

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

void facts_deinit(struct facts *facts)
{
    sorter_deinit(&facts->sorter);
    unwinder_deinit(&facts->unwinder);
    vec_deinit(&facts->addresses);
    vec_deinit(&facts->given);
    buffer_deinit(&facts->packed);
    map_deinit(&facts->throttled_at);
}

static struct error *add(struct facts *facts, const struct fact *fact)
{
    struct buffer *packed = &facts->packed;

    buffer_clear(packed);
    buffer_append(packed, fact, sizeof(*fact));
    buffer_append(packed, fact->stack.addresses, fact->stack.depth * sizeof(uint64_t));
    buffer_puts(packed, fact->path ?: "");
    buffer_putc(packed, '\0');
    TRY(buffer_check(packed));
    struct event carrier = {
        .time = fact->time, .size = (uint32_t)packed->size, .payload = (uint8_t *)packed->data};
    return sorter_add(&facts->sorter, &carrier, false);
}

struct error *facts_next(struct facts *facts, int64_t limit, struct fact *fact, bool *is_given)
{
    sorter_release_until(&facts->sorter, limit);
    const struct event *carrier = sorter_take(&facts->sorter);

    *is_given = carrier;
    if (!carrier)
        return NULL;
    struct cursor packed = event_payload(carrier);
    cursor_copy(&packed, fact, sizeof(*fact));
    facts->given.count = 0;
    TRY(vec_append(&facts->given,
                   (const void *)cursor_take(&packed, fact->stack.depth * sizeof(uint64_t)),
                   fact->stack.depth));
    fact->stack.addresses = facts->given.items;
    fact->path = cursor_string(&packed);
    return NULL;
}

/* Keeps the kernel's frames, and gives the rest. Each part begins with a marker. */
static struct error *split_chain(struct facts *facts, struct cursor chain, struct stack *user)
{
    facts->addresses.count = 0;
    while (cursor_left(&chain) > 0) {
        uint64_t address = cursor_u64(&chain);
        if (address == (uint64_t)PERF_CONTEXT_USER)
            break;
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            TRY(vec_push(&facts->addresses, address));
    }
    *user = (struct stack){(const void *)chain.at, cursor_left(&chain) / sizeof(uint64_t)};
    return NULL;
}

/* `rest` is what follows the call chain and the tracepoint's record. */
static struct user_stack read_user_stack(struct cursor rest, const struct fact *fact)
{
    struct user_stack user = {.pid = fact->pid, .time = fact->time, .copy = cursor_over(NULL, 0)};

    if (cursor_u64(&rest) == PERF_SAMPLE_REGS_ABI_64) {
        cursor_copy(&rest, &user.registers, sizeof(user.registers));
        struct cursor room = cursor_slice(&rest, cursor_u64(&rest));
        user.copy = cursor_slice(&room, cursor_u64(&rest));
    }
    return user;
}

static struct error *read_stack(struct facts *facts, struct cursor chain, struct user_stack user,
                                struct fact *fact)
{
    address_list *addresses = &facts->addresses;

    TRY(split_chain(facts, chain, &user.chain));
    bool is_cut = addresses->count + user.chain.depth >= facts->attachment->probes.deepest_chain;
    /* For a uprobe at a function's entry, recent kernels add the caller, as unwinding will. */
    if (facts->attachment->probes.mark_type && user.chain.depth > 1 &&
        cursor_left(&user.copy) >= sizeof(uint64_t) &&
        load_u64(&user.chain.addresses[1]) == load_u64(user.copy.at))
        user.chain = (struct stack){user.chain.addresses + 1, user.chain.depth - 1};
    TRY(unwind(&facts->unwinder, &user, addresses));
    if (is_cut && *vec_last(addresses) != STACK_CUT)
        TRY(vec_push(addresses, STACK_CUT));
    fact->stack = (struct stack){addresses->items, addresses->count};
    return NULL;
}

struct error *facts_add_found(struct facts *facts, struct fact found)
{
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    struct user_stack user = {.pid = found.task.pid, .time = found.time};
    bool is_wanted = this_machine.unwound_registers && facts->attachment->probes.os_events;

    if (is_wanted && found.task.is_asleep && task_copy_stack(&found.task, &user.registers, &copy)) {
        user.copy = cursor_over(copy.data, copy.size);
        facts->addresses.count = 0;
        TRY(unwind(&facts->unwinder, &user, &facts->addresses));
        found.stack = (struct stack){facts->addresses.items, facts->addresses.count};
    }
    return add(facts, &found);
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

static struct error *take_sample(struct facts *facts, struct cursor body, struct fact *fact)
{
    static const enum fact_kind kinds[] = {
        [PROBE_CPU] = FACT_CPU_SAMPLE,
        [PROBE_SWITCH] = FACT_SWITCH_STACK,
        [PROBE_OPEN_ENTRY] = FACT_OPEN_ENTRY,
        [PROBE_OPEN_EXIT] = FACT_OPEN_EXIT,
        [PROBE_MARK] = FACT_MARK,
    };
    const struct perf_probe *probe = &facts->attachment->probes.items[fact->probe];
    bool has_stack = probe->attributes.sample_type & PERF_SAMPLE_CALLCHAIN;
    bool has_raw = probe->attributes.sample_type & PERF_SAMPLE_RAW;
    struct cursor chain = cursor_slice(&body, has_stack ? cursor_u64(&body) * sizeof(uint64_t) : 0);
    struct cursor raw = cursor_slice(&body, has_raw ? cursor_u32(&body) : 0);
    struct user_stack user = read_user_stack(body, fact);

    fact->kind = kinds[probe->role];
    if (probe->role == PROBE_OPEN_ENTRY) {
        fact->path = path_of(probe, raw, user);
        fact->access = access_of(probe, raw);
    } else if (probe->role == PROBE_OPEN_EXIT) {
        fact->result = tracepoint_integer(raw, probe->result);
    }
    if (has_stack)
        TRY(read_stack(facts, chain, user, fact));
    return add(facts, fact);
}

/* The new thread is looked up now, since it may be gone when the fact's turn comes. */
static void read_fork(struct cursor body, struct fact *fact)
{
    pid_t pid = cursor_i32(&body);

    cursor_i32(&body);
    fact->kind = FACT_FORK;
    fact->task = task_read(pid, cursor_i32(&body));
}

static void read_name(struct cursor body, bool is_exec, struct fact *fact)
{
    fact->kind = is_exec ? FACT_EXEC : FACT_RENAME;
    fact->task.pid = cursor_i32(&body);
    fact->task.tid = cursor_i32(&body);
    snprintf(fact->task.name, sizeof(fact->task.name), "%s", cursor_string(&body));
}

/* The kernel does not count the samples that it withheld. */
static void estimate_throttling(const struct facts *facts, struct fact *fact)
{
    int64_t start = (int64_t)map_get(&facts->throttled_at, fact->cpu, (uint64_t)fact->time);
    int64_t interval = facts->attachment->probes.interval ?: LONGEST_TICK;

    fact->kind = FACT_THROTTLING;
    fact->lost = (uint64_t)MAX(MIN(elapsed(start, fact->time), LONGEST_TICK) / interval, 1);
}

static struct error *take_notice(struct facts *facts, struct perf_event_header header,
                                 struct cursor body, struct fact *fact)
{
    switch (header.type) {
    case PERF_RECORD_FORK:
        read_fork(body, fact);
        break;
    case PERF_RECORD_COMM:
        read_name(body, header.misc & PERF_RECORD_MISC_COMM_EXEC, fact);
        break;
    case PERF_RECORD_EXIT:
        fact->kind = FACT_EXIT;
        break;
    case PERF_RECORD_SWITCH:
        fact->kind = header.misc & PERF_RECORD_MISC_SWITCH_OUT ? FACT_SWITCH_OUT : FACT_SWITCH_IN;
        fact->was_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&body);
        fact->kind = FACT_LOSS;
        fact->lost = cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        return map_put(&facts->throttled_at, fact->cpu, (uint64_t)fact->time);
    case PERF_RECORD_UNTHROTTLE:
        estimate_throttling(facts, fact);
        break;
    default:
        return NULL;
    }
    return add(facts, fact);
}

struct error *facts_take_record(void *context, int cpu, struct cursor record)
{
    struct facts *facts = context;
    struct perf_event_header header;
    struct origin origin;

    cursor_copy(&record, &header, sizeof(header));
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    struct cursor body =
        cursor_slice(&record, is_sample ? 0 : cursor_left(&record) - sizeof(origin));
    cursor_copy(&record, &origin, sizeof(origin));
    TRY(cursor_check(&record, "a perf record"));

    struct fact fact = {
        .time = (int64_t)origin.time + facts->clock_offset,
        .pid = (pid_t)origin.pid,
        .tid = (pid_t)origin.tid,
        .cpu = (uint32_t)cpu,
        .probe = (uint32_t)map_get(&facts->attachment->probe_numbers, origin.id, 0),
        .source = origin.id,
    };
    return is_sample ? take_sample(facts, record, &fact) : take_notice(facts, header, body, &fact);
}
