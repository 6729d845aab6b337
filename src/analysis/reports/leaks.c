/*
 * The sampled objects that a heap walk found alive, by where they were made and what holds them. Or
 * the sampled blocks of native memory that were not freed, which have no object and no path.
 */
#include <inttypes.h>

#include "analysis/heap/builder.h"
#include "analysis/heap/field_paths.h"
#include "analysis/profile/profile.h"
#include "analysis/reports/leak_findings.h"
#include "analysis/reports/leaks.h"
#include "analysis/reports/stacks.h"
#include "base/units.h"
#include "model/heap_index.h"

enum {
    ROWS_FOR_PEOPLE = 5,
    MAX_SAMPLINGS = 256
};

struct leak {
    struct leak_key {
        uint32_t label;
        uint32_t origin; /* in `stacks` */
        uint32_t path;
    } key;
    struct frame_stack stack; /* these two are of one of its objects */
    uint32_t example;
    struct tally tally;
};

/* One run of the agent's sampler. Merged traces have several. */
struct sampling {
    uint32_t process;
    bool is_native;
    int64_t start;
    int64_t stop;
    int64_t next_start; /* in the same process */
};

struct leaks {
    struct report report;
    struct sampler *sampler;
    VEC(struct sample) survivors;
    struct heap_builder *builder;
    VEC(struct sampling) samplings;
    int64_t duration;

    struct heap_graph graph;
    struct root_set roots;
    struct shortest_paths shortest;
    struct field_paths paths;
    VEC(uint32_t) objects; /* of the survivors that the walk has */
    VEC(struct survivor) alive;
    struct interner stacks;
    struct interner keys;
    VEC(struct leak) rows;
    struct tally total;
    struct arena arena;
};

static struct leaks *leaks_of(const struct report *report)
{
    return CONTAINER_OF(report, struct leaks, report);
}

static struct error *keep_survivor(void *context, const struct sample *sample)
{
    return vec_push(&((struct leaks *)context)->survivors, *sample);
}

static struct error *add_sampling(struct leaks *leaks, const struct event *event, bool is_native)
{
    vec_for_each (sampling, &leaks->samplings) {
        if (sampling->process == event->process)
            sampling->next_start = MIN(sampling->next_start, event->time);
    }
    return leaks->samplings.count == MAX_SAMPLINGS
               ? NULL
               : vec_push(&leaks->samplings,
                          (struct sampling){event->process, is_native, event->time, event->time,
                                            INT64_MAX});
}

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    return fields[0].uint ? add_sampling(leaks_of(context), event, false) : NULL;
}

static struct error *on_native_start(void *context, const struct event *event,
                                     const struct value *fields)
{
    (void)fields;
    return add_sampling(leaks_of(context), event, true);
}

static struct error *on_stop(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    vec_for_each (sampling, &leaks_of(context)->samplings) {
        if (sampling->process == event->process && sampling->stop == sampling->start)
            sampling->stop = event->time;
    }
    return NULL;
}

static const struct subscription subscriptions[] = {
    {OWN_PROVIDER, "SamplingStarted", on_start, {"FollowsObjects"}},
    {OWN_PROVIDER, "NativeSamplingStarted", on_native_start},
    {OWN_PROVIDER, "SamplingStopped", on_stop},
    {0},
};

static struct error *subscribe(struct report *report)
{
    struct leaks *leaks = leaks_of(report);

    TRY(sampler_create(&live_metric, report->trace, keep_survivor, leaks, &leaks->sampler));
    return heap_builder_create(report->trace->events, &leaks->builder);
}

