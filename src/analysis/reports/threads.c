/* Threads that came and went, and how the thread pool chose its size. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "analysis/reports/stacks.h"
#include "base/units.h"
#include "clr/providers.h"

enum change_kind {
    THREAD_STARTED,
    THREAD_STOPPED,
    WORKER_STARTED,
    WORKER_STOPPED,
    POOL_RESIZED,
    CHANGE_KINDS
};

static const char *const change_names[] = {
    "thread started", "thread stopped", "worker started", "worker stopped", "pool resized",
};

enum {
    REASON_STARVATION = 6,
    REASON_BLOCKING = 8,
    HIGH_START_RATE = 20,
    MANY_STARTS = 100,
    SEVERAL_STARVATIONS = 3, /* one is half a second, which a pause or a busy machine may take */
    MANY_RESIZES = 3,
    MANY_BLOCKED_WORKERS = 8,
};

struct change {
    enum change_kind kind;
    uint32_t process;
    uint64_t tid;
    int64_t time;
    uint64_t workers;   /* after a change of the pool */
    const char *reason; /* NULL if none */
    uint64_t creator;   /* its site plus one, or 0 */
};

struct managed_thread {
    uint64_t tid;
    uint64_t creator;
};

struct threads {
    struct report report;
    VEC(struct change) changes;
    VEC(struct managed_thread) managed;
    struct map managed_ids;
    struct interner reasons;
    uint64_t counts[CHANGE_KINDS];
    uint64_t starved;
    uint64_t blocked;
    uint64_t most_workers;
    struct profile wall;
    struct breakdown creators;
    struct breakdown resizes;
};

static struct threads *threads_of(const struct report *report)
{
    return CONTAINER_OF(report, struct threads, report);
}

static struct error *add_change(struct threads *threads, const struct event *event,
                                struct change change, const struct value *reason)
{
    if (!threads->report.trace->is_picked)
        return NULL;
    if (reason && reason->kind == VALUE_NAMED && strcmp(reason->text, "None") != 0)
        TRY(intern_text(&threads->reasons, reason->text, &change.reason));
    change.process = event->process;
    change.tid = change.tid ?: event->tid;
    change.time = event->time;
    threads->counts[change.kind]++;
    threads->most_workers = MAX(threads->most_workers, change.workers);
    return vec_push(&threads->changes, change);
}

/* The runtime's id for a thread is an address, which leaves the highest bits free. */
static struct error *find_managed(struct threads *threads, const struct event *event, uint64_t id,
                                  struct managed_thread **thread)
{
    uint64_t key = id ^ (uint64_t)event->process << 48;
    return vec_entry(&threads->managed, &threads->managed_ids, key, thread);
}

static struct error *on_creating(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct threads *threads = context;
    struct managed_thread *thread;
    uint32_t site;

    TRY(find_managed(threads, event, fields[0].uint, &thread));
    TRY(symbolizer_site(threads->report.trace->symbolizer, event, &site));
    thread->creator = (uint64_t)site + 1;
    return NULL;
}

static struct error *on_created(void *context, const struct event *event,
                                const struct value *fields)
{
    struct managed_thread *thread;

    TRY(find_managed(context, event, fields[0].uint, &thread));
    thread->tid = fields[1].uint;
    struct change change = {THREAD_STARTED, .tid = thread->tid,
                            .creator = TAKE_AND_RESET(thread->creator, 0)};
    return add_change(context, event, change, &fields[2]);
}

static struct error *on_terminated(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct managed_thread *thread;

    TRY(find_managed(context, event, fields[0].uint, &thread));
    return add_change(context, event, (struct change){THREAD_STOPPED, .tid = thread->tid}, NULL);
}

static struct error *on_worker(void *context, const struct event *event, const struct value *fields)
{
    bool is_start = event->type->opcode == OPCODE_START;
    struct change change = {is_start ? WORKER_STARTED : WORKER_STOPPED, .workers = fields[0].uint};

    return add_change(context, event, change, NULL);
}

static struct error *on_resize(void *context, const struct event *event, const struct value *fields)
{
    struct threads *threads = context;

    if (threads->report.trace->is_picked) {
        threads->starved += fields[1].uint == REASON_STARVATION;
        threads->blocked += fields[1].uint == REASON_BLOCKING;
    }
    return add_change(threads, event, (struct change){POOL_RESIZED, .workers = fields[0].uint},
                      &fields[1]);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "ThreadCreating", on_creating, {"ID"}},
    {CLR_RUNTIME, "ThreadCreated", on_created, {"ManagedThreadID", "OSThreadID", "Flags"}},
    {CLR_RUNTIME, "ThreadTerminated", on_terminated, {"ManagedThreadID"}},
    {CLR_RUNTIME, "ThreadPoolWorkerThreadSt*", on_worker, {"ActiveWorkerThreadCount"}},
    {CLR_RUNTIME,
     "ThreadPoolWorkerThreadAdjustmentAdjustment",
     on_resize,
     {"NewWorkerThreadCount", "Reason"}},
    {0},
};

