#include "capture/perf/translator.h"

#include <stdio.h>

#include "base/file.h"
#include "base/units.h"

/* From here on the kernel's own codes say that a signal has interrupted the call. */
enum {
    FIRST_RESTART_CODE = 512
};

struct followed_thread {
    struct task task;
    uint32_t process; /* in the catalog */
    bool may_be_doubled;
    struct map sources; /* then by CPU and probe, the event that is believed */

    int64_t off_since; /* 0 while it runs */
    address_list off_stack;
    bool was_preempted;

    int64_t opening_since; /* 0 unless it is opening a file */
    address_list opening_stack;
    enum file_access access;
    struct buffer path;
};

struct error *perf_translator_init(struct perf_translator *translator)
{
    return os_events_add(translator->catalog, translator->types);
}

static void thread_deinit(struct followed_thread *thread)
{
    map_deinit(&thread->sources);
    vec_deinit(&thread->off_stack);
    vec_deinit(&thread->opening_stack);
    buffer_deinit(&thread->path);
}

static struct error *keep_stack(address_list *kept, struct stack stack)
{
    kept->count = 0;
    return vec_append(kept, stack.addresses, stack.depth);
}

/* It is valid until another is kept there. */
static struct stack take_stack(address_list *kept)
{
    return (struct stack){kept->items, TAKE_AND_RESET(kept->count, 0)};
}

void perf_translator_deinit(struct perf_translator *translator)
{
    vec_for_each (thread, &translator->threads)
        thread_deinit(thread);
    vec_deinit(&translator->threads);
    map_deinit(&translator->places);
    map_deinit(&translator->thread_counts);
    buffer_deinit(&translator->payload);
}

static struct followed_thread *find_thread(const struct perf_translator *translator, pid_t tid)
{
    uint64_t place = map_get(&translator->places, (uint64_t)tid, 0);

    return place ? &translator->threads.items[place - 1] : NULL;
}

/* For a thread that was gone when we looked. A relative shows which namespace it was in. */
static void guess_inner_ids(struct task *task, const struct task *relative)
{
    bool is_nested = relative && relative->inner_pid != relative->pid;
    pid_t base = is_nested ? FOREIGN_ID_BASE : 0;

    task->inner_pid =
        relative && relative->pid == task->pid ? relative->inner_pid : task->pid + base;
    task->inner_tid = task->tid == task->pid ? task->inner_pid : task->tid + base;
}

/* A name that is not the kernel's has come from the runtime, and is better than "dotnet". */
static struct error *name_process(struct perf_translator *translator,
                                  const struct followed_thread *thread, const char *name)
{
    struct process_identity *process = &translator->catalog->processes.items[thread->process];

    if (thread->task.tid == thread->task.pid && *name &&
        (!process->name || strcmp(process->name, thread->task.name) == 0))
        TRY_ALLOC(process->name = arena_string(&translator->catalog->arena, name));
    return NULL;
}

static struct error *follow(struct perf_translator *translator, struct task task,
                            const struct task *relative, struct followed_thread **thread)
{
    uint64_t *count;

    if (!task.inner_tid || !task.inner_pid)
        guess_inner_ids(&task, relative);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): too deep for it to see the error */
    TRY(vec_entry(&translator->threads, &translator->places, (uint64_t)task.tid, thread));
    TRY_ALLOC(count = map_entry(&translator->thread_counts, (uint64_t)task.pid));
    *count += (*thread)->task.tid == 0;
    (*thread)->task = task;
    TRY(catalog_intern_process(translator->catalog, 0, (uint32_t)task.inner_pid,
                               &(*thread)->process));
    translator->catalog->processes.items[(*thread)->process].live_pid = task.pid;
    if (translator->threads.count == 1)
        translator->main_process = (*thread)->process;
    return name_process(translator, *thread, task.name);
}

/* Whether it was the last of its process. */
static bool let_go(struct perf_translator *translator, struct followed_thread *thread)
{
    struct task task = thread->task;
    uint64_t *count = map_find(&translator->thread_counts, (uint64_t)task.pid);

    thread_deinit(thread);
    *thread = translator->threads.items[--translator->threads.count];
    *map_find(&translator->places, (uint64_t)thread->task.tid) =
        (uint64_t)(thread - translator->threads.items) + 1;
    map_remove(&translator->places, (uint64_t)task.tid);
    if (count && --*count > 0)
        return false;
    map_remove(&translator->thread_counts, (uint64_t)task.pid);
    return true;
}