static void deinit(struct report *report)
{
    struct leaks *leaks = leaks_of(report);

    sampler_destroy(leaks->sampler);
    vec_deinit(&leaks->survivors);
    heap_builder_destroy(leaks->builder);
    vec_deinit(&leaks->samplings);
    field_paths_deinit(&leaks->paths);
    shortest_paths_deinit(&leaks->shortest);
    root_set_deinit(&leaks->roots);
    heap_graph_deinit(&leaks->graph);
    vec_deinit(&leaks->objects);
    vec_deinit(&leaks->alive);
    interner_deinit(&leaks->stacks);
    interner_deinit(&leaks->keys);
    vec_deinit(&leaks->rows);
    arena_deinit(&leaks->arena);
}

bool leaks_has_samples(const struct report *report)
{
    return leaks_of(report)->sampler->followed_time > 0;
}

static bool is_empty(const struct report *report)
{
    const struct leaks *leaks = leaks_of(report);

    if (leaks->sampler->is_of_malloc)
        return false;
    return !leaks_has_samples(report) ||
           (!report->is_concluded && heap_builder_progress(leaks->builder).objects == 0);
}

/* The first of native memory, or else the first of the process whose heap was walked. */
static const struct sampling *find_sampling(const struct leaks *leaks)
{
    vec_for_each (sampling, &leaks->samplings) {
        uint32_t pid = catalog_pid(leaks->report.trace->catalog, sampling->process);
        if (sampling->is_native == leaks->sampler->is_of_malloc &&
            (sampling->is_native || pid == leaks->graph.origin.pid))
            return sampling;
    }
    return NULL;
}

/* An address means something only in the heap walk of its own recording, and one walk is read. */
static void keep_one_sampling(struct leaks *leaks)
{
    const struct sampling *kept = find_sampling(leaks);
    size_t count = 0;

    leaks->duration = leaks->sampler->followed_time;
    if (!kept || leaks->samplings.count == 1)
        return;
    leaks->duration = elapsed(kept->start, kept->stop);
    vec_for_each (survivor, &leaks->survivors) {
        if (survivor->process == kept->process && survivor->time >= kept->start &&
            survivor->time < kept->next_start)
            leaks->survivors.items[count++] = *survivor;
    }
    leaks->survivors.count = count;
    add_sentence(&leaks->report.summary,
                 "Of %zu recordings of leaks, this is only the first of process %u; open each file "
                 "alone to see the others.",
                 leaks->samplings.count, catalog_pid(leaks->report.trace->catalog, kept->process));
}

/* Leaves just the survivors that are in the graph, each with its object. */
static struct error *find_survivors(struct leaks *leaks)
{
    CLEANUP(heap_index_deinit) struct heap_index index = {0};

    TRY(heap_index_init(&index, &leaks->graph));
    vec_for_each (survivor, &leaks->survivors) {
        uint32_t object = heap_index_find(&index, survivor->address);
        if (object == NO_OBJECT)
            continue;
        leaks->survivors.items[leaks->objects.count] = *survivor;
        TRY(vec_push(&leaks->objects, object));
    }
    leaks->survivors.count = leaks->objects.count;
    return NULL;
}

/*
 * The libraries' frames around a line change as the JIT inlines them, and with each await that does
 * or does not complete at once. They would tear one leak into many rows.
 */
static struct error *keep_own_frames(struct leaks *leaks, struct frame_stack stack, uint32_t *id)
{
    CLEANUP(vec_deinit) VEC(uint32_t) own = {0};

    for (size_t i = 0; i < stack.depth; i++) {
        if (frame_get(leaks->report.trace->frames, stack.frames[i])->owner == OWNER_USER)
            TRY(vec_push(&own, stack.frames[i]));
    }
    return own.count > 0 ? intern(&leaks->stacks, own.items, own.count * sizeof(*own.items), id)
                         : NULL;
}

