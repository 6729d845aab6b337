#include "analysis/hangs/tables.h"

#include <inttypes.h>

#include "analysis/hangs/phrases.h"
#include "analysis/hangs/verdicts.h"
#include "analysis/stack_cell.h"
#include "base/units.h"

enum {
    LISTED_THREADS = 4,
    USUAL_ROWS = 50,
};

/* What rows are sorted by, the greatest first. */
struct rank {
    uint64_t interest;
    uint64_t count;
    size_t index;
};

/* The cells of the latest row. */
struct cells {
    const struct process_state *state;
    size_t frames;
    struct stack_cell stack;
    VEC(struct value) lines;
    VEC(struct value) members;
    VEC(struct rank) ranks;
    struct buffer text;
    struct arena texts;
    bool has_failed;
};

static void cells_deinit(struct cells *cells)
{
    stack_cell_deinit(&cells->stack);
    vec_deinit(&cells->lines);
    vec_deinit(&cells->members);
    vec_deinit(&cells->ranks);
    buffer_deinit(&cells->text);
    arena_deinit(&cells->texts);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    int order = COMPARE(b->interest, a->interest) ?: COMPARE(b->count, a->count);

    return order ?: COMPARE(a->index, b->index);
}

/* Takes the text that has been built. None is the null value. */
static struct value take_text(struct cells *cells)
{
    const char *text =
        cells->text.size > 0 ? arena_string(&cells->texts, buffer_string(&cells->text)) : NULL;

    cells->has_failed |= cells->text.failed || (cells->text.size > 0 && !text);
    buffer_clear(&cells->text);
    return value_text(text);
}

static struct value target_cell(struct cells *cells, const struct wait_target *target)
{
    append_wait_target(&cells->text, target);
    return take_text(cells);
}

static struct value place_cell(struct cells *cells, struct frame_stack stack)
{
    if (stack.depth > 0)
        append_place(&cells->text, cells->state, stack);
    return take_text(cells);
}

static struct value tid_cell(const struct process_state *state, uint32_t thread)
{
    return thread == NO_THREAD ? value_null() : value_uint(state->threads.items[thread].tid);
}

static struct value address_cell(struct cells *cells, uint64_t address)
{
    if (address)
        buffer_printf(&cells->text, "0x%" PRIx64, address);
    return take_text(cells);
}

/* Fills two cells: the frames, and for programs the line of each. */
static struct error *fill_stack(struct cells *cells, struct frame_stack stack,
                                struct value filled[2])
{
    TRY(stack_cell_fill(&cells->stack, &cells->state->frames, stack, cells->frames, &filled[0]));
    cells->lines.count = 0;
    for (size_t i = 0; i < filled[0].count; i++) {
        append_line(&cells->text, filled[0].items[i].frame);
        TRY(vec_push(&cells->lines, take_text(cells)));
    }
    filled[1] = value_list(cells->lines.items, cells->lines.count);
    return NULL;
}

static struct error *add_row(struct cells *cells, const struct value *row, struct table *table)
{
    TRY(cells->has_failed ? error_no_memory() : table_row(table, row));
    arena_reset(&cells->texts);
    return NULL;
}

#define STACK_COLUMNS                                                                              \
    {"stack", COLUMN_STACK},                                                                       \
    {                                                                                              \
        "lines", COLUMN_PATH, COLUMN_HIDDEN                                                        \
    }

static struct error *list_threads(struct cells *cells, struct table *table)
{
    static const struct column columns[] = {
        {"tid", COLUMN_ID, COLUMN_KEY},
        {"name"},
        {"state"},
        STACK_COLUMNS,
        {"waits_for_tid", COLUMN_ID},
        {"deadlocked"},
        {"waits_for"},
        {"object", COLUMN_ADDRESS},
        {"place"},
        {"managed_id", COLUMN_ID},
    };
    static const struct table_spec spec = {"threads", "threads", TABLE_COLUMNS(columns)};
    const struct process_state *state = cells->state;