/* Its payload is still to be appended. */
static void begin(const struct perf_translator *translator, enum os_event kind,
                  const struct followed_thread *thread, struct event *event)
{
    const struct probes *probes = translator->probes;
    bool is_wanted = probes->os_events || kind == OS_CPU_SAMPLE ||
                     (kind == OS_THREAD_NAME && probes->interval > 0);

    event->type = is_wanted ? translator->types[kind] : NULL;
    event->process = thread->process;
    event->tid = (uint64_t)thread->task.inner_tid;
}

static struct error *tell_found(struct perf_translator *translator,
                                const struct perf_record *record, struct event *event)
{
    struct followed_thread *thread = find_thread(translator, record->task.tid);

    if (!thread) {
        TRY(follow(translator, record->task, NULL, &thread));
        thread->off_since = record->task.is_asleep ? record->time : 0;
        TRY(keep_stack(&thread->off_stack, record->stack));
    }
    thread->may_be_doubled = record->may_be_doubled;
    begin(translator, OS_THREAD_NAME, thread, event);
    os_append_name(&translator->payload, record->task.name);
    return NULL;
}

static struct error *tell_fork(struct perf_translator *translator, struct followed_thread parent,
                               struct task task, struct event *event)
{
    struct followed_thread *child;
    bool is_process = task.pid != parent.task.pid;

    memcpy(task.name, parent.task.name, sizeof(task.name));
    TRY(follow(translator, task, &parent.task, &child));
    child->may_be_doubled |= parent.may_be_doubled;
    begin(translator, is_process ? OS_PROCESS_CREATE : OS_THREAD_CREATE, child, event);
    if (is_process)
        os_append_process_create(&translator->payload, (uint32_t)child->task.inner_pid, task.name,
                                 (uint32_t)parent.task.inner_pid);
    return NULL;
}

static struct error *tell_name(struct perf_translator *translator, const struct perf_record *record,
                               struct event *event)
{
    struct followed_thread *thread = find_thread(translator, record->task.tid);

    if (!thread)
        return NULL;
    TRY(name_process(translator, thread, record->task.name));
    memcpy(thread->task.name, record->task.name, sizeof(thread->task.name));
    begin(translator, record->kind == RECORD_EXEC ? OS_PROCESS_EXEC : OS_THREAD_NAME, thread,
          event);
    os_append_name(&translator->payload, record->task.name);
    return NULL;
}

/* After a loss, the start that we know of may belong to another wait, or another file. */
static void end_wait(struct perf_translator *translator, struct followed_thread *thread,
                     struct event *event)
{
    int64_t since = TAKE_AND_RESET(thread->off_since, 0);

    translator->stack = take_stack(&thread->off_stack);
    if (since <= translator->lost_at)
        return;
    begin(translator, OS_SWITCH, thread, event);
    os_append_switch(&translator->payload, elapsed(since, event->time), thread->was_preempted);
}

static struct error *start_open(struct followed_thread *thread, const struct perf_record *record)
{
    thread->opening_since = record->time;
    TRY(keep_stack(&thread->opening_stack, record->stack));
    thread->access = record->access;
    buffer_clear(&thread->path);
    buffer_puts(&thread->path, record->path);
    return buffer_check(&thread->path);
}

static void end_open(struct perf_translator *translator, struct followed_thread *thread,
                     int64_t result, struct event *event)
{
    int64_t since = TAKE_AND_RESET(thread->opening_since, 0);
    struct file_open open = {buffer_string(&thread->path), thread->access, result, "",
                             elapsed(since, event->time)};

    if (since <= translator->lost_at)
        return;
    if (result < 0)
        open.error = errno_name(result <= -FIRST_RESTART_CODE ? EINTR : (int)-result);
    translator->stack = take_stack(&thread->opening_stack);
    begin(translator, OS_FILE_OPEN, thread, event);
    os_append_file_open(&translator->payload, &open);
}

