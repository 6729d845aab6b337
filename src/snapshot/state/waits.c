/*
 * What each thread waits for, and who owns that. A thread's innermost frames say what kind of wait
 * it is, and one of the objects that those frames refer to is what it waits for.
 */
#include "base/match.h"
#include "snapshot/state/reader.h"

#define THREADING "System.Threading."
#define TASK THREADING "Tasks.Task"

enum {
    SYNC_BLOCK_WORDS = 4 /* the handle of its Lock is one of so many at its start */
};

struct wait {
    struct state_reader *reader;
    struct thread_state *thread;
    const struct thread_locals *locals;
    struct object object;
};

struct wait_rule {
    const char *frame; /* a glob */
    enum thread_activity activity;
    const char *kind;
    const char *type; /* of the object: "" for any, or NULL if there is none to look for */
    struct error *(*find_owner)(struct wait *wait);
};

static const char *frame_name(const struct state_reader *reader, struct frame_stack stack,
                              size_t depth)
{
    return depth < stack.depth
               ? frame_get(&reader->state->frames, stack.frames[depth])->runtime_name
               : "";
}

enum thread_id_kind {
    MANAGED_ID,
    SYSTEM_ID
};

static void set_owner(struct wait *wait, enum thread_id_kind kind, uint64_t id)
{
    const struct process_state *state = wait->reader->state;

    vec_for_each (thread, &state->threads) {
        if (id == (kind == MANAGED_ID ? thread->managed_id : thread->tid))
            wait->thread->owner = (uint32_t)(thread - state->threads.items);
    }
}

/* A lock that the thread owns itself is one that it has just taken, or is upgrading. */
static void set_holder(struct wait *wait, enum thread_id_kind kind, uint64_t id)
{
    struct thread_state *thread = wait->thread;

    set_owner(wait, kind, id);
    thread->has_owner_ended = thread->owner == NO_THREAD;
    if (thread->owner == (uint32_t)(thread - wait->reader->state->threads.items))
        thread->owner = NO_THREAD;
}

static struct error *on_monitor(void *context, const struct dac_record *record, const char *text)
{
    (void)text;
    if (record->kind == DAC_MONITOR)
        set_holder(context, MANAGED_ID, record->monitor_owner);
    return NULL;
}

static struct error *find_monitor_owner(struct wait *wait)
{
    return snapshot_ask(wait->reader->objects.snapshot,
                        (struct dac_question){ASK_MONITOR, wait->object.address}, on_monitor, wait);
}

/* The system's id is unsigned. Since .NET 11 it is the managed one, which is signed. */
static bool has_managed_owner(struct object lock)
{
    return object_field(lock, "_owningThreadId").element_type == ELEMENT_I4;
}

static struct error *find_lock_owner(struct wait *wait)
{
    uint64_t id = follow_number(wait->reader, wait->object, "_owningThreadId");

    if (id)
        set_holder(wait, has_managed_owner(wait->object) ? MANAGED_ID : SYSTEM_ID, id);
    return NULL;
}

/* Readers are only counted. */
static struct error *find_writer(struct wait *wait)
{
    int64_t id = (int64_t)follow_number(wait->reader, wait->object, "_writeLockOwnerId");

    if (id > 0)
        set_holder(wait, MANAGED_ID, (uint64_t)id);
    return NULL;
}

static struct error *find_writer_or_upgrader(struct wait *wait)
{
    int64_t id = (int64_t)follow_number(wait->reader, wait->object, "_upgradeLockOwnerId");

    if (id > 0)
        set_holder(wait, MANAGED_ID, (uint64_t)id);
    return find_writer(wait);
}

static struct error *find_joined(struct wait *wait)
{
    wait->thread->is_joining = true;
    set_owner(wait, MANAGED_ID, follow_number(wait->reader, wait->object, "_managedThreadId"));
    return NULL;
}

static struct error *find_task_runner(struct wait *wait)
{
    const struct state_reader *reader = wait->reader;

    vec_for_each (local, &reader->locals) {
        if (local->object == wait->object.address &&
            strcmp(
                frame_name(reader, reader->state->threads.items[local->thread].stack, local->depth),
                TASK ".ExecuteWithThreadLocal") == 0)
            wait->thread->owner = local->thread;
    }
    return NULL;
}

/* The first that fits counts: each kind of wait is built from those further down. */
static const struct wait_rule rules[] = {
    {THREADING "Lock.*Enter*", THREAD_BLOCKED, "Lock", THREADING "Lock", find_lock_owner},
    {THREADING "Monitor.*Enter*", THREAD_BLOCKED, "Monitor", "", find_monitor_owner},
    {THREADING "ReaderWriterLockSlim.*EnterRead*", THREAD_BLOCKED, "ReaderWriterLockSlim",
     THREADING "ReaderWriterLockSlim", find_writer},
    {THREADING "ReaderWriterLockSlim.*Enter*", THREAD_BLOCKED, "ReaderWriterLockSlim",
     THREADING "ReaderWriterLockSlim", find_writer_or_upgrader},
    {THREADING "ReaderWriterLock.Acquire*", THREAD_BLOCKED, "ReaderWriterLock"},
    {THREADING "SpinLock.*Enter*", THREAD_BLOCKED, "SpinLock"},
    {THREADING "LowLevelLifoSemaphore.Wait*", THREAD_IDLE},
    {TASK ".WaitA??*Core", THREAD_WAITING, "Task"},
    {TASK ".SpinThenBlockingWait", THREAD_WAITING, "Task", TASK, find_task_runner},
    {TASK ".InternalWait*", THREAD_WAITING, "Task", TASK, find_task_runner},
    {THREADING "Thread.Join*", THREAD_WAITING, "Thread.Join", THREADING "Thread", find_joined},
    {THREADING "SemaphoreSlim.Wait*", THREAD_WAITING, "SemaphoreSlim", THREADING "SemaphoreSlim"},
    {THREADING "Barrier.*Wait*", THREAD_WAITING, "Barrier", THREADING "Barrier"},
    {THREADING "CountdownEvent.Wait*", THREAD_WAITING, "CountdownEvent",
     THREADING "CountdownEvent"},
    {THREADING "ManualResetEventSlim.Wait*", THREAD_WAITING, "ManualResetEventSlim",
     THREADING "ManualResetEventSlim"},
    {THREADING "Monitor.*Wait*", THREAD_WAITING, "Monitor.Wait"},
    {THREADING "WaitHandle.*Wait*", THREAD_WAITING, "WaitHandle", THREADING "WaitHandle"},
    {THREADING "Thread.Sleep*", THREAD_SLEEPING},
};