static struct error *add_to_row(struct leaks *leaks, const struct sample *sample, uint32_t object,
                                uint32_t path)
{
    struct leak_key key = {sample->label, .path = path};
    struct tally tally = tally_of(sample);
    struct frame_stack stack;
    uint32_t row;

    TRY(metric_lines(&live_metric, leaks->report.trace, sample->site, &stack));
    TRY(frame_stack_intern(&leaks->stacks, &stack, &key.origin));
    TRY(keep_own_frames(leaks, stack, &key.origin));
    TRY(intern(&leaks->keys, &key, sizeof(key), &row));
    if (row == leaks->rows.count)
        TRY(vec_push(&leaks->rows, (struct leak){key, stack, object}));
    tally_add(&leaks->rows.items[row].tally, &tally);
    tally_add(&leaks->total, &tally);
    return vec_push(&leaks->alive, (struct survivor){object, tally.weight, stack});
}

static struct error *add_survivor(struct leaks *leaks, const struct sample *sample, uint32_t object)
{
    if (field_path_root(&leaks->paths, object)->is_unreachable && !leaks->graph.why_incomplete)
        return NULL;
    return add_to_row(leaks, sample, object, field_path_of(&leaks->paths, object));
}

static int by_weight(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    int order = COMPARE(b->tally.weight, a->tally.weight) ?: COMPARE(a->example, b->example);

    return order ?: COMPARE(a->key.origin, b->key.origin);
}

static void summarise(struct leaks *leaks)
{
    struct report *report = &leaks->report;

    if (leaks->rows.count == 0)
        add_sentence(&report->summary, "%s",
                     leaks->graph.why_incomplete
                         ? "The heap walk is incomplete, so what is still alive is not known."
                         : "None of the sampled objects is still alive.");
    else
        add_sentence(&report->summary, "About %s that was allocated in %s is still alive.",
                     human_bytes(leaks->total.weight).text, human_duration(leaks->duration).text);
    if (report->findings.all.count == 0 && !leaks->graph.why_incomplete)
        add_sentence(&report->summary,
                     "No one place has gained much. If the process grew by more, "
                     "'clrlens heap suspects TARGET' tells what is outside its heap.");
}

static struct error *conclude_native(struct leaks *leaks)
{
    struct report *report = &leaks->report;

    TRY(sampler_finish_native(leaks->sampler));
    keep_one_sampling(leaks);
    vec_for_each (block, &leaks->survivors)
        TRY(add_to_row(leaks, block, NO_OBJECT, 0));
    vec_sort(&leaks->rows, by_weight);
    TRY(add_native_leak_findings(report, leaks->alive.items, leaks->alive.count));
    if (leaks->rows.count == 0)
        add_sentence(&report->summary, "No sampled block of native memory is left.");
    else
        add_sentence(&report->summary,
                     "About %s of native memory that was allocated in %s has not been freed.",
                     human_bytes(leaks->total.weight).text, human_duration(leaks->duration).text);
    if (report->findings.all.count == 0)
        add_sentence(&report->summary, "No one place has gained much.");
    return NULL;
}

static struct error *conclude(struct report *report)
{
    struct leaks *leaks = leaks_of(report);

    if (leaks->sampler->is_of_malloc)
        return conclude_native(leaks);
    TRY(heap_builder_finish(leaks->builder, report->trace->catalog, report->trace->info,
                            &leaks->graph));
    keep_one_sampling(leaks);
    TRY(find_survivors(leaks));
    TRY(root_set_init(&leaks->roots, &leaks->graph, NULL));
    TRY(shortest_paths_init(&leaks->shortest, &leaks->roots));
    TRY(field_paths_init(&leaks->paths, &leaks->shortest, leaks->objects.items,
                         leaks->objects.count));
    for (size_t i = 0; i < leaks->objects.count; i++)
        TRY(add_survivor(leaks, &leaks->survivors.items[i], leaks->objects.items[i]));
    vec_sort(&leaks->rows, by_weight);
    if (leaks->alive.count > 0)
        TRY(add_leak_findings(report, &leaks->shortest, leaks->alive.items, leaks->alive.count));
    summarise(leaks);
    return NULL;
}