static struct error *tell_of_thread(struct perf_translator *translator,
                                    struct followed_thread *thread,
                                    const struct perf_record *record, struct event *event)
{
    switch (record->kind) {
    case RECORD_FORK:
        return tell_fork(translator, *thread, record->task, event);
    case RECORD_EXEC:
    case RECORD_RENAME:
        return tell_name(translator, record, event);
    case RECORD_EXIT:
        begin(translator, OS_THREAD_EXIT, thread, event);
        if (let_go(translator, thread) && event->type)
            event->type = translator->types[OS_PROCESS_EXIT];
        break;
    case RECORD_CPU_SAMPLE:
        translator->stack = record->stack;
        begin(translator, OS_CPU_SAMPLE, thread, event);
        os_append_cpu_sample(&translator->payload, translator->probes->interval,
                             !translator->probes->sees_kernel);
        break;
    case RECORD_MARK:
        begin(translator, OS_CPU_SAMPLE, thread, event);
        event->type = translator->probes->mark_type;
        /* Its stack has to outlast it, until the event that it belongs to arrives. */
        return catalog_intern_stack(translator->catalog, record->stack, &event->stack);
    case RECORD_SWITCH_STACK:
        return keep_stack(&thread->off_stack, record->stack);
    case RECORD_SWITCH_OUT:
        thread->off_since = record->time;
        thread->was_preempted = record->was_preempted;
        break;
    case RECORD_SWITCH_IN:
        end_wait(translator, thread, event);
        break;
    case RECORD_OPEN_ENTRY:
        return start_open(thread, record);
    case RECORD_OPEN_EXIT:
        end_open(translator, thread, record->result, event);
        break;
    default:
        break;
    }
    return NULL;
}

/* A thread that began while we attached may have inherited an event, and got one of its own too. */
static struct error *check_echo(struct followed_thread *thread, const struct perf_record *record,
                                bool *is_echo)
{
    uint64_t *believed;

    TRY_ALLOC(believed = map_entry(&thread->sources, map_pair(record->cpu, record->probe)));
    *believed = *believed ?: record->source;
    *is_echo = *believed != record->source;
    return NULL;
}

static struct error *tell(struct perf_translator *translator, const struct perf_record *record,
                          struct event *event)
{
    struct followed_thread *thread = find_thread(translator, record->tid);
    bool is_echo = false;

    if (record->kind == RECORD_FOUND)
        return tell_found(translator, record, event);
    if (record->kind == RECORD_LOSS || record->kind == RECORD_THROTTLING) {
        translator->lost_at = record->kind == RECORD_LOSS ? record->time : translator->lost_at;
        event->type = &events_lost;
        event->process = thread ? thread->process : translator->main_process;
        buffer_u64(&translator->payload, record->lost);
        return NULL;
    }
    if (!thread && (record->kind == RECORD_EXIT || record->tid <= 0))
        return NULL;
    if (!thread) {
        const struct followed_thread *leader = find_thread(translator, record->pid);
        TRY(follow(translator, task_read(record->pid, record->tid), leader ? &leader->task : NULL,
                   &thread));
    }
    if (UNLIKELY(thread->may_be_doubled))
        TRY(check_echo(thread, record, &is_echo));
    return is_echo ? NULL : tell_of_thread(translator, thread, record, event);
}

static struct error *complete(struct perf_translator *translator, struct event *event)
{
    event->payload = (const uint8_t *)translator->payload.data;
    event->size = (uint32_t)translator->payload.size;
    event->lent_stack = translator->stack.depth > 0 ? &translator->stack : NULL;
    event->pointer_size = sizeof(void *);
    buffer_clear(&translator->payload);
    return buffer_check(&translator->payload);
}

struct error *perf_translate(struct perf_translator *translator, const struct perf_record *record,
                             struct event *event)
{
    *event = (struct event){.time = record->time, .cpu = record->cpu};
    translator->stack = (struct stack){0};
    TRY(tell(translator, record, event));
    return complete(translator, event);
}

struct error *perf_translator_conclude(struct perf_translator *translator, int64_t time,
                                       struct event *event)
{
    *event = (struct event){.time = time};
    while (!event->type && translator->concluded < translator->threads.count) {
        buffer_clear(&translator->payload);
        end_wait(translator, &translator->threads.items[translator->concluded++], event);
    }
    return complete(translator, event);
}
