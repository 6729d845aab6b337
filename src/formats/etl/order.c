#include "formats/etl/order.h"

/* A session has about one buffer open for each processor. Beyond these, the next has to wait. */
enum {
    MAX_OPEN_BUFFERS = 4096,
    MAX_OPEN_BYTES = 512 << 20
};

struct open_buffer {
    struct etl_buffer buffer;
    struct cursor rest;
    struct etl_record record;
};

static void close_earliest(struct etl_order *order)
{
    struct open_buffer *open = order->queue.items[--order->queue.count];

    order->open_bytes -= open->buffer.records.size;
    etl_buffer_deinit(&open->buffer);
    free(open);
}

void etl_order_deinit(struct etl_order *order)
{
    while (order->queue.count > 0)
        close_earliest(order);
    vec_deinit(&order->queue);
    vec_deinit(&order->places);
}

static int compare_places(const void *left, const void *right)
{
    const struct buffer_place *a = left, *b = right;

    return COMPARE(a->first_ticks, b->first_ticks) ?: COMPARE(a->offset, b->offset);
}

static bool precedes(const struct open_buffer *a, const struct open_buffer *b)
{
    return a->record.ticks != b->record.ticks ? a->record.ticks < b->record.ticks
                                              : a->buffer.offset < b->buffer.offset;
}

/* Moves the queue's last buffer on to its next record, and to its place in the queue. */
static void advance(struct etl_order *order)
{
    struct open_buffer **queue = order->queue.items;
    size_t at = order->queue.count - 1;
    struct open_buffer *open = queue[at];

    if (!etl_next_record(&open->rest, &open->record)) {
        close_earliest(order);
        return;
    }
    for (; at > 0 && precedes(queue[at - 1], open); at--)
        queue[at] = queue[at - 1];
    queue[at] = open;
}

static bool is_next_due(const struct etl_order *order)
{
    if (order->opened == order->places.count || order->queue.count == MAX_OPEN_BUFFERS ||
        order->open_bytes > MAX_OPEN_BYTES)
        return false;
    return order->queue.count == 0 || order->places.items[order->opened].first_ticks <=
                                          (*vec_last(&order->queue))->record.ticks;
}

static struct error *open_next(struct etl_order *order)
{
    const struct buffer_place *place = &order->places.items[order->opened++];
    struct open_buffer *open;

    TRY(vec_reserve(&order->queue, order->queue.count + 1));
    TRY_ALLOC(open = calloc(1, sizeof(*open)));
    order->queue.items[order->queue.count++] = open;
    TRY(etl_buffer_at(order->input, place->offset, &open->buffer));
    order->open_bytes += open->buffer.records.size;
    open->rest = etl_buffer_records(&open->buffer);
    open->record.ticks = place->first_ticks;
    advance(order);
    return NULL;
}

struct error *etl_order_next(struct etl_order *order, const struct etl_record **record,
                             uint32_t *cpu)
{
    if (order->opened == 0)
        vec_sort(&order->places, compare_places);
    if (order->queue.count > 0)
        advance(order);
    while (is_next_due(order))
        TRY(open_next(order));
    *record = NULL;
    if (order->queue.count > 0) {
        *record = &(*vec_last(&order->queue))->record;
        *cpu = (*vec_last(&order->queue))->buffer.cpu;
    }
    return NULL;
}
