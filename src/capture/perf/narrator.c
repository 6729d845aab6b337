#include "capture/perf/narrator.h"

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

struct error *narrator_init(struct narrator *narrator)
{
    return os_events_add(narrator->catalog, narrator->types);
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

void narrator_deinit(struct narrator *narrator)
{
    vec_for_each (thread, &narrator->threads)
        thread_deinit(thread);
    vec_deinit(&narrator->threads);
    map_deinit(&narrator->places);
    map_deinit(&narrator->thread_counts);
    buffer_deinit(&narrator->payload);
}

static struct followed_thread *find_thread(const struct narrator *narrator, pid_t tid)
{
    uint64_t place = map_get(&narrator->places, (uint64_t)tid, 0);

    return place ? &narrator->threads.items[place - 1] : NULL;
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
static struct error *name_process(struct narrator *narrator, const struct followed_thread *thread,
                                  const char *name)
{
    struct process_identity *process = &narrator->catalog->processes.items[thread->process];

    if (thread->task.tid == thread->task.pid && *name &&
        (!process->name || strcmp(process->name, thread->task.name) == 0))
        TRY_ALLOC(process->name = arena_string(&narrator->catalog->arena, name));
    return NULL;
}

static struct error *follow(struct narrator *narrator, struct task task,
                            const struct task *relative, struct followed_thread **thread)
{
    uint64_t *count;

    if (!task.inner_tid || !task.inner_pid)
        guess_inner_ids(&task, relative);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): too deep for it to see the error */
    TRY(vec_entry(&narrator->threads, &narrator->places, (uint64_t)task.tid, thread));
    TRY_ALLOC(count = map_entry(&narrator->thread_counts, (uint64_t)task.pid));
    *count += (*thread)->task.tid == 0;
    (*thread)->task = task;
    TRY(catalog_intern_process(narrator->catalog, 0, (uint32_t)task.inner_pid,
                               &(*thread)->process));
    narrator->catalog->processes.items[(*thread)->process].live_pid = task.pid;
    if (narrator->threads.count == 1)
        narrator->main_process = (*thread)->process;
    return name_process(narrator, *thread, task.name);
}

/* Whether it was the last of its process. */
static bool let_go(struct narrator *narrator, struct followed_thread *thread)
{
    struct task task = thread->task;
    uint64_t *count = map_find(&narrator->thread_counts, (uint64_t)task.pid);

    thread_deinit(thread);
    *thread = narrator->threads.items[--narrator->threads.count];
    *map_find(&narrator->places, (uint64_t)thread->task.tid) =
        (uint64_t)(thread - narrator->threads.items) + 1;
    map_remove(&narrator->places, (uint64_t)task.tid);
    if (count && --*count > 0)
        return false;
    map_remove(&narrator->thread_counts, (uint64_t)task.pid);
    return true;
}

/* Its payload is still to be appended. */
static void begin(const struct narrator *narrator, enum os_event kind,
                  const struct followed_thread *thread, struct event *event)
{
    event->type =
        narrator->probes->os_events || kind == OS_CPU_SAMPLE ? narrator->types[kind] : NULL;
    event->process = thread->process;
    event->tid = (uint64_t)thread->task.inner_tid;
}

static struct error *tell_found(struct narrator *narrator, const struct fact *fact,
                                struct event *event)
{
    struct followed_thread *thread = find_thread(narrator, fact->task.tid);

    if (!thread) {
        TRY(follow(narrator, fact->task, NULL, &thread));
        thread->off_since = fact->task.is_asleep ? fact->time : 0;
        TRY(keep_stack(&thread->off_stack, fact->stack));
    }
    thread->may_be_doubled = fact->may_be_doubled;
    begin(narrator, OS_THREAD_NAME, thread, event);
    os_append_name(&narrator->payload, fact->task.name);
    return NULL;
}

static struct error *tell_fork(struct narrator *narrator, struct followed_thread parent,
                               struct task task, struct event *event)
{
    struct followed_thread *child;
    bool is_process = task.pid != parent.task.pid;

    memcpy(task.name, parent.task.name, sizeof(task.name));
    TRY(follow(narrator, task, &parent.task, &child));
    child->may_be_doubled |= parent.may_be_doubled;
    begin(narrator, is_process ? OS_PROCESS_CREATE : OS_THREAD_CREATE, child, event);
    if (is_process)
        os_append_process_create(&narrator->payload, (uint32_t)child->task.inner_pid, task.name,
                                 (uint32_t)parent.task.inner_pid);
    return NULL;
}

static struct error *tell_name(struct narrator *narrator, const struct fact *fact,
                               struct event *event)
{
    struct followed_thread *thread = find_thread(narrator, fact->task.tid);

    if (!thread)
        return NULL;
    TRY(name_process(narrator, thread, fact->task.name));
    memcpy(thread->task.name, fact->task.name, sizeof(thread->task.name));
    begin(narrator, fact->kind == FACT_EXEC ? OS_PROCESS_EXEC : OS_THREAD_NAME, thread, event);
    os_append_name(&narrator->payload, fact->task.name);
    return NULL;
}

/* After a loss, the start that we know of may belong to another wait, or another file. */
static void end_wait(struct narrator *narrator, struct followed_thread *thread, struct event *event)
{
    int64_t since = TAKE_AND_RESET(thread->off_since, 0);

    narrator->stack = take_stack(&thread->off_stack);
    if (since <= narrator->lost_at)
        return;
    begin(narrator, OS_SWITCH, thread, event);
    os_append_switch(&narrator->payload, elapsed(since, event->time), thread->was_preempted);
}

static struct error *start_open(struct followed_thread *thread, const struct fact *fact)
{
    thread->opening_since = fact->time;
    TRY(keep_stack(&thread->opening_stack, fact->stack));
    thread->access = fact->access;
    buffer_clear(&thread->path);
    buffer_puts(&thread->path, fact->path);
    return buffer_check(&thread->path);
}

static void end_open(struct narrator *narrator, struct followed_thread *thread, int64_t result,
                     struct event *event)
{
    int64_t since = TAKE_AND_RESET(thread->opening_since, 0);
    struct file_open open = {buffer_string(&thread->path), thread->access, result, "",
                             elapsed(since, event->time)};

