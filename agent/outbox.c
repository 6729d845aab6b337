#include "outbox.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "host.h"

/* Waking the supervisor more often would lengthen a heap walk. */
#define BATCH_SIZE (1 * MB)

/* Enough for a heap walk to go on through a few milliseconds in which clrlens does not run. */
#define CAPACITY (3 * MB)

void outbox_init(struct outbox *outbox)
{
    *outbox = (struct outbox){.ready_fd = -1, .room_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void outbox_deinit(struct outbox *outbox)
{
    nettrace_writer_destroy(outbox->writer);
    buffer_deinit(&outbox->bytes);
    close_fd(&outbox->ready_fd);
    close_fd(&outbox->room_fd);
}

bool outbox_open(struct outbox *outbox)
{
    const struct nettrace_header header = {
        .start_utc = clock_utc(),
        .start_clock = clock_monotonic(),
        .pid = (uint32_t)getpid(),
    };

    outbox->start_clock = header.start_clock;
    outbox->pid = header.pid;
    outbox->writer = nettrace_writer_create(&outbox->bytes, &header);
    outbox->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    outbox->room_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    outbox->is_open = outbox->writer && outbox->ready_fd >= 0 && outbox->room_fd >= 0;
    return outbox->is_open;
}

static void reset_signal(int fd)
{
    eventfd_t count;

    eventfd_read(fd, &count);
}

/* Returns with the lock held. */
static void lock_with_room(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    while (outbox->is_open && outbox->bytes.size >= CAPACITY) {
        reset_signal(outbox->room_fd);
        pthread_mutex_unlock(&outbox->lock);
        poll(&(struct pollfd){.fd = outbox->room_fd, .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&outbox->lock);
    }
}

/* The writer's number for the type, or 0 if there are too many. */
static uint32_t type_number(struct outbox *outbox, const struct event_type *type)
{
    for (size_t i = 0; i < outbox->type_count; i++) {
        const struct outbox_type *known = &outbox->types[i];
        if (known->id == type->id && known->version == type->version &&
            known->provider == type->provider)
            return known->number;
    }
    if (outbox->type_count == ARRAY_SIZE(outbox->types))
        return 0;

    uint32_t number = nettrace_define_type(outbox->writer, type);
    outbox->types[outbox->type_count++] =
        (struct outbox_type){type->provider, type->id, type->version, number};
    return number;
}

static struct nettrace_thread thread_of(const struct outbox *outbox, const struct outgoing *event)
{
    return (struct nettrace_thread){.tid = event->tid ?: host_this_thread(),
                                    .pid = outbox->pid,
                                    .pointer_size = sizeof(void *)};
}

static void write_event(struct outbox *outbox, struct nettrace_thread thread,
                        const struct outgoing *event)
{
    const struct nettrace_event written = {
        .type = type_number(outbox, event->type),
        .time = clock_monotonic() - outbox->start_clock, /* under the lock, and so in order */
        .thread = thread,
        .stack = event->stack,
        .payload = event->payload,
        .size = (uint32_t)event->size,
    };

    if (written.type)
        nettrace_write_event(outbox->writer, &written);
    else
        nettrace_write_loss(outbox->writer, &thread, 1);
}

static void unlock_and_announce(struct outbox *outbox, size_t worthwhile_size)
{
    bool announce = outbox->bytes.size >= worthwhile_size && !outbox->is_announced;

    outbox->is_announced |= announce;
    pthread_mutex_unlock(&outbox->lock);
    if (announce)
        eventfd_write(outbox->ready_fd, 1);
}

void outbox_put(struct outbox *outbox, const struct outgoing *event)
{
    lock_with_room(outbox);
    if (outbox->is_open)
        write_event(outbox, thread_of(outbox, event), event);
    unlock_and_announce(outbox, BATCH_SIZE);
}

void outbox_forward(struct outbox *outbox, const char *provider,
                    const struct delivered_event *event)
{
    const struct event_type type = {
        .provider = provider, .id = event->id, .version = (uint8_t)event->version};

    outbox_put(outbox, &(struct outgoing){&type, event->payload, event->size});
}

bool outbox_offer(struct outbox *outbox, const struct outgoing *events, size_t count)
{
    struct nettrace_thread thread = thread_of(outbox, events);

    pthread_mutex_lock(&outbox->lock);
    bool has_room = outbox->is_open && outbox->bytes.size < CAPACITY;
    for (size_t i = 0; has_room && i < count; i++)
        write_event(outbox, thread, &events[i]);
    if (outbox->is_open && !has_room)
        nettrace_write_loss(outbox->writer, &thread, 1);
    unlock_and_announce(outbox, BATCH_SIZE);
    return has_room;
}

void outbox_hurry(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    if (outbox->is_open && outbox->bytes.size < CAPACITY)
        nettrace_writer_flush(outbox->writer);
    unlock_and_announce(outbox, 1);
}

void outbox_finish(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    if (outbox->is_open)
        nettrace_writer_finish(outbox->writer);
    outbox->is_open = false;
    pthread_mutex_unlock(&outbox->lock);
    eventfd_write(outbox->ready_fd, 1);
}

bool outbox_take(struct outbox *outbox, struct buffer *batch)
{
    reset_signal(outbox->ready_fd);
    buffer_clear(batch);

    pthread_mutex_lock(&outbox->lock);
    bool was_full = outbox->bytes.size >= CAPACITY;
    bool more = outbox->is_open && !outbox->bytes.failed;
    if (!outbox->bytes.failed)
        *batch = TAKE_AND_RESET(outbox->bytes, *batch);
    outbox->is_announced = false;
    pthread_mutex_unlock(&outbox->lock);

    if (was_full)
        eventfd_write(outbox->room_fd, 1);
    return more;
}

bool outbox_close(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->is_open = false;
    bool had_memory = !outbox->bytes.failed;
    buffer_deinit(&outbox->bytes);
    pthread_mutex_unlock(&outbox->lock);
    eventfd_write(outbox->room_fd, 1);
    return had_memory;
}