static struct error *subscribe(struct report *report)
{
    return profile_init(&threads_of(report)->wall, &wall_metric, report->trace);
}

static void deinit(struct report *report)
{
    struct threads *threads = threads_of(report);

    vec_deinit(&threads->changes);
    vec_deinit(&threads->managed);
    map_deinit(&threads->managed_ids);
    interner_deinit(&threads->reasons);
    profile_deinit(&threads->wall);
    breakdown_deinit(&threads->creators);
    breakdown_deinit(&threads->resizes);
}

static bool is_empty(const struct report *report)
{
    return threads_of(report)->changes.count == 0 && report->findings.all.count == 0;
}

static struct error *creator_of(const struct report *report, const struct change *change,
                                struct frame_stack *stack)
{
    *stack = (struct frame_stack){0};
    if (change->creator == 0)
        return NULL;
    return symbolizer_frames(report->trace->symbolizer, (uint32_t)change->creator - 1, stack);
}

/* Where the pool's workers waited in the midst of their work, and how long they had work. */
static struct error *find_blocking(struct threads *threads, struct breakdown *blocking,
                                   uint64_t *working)
{
    *working = 0;
    vec_for_each (entry, &threads->wall.sums.all) {
        struct group group = {.tally = entry->tally, .site = entry->key.stack};
        TRY(profile_frames(&threads->wall, entry, &group.key.stack));
        if (!stack_is_pool_work(threads->report.trace->frames, group.key.stack))
            continue;
        *working += entry->tally.weight;
        if (entry->tally.traits == SAMPLE_WAITING)
            TRY(breakdown_add(blocking, &threads->report, group));
    }
    return NULL;
}

static void append_pool_trouble(const struct threads *threads, struct buffer *text)
{
    if (threads->starved > 0)
        add_sentence(text,
                     "The thread pool starved %s time%s: work waited, and no worker came free.",
                     human_count(threads->starved).text, plural(threads->starved));
    if (threads->blocked > 0)
        add_sentence(text, "The pool was resized %s time%s for workers that block on tasks.",
                     human_count(threads->blocked).text, plural(threads->blocked));
}

/* A pool that grew before the recording shows only in its samples. */
static struct error *judge_starvation(struct threads *threads)
{
    CLEANUP(breakdown_deinit) struct breakdown blocking = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct report *report = &threads->report;
    struct finding finding = {FINDING_STARVATION};
    struct tally share;
    struct place place;
    uint64_t working;

    TRY(find_blocking(threads, &blocking, &working));
    TRY(place_of_heaviest(report, &blocking, &place, &share));
    double workers = (double)report_rate(report, share.weight) / SECOND;
    bool has_starved = threads->starved > 0 || threads->blocked >= MANY_RESIZES;
    bool has_lasted = threads->starved >= SEVERAL_STARVATIONS || threads->blocked >= MANY_RESIZES;
    bool is_on_tasks = place.wait == WAIT_FOR_TASK, are_many = workers >= MANY_BLOCKED_WORKERS;
    /* The runtime's sampler takes native code for waiting, but only so many threads can run. */
    bool may_be_running = place.wait == WAIT_UNKNOWN && threads->wall.sampler->is_approximate &&
                          workers <= report->trace->info->processors;
    if (!has_starved && !(is_on_tasks && are_many))
        return NULL;
    append_pool_trouble(threads, &text);
    if (threads->wall.total.samples == 0) {
        finding.severity = warning_if(has_lasted);
        add_sentence(&text, "Without samples of threads, it is not known where they wait.");
    } else if (share.weight <= working / 3 || may_be_running) {
        add_sentence(&text, "Its workers were busy, and not blocked in any one place.");
    } else {
        finding = finding_at(FINDING_STARVATION,
                             has_starved && are_many ? SEVERITY_CRITICAL
                                                     : warning_if(has_lasted || are_many),
                             &place);
        finding.next = (struct next_step){"report cpu", reword("for waiting, by stack")};
        add_sentence(&text, "On average %.1f workers of the pool were blocked%s in %s.%s", workers,
                     is_on_tasks ? " on a task" : "", place.text,
                     is_on_tasks ? " An await in place of .Result or .Wait() frees them." : "");
    }
    TRY(buffer_check(&text));
    return findings_add(&report->findings, &finding, "%s", buffer_string(&text));
}

