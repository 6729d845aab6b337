#include "capture/perf/rings.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/perf/access.h"

#define SMALLEST_RING (64 * KB)
#define LARGEST_TOTAL (256 * MB)

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void rings_deinit(struct rings *rings)
{
    vec_for_each (ring, &rings->all) {
        munmap(ring->control, page_size() + rings->size);
        close(ring->fd);
    }
    vec_deinit(&rings->all);
    buffer_deinit(&rings->joined);
}

static struct error *add_ring(struct rings *rings, int cpu)
{
    struct perf_event_attr owner = perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

    owner.disabled = owner.watermark = true;
    owner.wakeup_watermark = (uint32_t)rings->size / 4;
    TRY(vec_reserve(&rings->all, rings->all.count + 1));
    CLEANUP(close_fd) int fd = perf_open(&owner, 0, cpu);
    if (fd < 0)
        return errno == ENODEV ? NULL : error_os(errno, "cannot open a perf event");

    void *control =
        mmap(NULL, page_size() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED)
        return error_hint(error_os(errno, "cannot map a buffer for perf events"),
                          "Raise kernel.perf_event_mlock_kb or 'ulimit -l'.");
    return vec_push(&rings->all, (struct ring){cpu, TAKE_FD(fd), control});
}

struct error *rings_init(struct rings *rings, size_t size)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);

    while (size * (size_t)cpus > LARGEST_TOTAL)
        size /= 2;
    for (;; size /= 2) {
        struct error *error = NULL;
        *rings = (struct rings){.size = size};
        for (int cpu = 0; cpu < cpus && !error; cpu++)
            error = add_ring(rings, cpu);
        if (!error || size <= SMALLEST_RING || (error->errnum != EPERM && error->errnum != ENOMEM))
            return error;
        error_destroy(error);
        rings_deinit(rings);
    }
}

static struct cursor record_at(struct rings *rings, const uint8_t *records, size_t offset)
{
    size_t size = load_u16(records + offset + offsetof(struct perf_event_header, size));
    size_t before_end = rings->size - offset;

    if (LIKELY(size <= before_end))
        return cursor_over(records + offset, size);
    buffer_clear(&rings->joined);
    buffer_append(&rings->joined, records + offset, before_end);
    buffer_append(&rings->joined, records, size - before_end);
    return cursor_over(rings->joined.data, rings->joined.size);
}

struct error *rings_drain(struct rings *rings, record_handler *handle, void *context)
{
    vec_for_each (ring, &rings->all) {
        const uint8_t *records = (uint8_t *)ring->control + page_size();
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

        for (uint64_t tail = ring->control->data_tail; tail < head;) {
            struct cursor record = record_at(rings, records, tail & (rings->size - 1));
            TRY(buffer_check(&rings->joined));
            if (cursor_left(&record) < sizeof(struct perf_event_header))
                return error_new("a perf buffer is corrupt");
            tail += cursor_left(&record);
            TRY(handle(context, ring->cpu, record));
            __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
        }
    }
    return NULL;
}
