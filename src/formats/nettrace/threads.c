#include "formats/nettrace/threads.h"

/* In place of the process of pid 0, until that has an event or a loss. */
#define PROCESS_UNSEEN UINT32_MAX

void threads_deinit(struct threads *threads)
{
    vec_deinit(&threads->all);
    map_deinit(&threads->indices);
    vec_deinit(&threads->losses);
}

static void forget_recent(struct threads *threads)
{
    memset(threads->recent, 0, sizeof(threads->recent));
}

void threads_forget(struct threads *threads)
{
    forget_recent(threads);
    threads->all.count = 0;
    map_deinit(&threads->indices);
}

static struct error *add_thread(struct threads *threads, uint64_t key, struct trace_thread thread)
{
    forget_recent(threads);
    TRY(vec_push(&threads->all, thread));
    return map_put(&threads->indices, key, threads->all.count - 1);
}

/* It is not defined, as no thread is before format 6. */
static struct error *assume_thread(struct threads *threads, uint64_t key)
{
    struct trace_thread thread = {
        .tid = threads->blocks->info->version < 6 ? key : 0,
        .pointer_size = threads->blocks->pointer_size,
    };
    TRY(catalog_intern_process(threads->options->catalog, threads->options->machine,
                               threads->blocks->pid, &thread.process));
    return add_thread(threads, key, thread);
}

static struct error *see_process(const struct threads *threads, struct trace_thread *thread)
{
    if (thread->process != PROCESS_UNSEEN)
        return NULL;
    return catalog_intern_process(threads->options->catalog, threads->options->machine, 0,
                                  &thread->process);
}

struct error *threads_look_up(struct threads *threads, uint64_t key, enum thread_role role,
                              struct trace_thread **found)
{
    size_t index = map_get(&threads->indices, key, threads->all.count);

    if (index == threads->all.count)
        TRY(assume_thread(threads, key));
    *found = &threads->all.items[index];
    if (role == THREAD_OF_EVENT)
        TRY(see_process(threads, *found));
    if ((*found)->process != PROCESS_UNSEEN)
        threads->recent[key % RECENT_THREADS] = (struct recent_thread){key, *found};
    return NULL;
}

static struct error *lose(struct threads *threads, struct trace_thread *thread, uint32_t count)
{
    if (count == 0)
        return NULL;
    threads->blocks->info->lost_events += count;
    TRY(see_process(threads, thread));
    return vec_push(&threads->losses, (struct loss){*thread, count});
}

struct error *threads_jump(struct threads *threads, struct trace_thread *thread, uint32_t sequence)
{
    if (threads->blocks->info->version < 4)
        return NULL;
    if (is_new_thread(thread->sequence, sequence))
        thread->former_sequence = TAKE_AND_RESET(thread->sequence, 0);
    return lose(threads, thread, sequence - thread->sequence - 1);
}

/* The thread has tried to log at least this many events. */
static struct error *check_sequence(struct threads *threads, uint64_t key, uint32_t sequence)
{
    struct trace_thread *thread;

    TRY(threads_find(threads, key, THREAD_CAPTURING, &thread));
    if (!is_ahead(sequence, thread->sequence, thread->former_sequence))
        return NULL;
    return lose(threads, thread, sequence - TAKE_AND_RESET(thread->sequence, sequence));
}

struct error *threads_check(struct threads *threads, struct cursor *block)
{
    bool is_compact = threads->blocks->info->version >= 6;

    for (uint32_t left = cursor_u32(block); left > 0; left--) {
        uint64_t key = is_compact ? cursor_varuint(block) : cursor_u64(block);
        uint32_t sequence = is_compact ? (uint32_t)cursor_varuint(block) : cursor_u32(block);
        if (block->overrun)
            break;
        TRY(check_sequence(threads, key, sequence));
    }
    return NULL;
}

struct error *threads_remove(struct threads *threads, struct cursor *block)
{
    while (cursor_left(block) > 0) {
        uint64_t key = cursor_varuint(block);
        uint32_t sequence = (uint32_t)cursor_varuint(block);
        if (block->overrun)
            break;
        TRY(check_sequence(threads, key, sequence));
        map_remove(&threads->indices, key);
        forget_recent(threads);
    }
    return NULL;
}

struct thread_row {
    struct trace_thread thread;
    uint32_t pid;
    uint32_t machine;
    struct cursor process_name;
};

static void parse_key_value(struct cursor *bytes, struct thread_row *row)
{
    struct cursor key = cursor_text(bytes);
    struct cursor value = cursor_text(bytes);

    if (text_is(key, KEY_PROCESS_NAME)) {
        row->process_name = value;
    } else if (text_is(key, KEY_MACHINE)) {
        row->machine = (uint32_t)text_number(&value);
    } else if (text_is(key, KEY_POINTER_SIZE)) {
        row->thread.pointer_size = text_number(&value) == 4 ? 4 : 8;
    }
}

static void parse_row(struct cursor *bytes, struct thread_row *row)
{
    while (cursor_left(bytes) > 0) {
        switch (cursor_u8(bytes)) {
        case THREAD_NAME:
            cursor_text(bytes);
            break;
        case THREAD_PID:
            row->pid = (uint32_t)cursor_varuint(bytes);
            break;
        case THREAD_TID:
            row->thread.tid = cursor_varuint(bytes);
            break;
        case THREAD_KEY_VALUE:
            parse_key_value(bytes, row);
            break;
        default:
            return; /* its size is unknown */
        }
    }
}

static struct error *join_process(const struct source_options *options, struct thread_row *row)
{
    /* The machines of a merged trace stay apart from those of any other source. */
    uint32_t machine = options->machine + (row->machine << 16);
    struct catalog *catalog = options->catalog;
    struct cursor name = row->process_name;

    TRY(catalog_intern_process(catalog, machine, row->pid, &row->thread.process));
    struct process_identity *process = &catalog->processes.items[row->thread.process];
    if (!process->name && name.at)
        TRY_ALLOC(process->name = arena_copy(&catalog->arena, name.at, cursor_left(&name)));
    return NULL;
}

struct error *threads_define(struct threads *threads, struct cursor *block)
{
    const struct block_reader *blocks = threads->blocks;

    while (cursor_left(block) > 0) {
        struct cursor bytes = cursor_slice(block, cursor_u16(block));
        uint64_t key = cursor_varuint(&bytes);
        struct thread_row row = {.thread.pointer_size = blocks->pointer_size, .pid = blocks->pid};
        parse_row(&bytes, &row);
        if (bytes.overrun) {
            cursor_fail(block);
        } else {
            if (row.pid == 0 && row.machine == 0 && !row.process_name.at)
                row.thread.process = PROCESS_UNSEEN;
            else
                TRY(join_process(threads->options, &row));
            TRY(add_thread(threads, key, row.thread));
        }
    }
    return NULL;
}