/* Further out, a wait may have run a task inline, and be over but for that. */
static size_t count_waiting_frames(const struct state_reader *reader, struct frame_stack stack)
{
    static const char *const waiting[] = {THREADING "*", "Interop.*", NULL};
    size_t depth = 0;

    while (glob_match_any(waiting, frame_name(reader, stack, depth)) &&
           !starts_with(frame_name(reader, stack, depth), TASK ".Execute"))
        depth++;
    return depth;
}

/* The depth of the outermost frame that fits, plus one; or 0. */
static size_t fit_rule(const struct wait *wait, const struct wait_rule *rule, size_t depth)
{
    while (depth > 0 &&
           !glob_match(rule->frame, frame_name(wait->reader, wait->thread->stack, depth - 1)))
        depth--;
    return depth;
}

/* A thread may know several objects of the type. One that has an owner is the likeliest. */
static struct error *find_object(struct wait *wait, const struct wait_rule *rule, size_t depth)
{
    struct state_reader *reader = wait->reader;
    struct thread_state *thread = wait->thread;

    for (size_t i = wait->locals->first; i < wait->locals->end && thread->owner == NO_THREAD; i++) {
        const struct local *local = &reader->locals.items[i];
        wait->object = object_at(&reader->objects, local->depth < depth ? local->object : 0);
        if (*rule->type ? !object_is(wait->object, rule->type) : !wait->object.type)
            continue;
        if (rule->find_owner)
            TRY(rule->find_owner(wait));
        if (thread->target.object && thread->owner == NO_THREAD)
            continue;
        thread->target.object = wait->object.address;
        if (!*rule->type)
            TRY(intern_text(&reader->state->texts, wait->object.type->name, &thread->target.type));
    }
    return NULL;
}

typedef VEC(struct dac_record) record_list;

static struct error *on_sync_block(void *context, const struct dac_record *record, const char *text)
{
    (void)text;
    return record->kind == DAC_SYNC_BLOCK ? vec_push((record_list *)context, *record) : NULL;
}

static struct error *read_monitors(struct state_reader *reader)
{
    CLEANUP(vec_deinit) record_list blocks = {0};

    if (TAKE_AND_RESET(reader->has_read_monitors, true))
        return NULL;
    TRY(snapshot_ask(reader->objects.snapshot, (struct dac_question){ASK_SYNC_BLOCKS},
                     on_sync_block, &blocks));
    vec_for_each (block, &blocks) {
        for (size_t i = 0; i < SYNC_BLOCK_WORDS; i++) {
            struct place word = {block->sync_block.address + i * sizeof(uint64_t), ELEMENT_POINTER};
            struct place handle = {read_number(&reader->objects, word), ELEMENT_CLASS};
            struct object lock = read_object(&reader->objects, handle);
            if (object_is(lock, THREADING "Lock")) {
                TRY(map_put(&reader->monitors, lock.address, block->sync_block.object));
                break;
            }
        }
    }
    return NULL;
}

/*
 * Since .NET 11 a monitor is a Lock that the runtime keeps for the object. No frame need refer to
 * that object any more, so only its sync block leads back to it.
 */
static struct error *unwrap_monitor(struct state_reader *reader, struct wait_target *target)
{
    struct object lock = object_at(&reader->objects, target->object);

    if (!object_is(lock, THREADING "Lock") || !has_managed_owner(lock))
        return NULL;
    TRY(read_monitors(reader));
    struct object locked = object_at(&reader->objects, map_get(&reader->monitors, lock.address, 0));
    if (!locked.type)
        return NULL;
    target->kind = "Monitor";
    target->object = locked.address;
    return intern_text(&reader->state->texts, locked.type->name, &target->type);
}

static struct error *name_object(struct wait *wait)
{
    struct state_reader *reader = wait->reader;

    for (size_t i = wait->locals->first; i < wait->locals->end; i++)
        TRY(note_holder(reader, reader->locals.items[i].object));
    return name_target(reader, &wait->thread->target);
}

static struct error *read_wait(struct wait *wait)
{
    size_t waiting = count_waiting_frames(wait->reader, wait->thread->stack);

    for (const struct wait_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        size_t depth = fit_rule(wait, rule, waiting);
        if (depth == 0)
            continue;
        wait->thread->activity = rule->activity;
        wait->thread->target.kind = rule->kind;
        if (rule->type)
            TRY(find_object(wait, rule, depth));
        TRY(unwrap_monitor(wait->reader, &wait->thread->target));
        return wait->thread->target.object ? name_object(wait) : NULL;
    }
    return NULL;
}

struct error *read_waits(struct state_reader *reader)
{
    for (size_t i = 0; i < reader->threads.count; i++)
        TRY(read_wait(
            &(struct wait){reader, &reader->state->threads.items[i], &reader->threads.items[i]}));
    return process_state_find_cycles(reader->state);
}