static struct error *judge_starts(struct threads *threads)
{
    struct report *report = &threads->report;
    uint64_t started = threads->counts[THREAD_STARTED];
    struct tally share;
    struct place place;

    if (started < MANY_STARTS || report_rate(report, started) < HIGH_START_RATE)
        return NULL;
    TRY(place_of_heaviest(report, &threads->creators, &place, &share));

    struct finding finding = finding_at(FINDING_THREAD_CHURN, SEVERITY_WARNING, &place);
    return findings_add(&report->findings, &finding, "It starts %s threads a second, mostly in %s.",
                        human_count(report_rate(report, started)).text, place.text);
}

static struct error *conclude(struct report *report)
{
    struct threads *threads = threads_of(report);
    const uint64_t *counts = threads->counts;
    struct buffer *summary = &report->summary;

    vec_for_each (change, &threads->changes) {
        struct group group = {.tally = {.weight = 1, .heaviest = change->workers}};
        group.key.names[FIGURE_LABEL] = change->reason;
        group.site = (uint32_t)change->creator - 1;
        TRY(creator_of(report, change, &group.key.stack));
        if (change->kind == POOL_RESIZED)
            TRY(breakdown_add(&threads->resizes, report, group));
        else if (group.key.stack.depth > 0)
            TRY(breakdown_add(&threads->creators, report, group));
    }
    add_sentence(summary, "%s thread%s started.", human_count(counts[THREAD_STARTED]).text,
                 plural(counts[THREAD_STARTED]));
    if (counts[THREAD_STOPPED] > 0)
        add_sentence(summary, "%s stopped.", human_count(counts[THREAD_STOPPED]).text);
    if (counts[WORKER_STARTED] + counts[WORKER_STOPPED] + counts[POOL_RESIZED] > 0)
        add_sentence(summary, "The pool gained %s worker%s, lost %s, and had up to %s.",
                     human_count(counts[WORKER_STARTED]).text, plural(counts[WORKER_STARTED]),
                     human_count(counts[WORKER_STOPPED]).text,
                     human_count(threads->most_workers).text);
    TRY(judge_starvation(threads));
    return judge_starts(threads);
}

static struct error *write_table(struct report *report, struct table *table)
{
    const struct column columns[] = {
        {"pid", COLUMN_ID, report_pid_flags(report)},
        {"time_ms", COLUMN_TIME},
        {"tid", COLUMN_ID},
        {"change", COLUMN_TEXT},
        {"workers", COLUMN_COUNT},
        {"reason", COLUMN_TEXT},
        {"creator", COLUMN_TEXT},
    };
    struct table_spec spec = {"threads", "changes", TABLE_COLUMNS(columns), .top = 15};

    TRY(table_begin(table, &spec));
    vec_for_each (change, &threads_of(report)->changes) {
        struct frame_stack stack;
        TRY(creator_of(report, change, &stack));
        struct value cells[] = {
            report_pid(report, change->process),
            value_milliseconds(change->time),
            value_uint(change->tid),
            value_text(change_names[change->kind]),
            value_if(change->kind >= WORKER_STARTED, value_uint(change->workers)),
            value_text(change->reason),
            value_text(report_culprit(report, stack)),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table resizes = {
        "reasons",
        {{FIGURE_LABEL, {"reason"}},
         TIMES_COLUMN,
         {FIGURE_HEAVIEST, {"most_workers", COLUMN_COUNT}}},
    };
    static const struct breakdown_table creators = {
        "stacks", {TIMES_COLUMN, {FIGURE_CULPRIT, {"creator"}}, STACK_COLUMN}};
    struct threads *threads = threads_of(report);

    TRY(breakdown_append(&threads->resizes, report, "Why the pool was resized", &resizes, 0,
                         table));
    TRY(breakdown_append(&threads->creators, report, "The stacks that started most threads",
                         &creators, 3, table));
    if (threads->counts[THREAD_STOPPED] > 0)
        return NULL;
    return table_remark(table, "\nOnly .NET Framework tells when threads outside the pool stop.");
}

const struct report_kind threads_report = {
    .name = "threads",
    .events = "changes of threads",
    .recorded_with = "the runtime's threading events",
    .ranges = {{CLR_RUNTIME, KEYWORD_THREADING, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct threads),
    .subscribe = subscribe,
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .always_concludes = true,
    .write = write_table,
    .elaborate = elaborate,
};
