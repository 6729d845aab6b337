#include "formats/nettrace/write_block.h"

#include "base/clock.h"

size_t begin_block(struct buffer *out)
{
    buffer_u32(out, 0);
    return out->size;
}

void end_block(struct buffer *out, size_t start, enum block_kind kind)
{
    uint32_t header = (uint32_t)kind << BLOCK_SIZE_BITS | (uint32_t)(out->size - start);

    if (!out->failed)
        memcpy(out->data + start - sizeof(header), &header, sizeof(header));
}

static void write_key_number(struct buffer *out, const char *key, uint64_t number)
{
    buffer_text(out, key);
    buffer_u8(out, 0);
    size_t start = out->size;
    buffer_decimal(out, number);
    if (!out->failed)
        out->data[start - 1] = (char)(out->size - start);
}

/* By arithmetic, since gmtime_r() takes a lock and reads files, which the agent must not. */
static struct systemtime systemtime_of(int64_t utc)
{
    static const uint8_t month_lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    struct systemtime time = {
        .year = 1970,
        .weekday = (uint16_t)((utc / DAY + 4) % 7),
        .hour = (uint16_t)(utc % DAY / HOUR),
        .minute = (uint16_t)(utc % HOUR / MINUTE),
        .second = (uint16_t)(utc % MINUTE / SECOND),
        .millisecond = (uint16_t)(utc % SECOND / MILLISECOND),
    };

    for (int64_t days = utc / DAY;; time.month %= 12, time.year += time.month == 0) {
        bool is_leap = time.year % 4 == 0 && (time.year % 100 != 0 || time.year % 400 == 0);
        int length = month_lengths[time.month] + (time.month == 1 && is_leap);
        time.month++;
        if (days < length) {
            time.day = (uint16_t)(days + 1);
            return time;
        }
        days -= length;
    }
}

void write_trace_header(struct buffer *out, const struct nettrace_header *header)
{
    int64_t utc = MAX(header->start_utc, 0);
    struct systemtime start = systemtime_of(utc);

    buffer_puts(out, NETTRACE_MAGIC);
    buffer_u32(out, 0); /* reserved */
    buffer_u32(out, 6); /* version 6.0 */
    buffer_u32(out, 0);

    size_t block = begin_block(out);
    buffer_append(out, &start, sizeof(start));
    buffer_u64(out, (uint64_t)header->start_clock);
    buffer_u64(out, SECOND);
    buffer_u32(out, sizeof(uint64_t));
    buffer_u32(out, 4); /* keys */
    write_key_number(out, KEY_PID, header->pid);
    write_key_number(out, KEY_PROCESSORS, header->processors);
    write_key_number(out, KEY_SAMPLE_INTERVAL, (uint64_t)header->sample_interval);
    write_key_number(out, KEY_START_NANOSECONDS, (uint64_t)(utc % MILLISECOND));
    end_block(out, block, BLOCK_TRACE);
}

static void write_thread_number(struct buffer *out, const char *key, uint64_t number)
{
    buffer_u8(out, THREAD_KEY_VALUE);
    write_key_number(out, key, number);
}

void write_thread_block(struct buffer *out, uint32_t index, const struct nettrace_thread *thread)
{
    size_t block = begin_block(out);
    size_t row = begin_sized(out);

    buffer_varuint(out, index);
    buffer_u8(out, THREAD_PID);
    buffer_varuint(out, thread->pid);
    buffer_u8(out, THREAD_TID);
    buffer_varuint(out, thread->tid);
    if (thread->machine != 0)
        write_thread_number(out, KEY_MACHINE, thread->machine);
    if (thread->pointer_size == 4)
        write_thread_number(out, KEY_POINTER_SIZE, thread->pointer_size);
    if (thread->process_name) {
        buffer_u8(out, THREAD_KEY_VALUE);
        buffer_text(out, KEY_PROCESS_NAME);
        buffer_text(out, thread->process_name);
    }
    end_sized(out, row);
    end_block(out, block, BLOCK_THREADS);
}