enum {
    AGE_COLUMN = 3,
    OWNER_PATH_COLUMN = 7,
};

static const struct column columns[] = {
    {"type"},
    {"live_bytes", COLUMN_BYTES, COLUMN_SUMMED},
    {"count", COLUMN_COUNT, COLUMN_SUMMED},
    [AGE_COLUMN] = {"age", COLUMN_COUNT},
    {"samples", COLUMN_COUNT},
    {"stack", COLUMN_STACK},
    {"path", COLUMN_PATH, COLUMN_HIDDEN},
    [OWNER_PATH_COLUMN] = {"owner_path", COLUMN_PATH},
};

/* The line is the point of this table, so programs get it too. */
static struct error *stack_cell(struct leaks *leaks, const struct table *table,
                                struct frame_stack stack, struct value *cell)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    TRY(report_stack_cell(&leaks->report, table, stack, cell));
    for (size_t i = 0; i < stack.depth && !table_is_for_people(table); i++) {
        const struct frame *frame = frame_get(leaks->report.trace->frames, stack.frames[i]);
        const char *copy;
        if (frame->line == 0)
            continue;

        buffer_printf(&text, "%s in %s:%" PRIu32, frame->name, frame->file, frame->line);
        TRY(arena_take_text(&leaks->arena, &text, &copy));
        leaks->report.stack_cell.items.items[i] = value_text(copy);
        leaks->report.stack_cell.items.items[i].frame = frame;
    }
    return NULL;
}

static struct error *write_table(struct report *report, struct table *table)
{
    struct leaks *leaks = leaks_of(report);
    bool has_objects = !leaks->sampler->is_of_malloc;
    struct column shown[ARRAY_SIZE(columns)];
    const struct table_spec spec = {"leaks", "rows", TABLE_COLUMNS(shown), .top = ROWS_FOR_PEOPLE};

    memcpy(shown, columns, sizeof(shown));
    shown[AGE_COLUMN].flags = shown[OWNER_PATH_COLUMN].flags = has_objects ? 0 : COLUMN_HIDDEN;
    TRY(table_begin(table, &spec));
    vec_for_each (leak, &leaks->rows) {
        struct value stack = value_null(), path = value_null();
        struct owner_path owner_path = {0};
        if (table_shows_next(table))
            TRY(stack_cell(leaks, table, leak->stack, &stack));
        if (table_shows_next(table) && has_objects) {
            TRY(field_path_describe(&leaks->paths, leak->example, &leaks->arena, &path));
            TRY(field_path_describe_owner(&leaks->paths, leak->example, &leaks->arena,
                                          &owner_path));
        }
        TRY(table_row(table,
                      (struct value[]){
                          value_text(frame_get(report->trace->frames, leak->key.label)->name),
                          value_uint(leak->tally.weight),
                          value_uint(tally_count(&leak->tally)),
                          value_if(has_objects, value_uint(tally_age(&leak->tally))),
                          value_uint(leak->tally.samples),
                          stack,
                          path,
                          owner_path.steps,
                      }));
    }
    return table_end(table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    const struct leaks *leaks = leaks_of(report);

    if (leaks->graph.why_incomplete)
        TRY(table_remark(table, "\nRows and fields are missing: %s.", leaks->graph.why_incomplete));
    TRY(report_remark_unfollowed(leaks->sampler->unfollowed, table));
    if (leaks->rows.count == 0)
        return NULL;
    if (leaks->sampler->is_of_malloc)
        return table_remark(
            table,
            "\nBlocks that are in use, or that wait for a finalizer, are listed too: "
            "a leak is what grows with the duration. %s",
            leaks->sampler->caveat);
    return table_remark(table, "\nAge counts the collections survived. %s", leaks->sampler->caveat);
}

const struct report_kind leaks_report = {
    .name = "leaks",
    .events = "sampled objects with a heap walk",
    .size = sizeof(struct leaks),
    .subscribe = subscribe,
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
