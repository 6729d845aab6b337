/* What static fields tell: the names of locks, and the thread pool's queues. */
#include "base/match.h"
#include "snapshot/collections.h"
#include "snapshot/state/reader.h"

struct statics {
    struct state_reader *reader;
    uint64_t work_queue;
    uint64_t local_queues;
    uint64_t pool;
};

static struct error *on_static(void *context, const struct snapshot_static *found)
{
    struct statics *statics = context;
    const struct snapshot_field *field = &found->field;
    uint64_t object = field->element_type == ELEMENT_CLASS
                          ? read_number(&statics->reader->objects, place_of_field(0, field))
                          : 0;

    if (!object || found->tid)
        return NULL;
    if (strcmp(field->name, "System.Threading.ThreadPool.s_workQueue") == 0)
        statics->work_queue = object;
    if (starts_with(field->name, "System.Threading.ThreadPoolWorkQueue.WorkStealingQueueList."))
        statics->local_queues = object;
    if (strcmp(field->name, "System.Threading.PortableThreadPool.ThreadPoolInstance") == 0)
        statics->pool = object;
    return note_static(statics->reader, field->name, object);
}

/* It is a ConcurrentQueue, or the own queue of one worker. */
static uint64_t count_queue(struct state_reader *reader, struct object queue)
{
    int32_t own = (int32_t)(follow_number(reader, queue, "m_tailIndex") -
                            follow_number(reader, queue, "m_headIndex"));

    return own > 0 ? (uint64_t)own : collection_count(&reader->objects, queue);
}

static uint64_t count_queues(struct state_reader *reader, struct object queues)
{
    uint64_t sum = 0;

    for (uint32_t i = 0; i < queues.length; i++)
        sum += count_queue(
            reader, read_object(&reader->objects, object_element(&reader->objects, queues, i)));
    return sum;
}

static void read_pool(struct state_reader *reader, const struct statics *statics)
{
    struct object work = object_at(&reader->objects, statics->work_queue);

    reader->state->queued_work =
        count_queue(reader, follow_object(reader, work, "workItems")) +
        count_queue(reader, follow_object(reader, work, "highPriorityWorkItems")) +
        count_queues(reader, follow_object(reader, work, "_assignableWorkItemQueues")) +
        count_queues(reader, object_at(&reader->objects, statics->local_queues));
    reader->state->least_workers =
        follow_number(reader, object_at(&reader->objects, statics->pool), "_minThreads");
}

struct error *read_statics(struct state_reader *reader)
{
    struct statics statics = {reader};

    TRY(snapshot_visit_statics(reader->objects.snapshot, on_static, &statics));
    read_pool(reader, &statics);
    return NULL;
}
