#include "model/time_queue.h"

static bool precedes(const struct queued *a, const struct queued *b)
{
    return a->time != b->time ? a->time < b->time : a->rank < b->rank;
}

struct error *time_queue_add(time_queue *queue, struct queued added)
{
    size_t at = queue->count;

    TRY(vec_push(queue, added));
    for (; at > 0 && precedes(&added, &queue->items[(at - 1) / 2]); at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = added;
    return NULL;
}

static void replace_first(time_queue *queue, struct queued replacement)
{
    struct queued *items = queue->items;
    size_t at = 0;

    for (size_t child = 1; child < queue->count; child = 2 * at + 1) {
        child += child + 1 < queue->count && precedes(&items[child + 1], &items[child]);
        if (!precedes(&items[child], &replacement))
            break;
        items[at] = items[child];
        at = child;
    }
    items[at] = replacement;
}

void time_queue_move_first(time_queue *queue, int64_t time)
{
    struct queued *items = queue->items;

    items[0].time = time;
    /* Mostly it is still the first. */
    for (size_t child = 1; child <= 2 && child < queue->count; child++) {
        if (precedes(&items[child], &items[0]))
            return replace_first(queue, (struct queued){time, items[0].rank, items[0].item});
    }
}

void time_queue_remove_first(time_queue *queue)
{
    queue->count--;
    replace_first(queue, queue->items[queue->count]);
}