    TRY(table_begin(table, &spec));
    vec_for_each (thread, &state->threads) {
        struct value stack[2];
        TRY(fill_stack(cells, thread->stack, stack));
        TRY(add_row(cells,
                    (struct value[]){
                        value_uint(thread->tid),
                        value_text(thread->name),
                        value_text(thread_activity_name(thread->activity)),
                        stack[0],
                        stack[1],
                        tid_cell(state, thread->owner),
                        value_bool(thread->cycle),
                        target_cell(cells, &thread->target),
                        address_cell(cells, thread->target.object),
                        place_cell(cells, thread->stack),
                        value_uint(thread->managed_id),
                    },
                    table));
    }
    return table_end(table);
}

static bool are_alike(const struct thread_state *a, const struct thread_state *b)
{
    return a->stack.frames == b->stack.frames && a->activity == b->activity &&
           a->owner == b->owner && a->cycle == b->cycle && a->target.name == b->target.name;
}

/* The thread that crashed, those in a deadlock, those that run the user's code, and then others. */
static uint64_t interest_of(const struct process_state *state, const struct thread_state *thread)
{
    bool has_crashed =
        state->signal && state->crashed_thread == (uint32_t)(thread - state->threads.items);
    bool reasons[] = {has_crashed, thread->cycle, blamed_frame(state, thread->stack),
                      thread->activity != THREAD_IDLE && thread->stack.depth > 0};
    uint64_t interest = 0;

    for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
        interest = interest << 1 | reasons[i];
    return interest;
}

static struct error *rank_groups(struct cells *cells)
{
    const struct thread_state *threads = cells->state->threads.items;

    for (size_t i = 0; i < cells->state->threads.count; i++) {
        size_t group = 0;
        while (group < cells->ranks.count &&
               !are_alike(&threads[cells->ranks.items[group].index], &threads[i]))
            group++;
        if (group == cells->ranks.count)
            TRY(vec_push(&cells->ranks,
                         (struct rank){interest_of(cells->state, &threads[i]), .index = i}));
        cells->ranks.items[group].count++;
    }
    vec_sort(&cells->ranks, compare_ranks);
    return NULL;
}

/* "1201, 1202 (.NET TP Worker)". A name that not all share is left out. */
static struct value members_cell(struct cells *cells, const struct thread_state *first)
{
    const char *name = first->name;
    size_t count = 0;

    vec_for_each (thread, &cells->state->threads) {
        if (!are_alike(first, thread))
            continue;
        name = thread->name == name ? name : NULL;
        if (count++ < LISTED_THREADS)
            buffer_printf(&cells->text, "%s%" PRIu32, count > 1 ? ", " : "", thread->tid);
    }
    buffer_puts(&cells->text, count > LISTED_THREADS ? ", …" : "");
    if (name)
        buffer_printf(&cells->text, " (%s)", name);
    return take_text(cells);
}

/* For a page, which finds any thread's group by these. */
static struct error *list_members(struct cells *cells, const struct thread_state *first,
                                  struct value *list)
{
    cells->members.count = 0;
    vec_for_each (thread, &cells->state->threads) {
        if (!are_alike(first, thread))
            continue;
        buffer_printf(&cells->text, "%" PRIu32, thread->tid);
        if (thread->name)
            buffer_printf(&cells->text, " (%s)", thread->name);
        TRY(vec_push(&cells->members, take_text(cells)));
    }
    *list = value_list(cells->members.items, cells->members.count);
    return NULL;
}

static struct error *group_threads(struct cells *cells, struct table *table)
{
    static const struct column columns[] = {
        {"count", COLUMN_COUNT, COLUMN_SUMMED},
        {"state"},
        {"threads"},
        {"waits_for"},
        STACK_COLUMNS,
        {"place", .flags = COLUMN_HIDDEN},
        {"waits_for_tid", COLUMN_ID, COLUMN_HIDDEN},
        {"members", COLUMN_PATH, COLUMN_HIDDEN},
    };
    static const struct table_spec spec = {"stacks", "stacks", TABLE_COLUMNS(columns),
                                           .top = SIZE_MAX};

    TRY(rank_groups(cells));
    TRY(table_begin(table, &spec));
    vec_for_each (rank, &cells->ranks) {
        const struct thread_state *thread = &cells->state->threads.items[rank->index];
        struct value row[ARRAY_SIZE(columns)] = {
            value_uint(rank->count),
            value_text(thread->cycle ? "deadlocked" : thread_activity_name(thread->activity)),
            members_cell(cells, thread),
        };
        append_wait(&cells->text, cells->state, thread);
        row[3] = take_text(cells);
        TRY(fill_stack(cells, thread->stack, &row[4]));
        row[6] = place_cell(cells, thread->stack);
        row[7] = tid_cell(cells->state, thread->owner);
        TRY(list_members(cells, thread, &row[8]));
        TRY(add_row(cells, row, table));
    }
    return table_end(table);
}

