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

static void open_buffer_cleanup(struct open_buffer **open)
{
    if (*open)
        etl_buffer_deinit(&(*open)->buffer);
    free(*open);
}

static void close_earliest(struct etl_order *order)
{
    CLEANUP(open_buffer_cleanup) struct open_buffer *open = time_queue_first(&order->queue);

    order->open_bytes -= open->buffer.records.size;
    time_queue_remove_first(&order->queue);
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

static bool is_next_due(const struct etl_order *order)
{
    if (order->opened == order->places.count || order->queue.count == MAX_OPEN_BUFFERS ||
        order->open_bytes > MAX_OPEN_BYTES)
        return false;
    return order->queue.count == 0 ||
           order->places.items[order->opened].first_ticks <= order->queue.items[0].time;
}

static struct error *open_next(struct etl_order *order)
{
    const struct buffer_place *place = &order->places.items[order->opened++];
    CLEANUP(open_buffer_cleanup) struct open_buffer *open = calloc(1, sizeof(*open));

    TRY_ALLOC(open);
    TRY(etl_buffer_at(order->input, place->offset, &open->buffer));
    open->rest = etl_buffer_records(&open->buffer);
    open->record.ticks = place->first_ticks;
    if (!etl_next_record(&open->rest, &open->record))
        return NULL;
    TRY(time_queue_add(&order->queue, (struct queued){open->record.ticks, place->offset, open}));
    order->open_bytes += TAKE(open)->buffer.records.size;
    return NULL;
}

static void advance_earliest(struct etl_order *order)
{
    struct open_buffer *open = time_queue_first(&order->queue);

    if (etl_next_record(&open->rest, &open->record))
        time_queue_move_first(&order->queue, open->record.ticks);
    else
        close_earliest(order);
}

struct error *etl_order_next(struct etl_order *order, const struct etl_record **record,
                             uint32_t *cpu)
{
    if (order->opened == 0)
        vec_sort(&order->places, compare_places);
    if (order->queue.count > 0)
        advance_earliest(order);
    while (is_next_due(order))
        TRY(open_next(order));
    *record = NULL;
    if (order->queue.count > 0) {
        const struct open_buffer *earliest = time_queue_first(&order->queue);
        *record = &earliest->record;
        *cpu = earliest->buffer.cpu;
    }
    return NULL;
}