    if (since <= narrator->lost_at)
        return;
    if (result < 0)
        open.error = errno_name(result <= -FIRST_RESTART_CODE ? EINTR : (int)-result);
    narrator->stack = take_stack(&thread->opening_stack);
    begin(narrator, OS_FILE_OPEN, thread, event);
    os_append_file_open(&narrator->payload, &open);
}

static struct error *tell_of_thread(struct narrator *narrator, struct followed_thread *thread,
                                    const struct fact *fact, struct event *event)
{
    switch (fact->kind) {
    case FACT_FORK:
        return tell_fork(narrator, *thread, fact->task, event);
    case FACT_EXEC:
    case FACT_RENAME:
        return tell_name(narrator, fact, event);
    case FACT_EXIT:
        begin(narrator, OS_THREAD_EXIT, thread, event);
        if (let_go(narrator, thread) && event->type)
            event->type = narrator->types[OS_PROCESS_EXIT];
        break;
    case FACT_CPU_SAMPLE:
        narrator->stack = fact->stack;
        begin(narrator, OS_CPU_SAMPLE, thread, event);
        os_append_cpu_sample(&narrator->payload, narrator->probes->interval,
                             !narrator->probes->sees_kernel);
        break;
    case FACT_MARK:
        begin(narrator, OS_CPU_SAMPLE, thread, event);
        event->type = narrator->probes->mark_type;
        /* Its stack has to outlast it, until the event that it belongs to arrives. */
        return catalog_intern_stack(narrator->catalog, fact->stack, &event->stack);
    case FACT_SWITCH_STACK:
        return keep_stack(&thread->off_stack, fact->stack);
    case FACT_SWITCH_OUT:
        thread->off_since = fact->time;
        thread->was_preempted = fact->was_preempted;
        break;
    case FACT_SWITCH_IN:
        end_wait(narrator, thread, event);
        break;
    case FACT_OPEN_ENTRY:
        return start_open(thread, fact);
    case FACT_OPEN_EXIT:
        end_open(narrator, thread, fact->result, event);
        break;
    default:
        break;
    }
    return NULL;
}

/* A thread that began while we attached may have inherited an event, and got one of its own too. */
static struct error *check_echo(struct followed_thread *thread, const struct fact *fact,
                                bool *is_echo)
{
    uint64_t *believed;

    TRY_ALLOC(believed = map_entry(&thread->sources, map_pair(fact->cpu, fact->probe)));
    *believed = *believed ?: fact->source;
    *is_echo = *believed != fact->source;
    return NULL;
}

static struct error *tell(struct narrator *narrator, const struct fact *fact, struct event *event)
{
    struct followed_thread *thread = find_thread(narrator, fact->tid);
    bool is_echo = false;

    if (fact->kind == FACT_FOUND)
        return tell_found(narrator, fact, event);
    if (fact->kind == FACT_LOSS || fact->kind == FACT_THROTTLING) {
        narrator->lost_at = fact->kind == FACT_LOSS ? fact->time : narrator->lost_at;
        event->type = &events_lost;
        event->process = thread ? thread->process : narrator->main_process;
        buffer_u64(&narrator->payload, fact->lost);
        return NULL;
    }
    if (!thread && (fact->kind == FACT_EXIT || fact->tid <= 0))
        return NULL;
    if (!thread) {
        const struct followed_thread *leader = find_thread(narrator, fact->pid);
        TRY(follow(narrator, task_read(fact->pid, fact->tid), leader ? &leader->task : NULL,
                   &thread));
    }
    if (UNLIKELY(thread->may_be_doubled))
        TRY(check_echo(thread, fact, &is_echo));
    return is_echo ? NULL : tell_of_thread(narrator, thread, fact, event);
}

static struct error *complete(struct narrator *narrator, struct event *event)
{
    event->payload = (const uint8_t *)narrator->payload.data;
    event->size = (uint32_t)narrator->payload.size;
    event->lent_stack = narrator->stack.depth > 0 ? &narrator->stack : NULL;
    event->pointer_size = sizeof(void *);
    buffer_clear(&narrator->payload);
    return buffer_check(&narrator->payload);
}

struct error *narrator_tell(struct narrator *narrator, const struct fact *fact, struct event *event)
{
    *event = (struct event){.time = fact->time, .cpu = fact->cpu};
    narrator->stack = (struct stack){0};
    TRY(tell(narrator, fact, event));
    return complete(narrator, event);
}

struct error *narrator_conclude(struct narrator *narrator, int64_t time, struct event *event)
{
    *event = (struct event){.time = time};
    while (!event->type && narrator->concluded < narrator->threads.count) {
        buffer_clear(&narrator->payload);
        end_wait(narrator, &narrator->threads.items[narrator->concluded++], event);
    }
    return complete(narrator, event);
}