struct error *remark_on_pool(const struct process_state *state, struct table *table)
{
    struct pool_workers workers = count_pool_workers(state);

    return table_remark(
        table, "%s thread%s. The thread pool has %s, of which %s busy, and %s work item%s queued.",
        human_count(state->threads.count).text, plural(state->threads.count),
        human_count(workers.all).text, human_count(workers.busy).text,
        human_count(state->queued_work).text, plural(state->queued_work));
}

struct error *tabulate_threads(const struct process_state *state, size_t frames,
                               struct table *table)
{
    CLEANUP(cells_deinit) struct cells cells = {state, frames};

    return table_is_for_people(table) ? group_threads(&cells, table) : list_threads(&cells, table);
}

struct error *tabulate_chains(const struct process_state *state, size_t frames, struct table *table)
{
    static const struct column columns[] = {
        {"count", COLUMN_COUNT, COLUMN_SUMMED},
        {"waits_for"},
        {"place", .flags = COLUMN_HIDDEN},
        STACK_COLUMNS,
    };
    static const struct table_spec spec = {"awaits", "chains", TABLE_COLUMNS(columns),
                                           .top = USUAL_ROWS};
    CLEANUP(cells_deinit) struct cells cells = {state, frames};

    vec_for_each (chain, &state->chains)
        TRY(vec_push(&cells.ranks, (struct rank){blamed_frame(state, chain->stack) != NULL,
                                                 chain->count, cells.ranks.count}));
    vec_sort(&cells.ranks, compare_ranks);
    TRY(table_begin(table, &spec));
    vec_for_each (rank, &cells.ranks) {
        const struct await_chain *chain = &state->chains.items[rank->index];
        struct value row[ARRAY_SIZE(columns)] = {
            value_uint(chain->count),
            chain->target.kind ? target_cell(&cells, &chain->target)
                               : value_text("nothing: it is on a thread"),
            place_cell(&cells, chain->stack),
        };
        TRY(fill_stack(&cells, chain->stack, &row[3]));
        TRY(add_row(&cells, row, table));
    }
    return table_end(table);
}

struct error *tabulate_requests(const struct process_state *state, struct table *table)
{
    static const struct column columns[] = {
        {"age_ms", COLUMN_DURATION},      {"endpoint"}, {"path", .flags = COLUMN_HIDDEN},
        {"tid", COLUMN_ID, COLUMN_SPARE}, {"place"},    {"waits_for", .flags = COLUMN_SPARE},
    };
    static const struct table_spec spec = {"requests", "requests", TABLE_COLUMNS(columns),
                                           .top = 10};
    CLEANUP(cells_deinit) struct cells cells = {state};

    vec_for_each (request, &state->requests)
        TRY(vec_push(&cells.ranks,
                     (struct rank){!request->is_upgraded, (uint64_t)MAX(request->age, 0),
                                   cells.ranks.count}));
    vec_sort(&cells.ranks, compare_ranks);
    TRY(table_begin(table, &spec));
    vec_for_each (rank, &cells.ranks) {
        const struct request_state *request = &state->requests.items[rank->index];
        TRY(add_row(&cells,
                    (struct value[]){
                        value_if(request->age >= 0, value_milliseconds(request->age)),
                        value_text(request->endpoint),
                        value_text(request->path),
                        tid_cell(state, request->thread),
                        place_cell(&cells, request->stack),
                        target_cell(&cells, &request->target),
                    },
                    table));
    }
    return table_end(table);
}

struct error *tabulate_waiting(const struct process_state *state, size_t frames,
                               struct table *table)
{
    if (state->requests.count > 0) {
        TRY(table_remark(table, "\nRequests in flight:"));
        TRY(tabulate_requests(state, table));
    }
    if (state->chains.count == 0)
        return table_remark(table, "No async method is waiting.");
    TRY(table_remark(table, "\nAsync methods, each awaited by the next:"));
    return tabulate_chains(state, frames, table);
}
