#include "watch/metrics/runtime_metrics.h"

#include <math.h>

#include "base/match.h"
#include "watch/metrics/names.h"

#define GENERATION "gc.heap.generation="

enum family_id {
    COLLECTIONS,
    ALLOCATED,
    COMMITTED,
    HEAP_SIZE,
    FRAGMENTATION,
    PAUSE_TIME,
    COMPILED_IL,
    COMPILED_METHODS,
    COMPILATION_TIME,
    CONTENTIONS,
    POOL_THREADS,
    POOL_WORK_ITEMS,
    POOL_QUEUE,
    TIMERS,
    ASSEMBLIES,
    EXCEPTIONS,
    PROCESSORS,
};

/* The runtime declares the pool's threads and queue as counters, but they are levels. */
static const struct {
    const char *instrument;
    struct metric_family family;
} families[] = {
    [COLLECTIONS] = {"dotnet.gc.collections",
                     {"dotnet_gc_collections_total", METRIC_COUNTER,
                      "Garbage collections, by the oldest generation that each collected."}},
    [ALLOCATED] = {"dotnet.gc.heap.total_allocated",
                   {"dotnet_gc_heap_total_allocated_bytes_total", METRIC_COUNTER,
                    "What has been allocated on the managed heap."}},
    [COMMITTED] = {"dotnet.gc.last_collection.memory.committed_size",
                   {"dotnet_gc_last_collection_memory_committed_size_bytes", METRIC_GAUGE,
                    "The memory that the GC had committed at the last collection."}},
    [HEAP_SIZE] = {"dotnet.gc.last_collection.heap.size",
                   {"dotnet_gc_last_collection_heap_size_bytes", METRIC_GAUGE,
                    "The size of each generation after the last collection, with its free space."}},
    [FRAGMENTATION] = {"dotnet.gc.last_collection.heap.fragmentation.size",
                       {"dotnet_gc_last_collection_heap_fragmentation_size_bytes", METRIC_GAUGE,
                        "The free space between objects after the last collection."}},
    [PAUSE_TIME] = {"dotnet.gc.pause.time",
                    {"dotnet_gc_pause_time_seconds_total", METRIC_COUNTER,
                     "The time for which collections have stopped the process."}},
    [COMPILED_IL] = {"dotnet.jit.compiled_il.size",
                     {"dotnet_jit_compiled_il_size_bytes_total", METRIC_COUNTER,
                      "The IL that the JIT has compiled."}},
    [COMPILED_METHODS] = {"dotnet.jit.compiled_methods",
                          {"dotnet_jit_compiled_methods_total", METRIC_COUNTER,
                           "How often the JIT has compiled a method."}},
    [COMPILATION_TIME] = {"dotnet.jit.compilation.time",
                          {"dotnet_jit_compilation_time_seconds_total", METRIC_COUNTER,
                           "The time that the JIT has taken."}},
    [CONTENTIONS] = {"dotnet.monitor.lock_contentions",
                     {"dotnet_monitor_lock_contentions_total", METRIC_COUNTER,
                      "How often a thread has had to wait for a lock."}},
    [POOL_THREADS] = {"dotnet.thread_pool.thread.count",
                      {"dotnet_thread_pool_thread_count", METRIC_GAUGE,
                       "The threads of the thread pool."}},
    [POOL_WORK_ITEMS] = {"dotnet.thread_pool.work_item.count",
                         {"dotnet_thread_pool_work_item_count_total", METRIC_COUNTER,
                          "Work items that the thread pool has completed."}},
    [POOL_QUEUE] = {"dotnet.thread_pool.queue.length",
                    {"dotnet_thread_pool_queue_length", METRIC_GAUGE,
                     "Work items that wait for a thread of the pool."}},
    [TIMERS] = {"dotnet.timer.count", {"dotnet_timer_count", METRIC_GAUGE, "Timers that are set."}},
    [ASSEMBLIES] = {"dotnet.assembly.count",
                    {"dotnet_assembly_count", METRIC_GAUGE, "Assemblies that are loaded."}},
    [EXCEPTIONS] = {"dotnet.exceptions",
                    {"dotnet_exceptions_total", METRIC_COUNTER,
                     "Exceptions that have been thrown, whether they were caught or not."}},
    [PROCESSORS] = {"dotnet.process.cpu.count",
                    {"dotnet_process_cpu_count", METRIC_GAUGE,
                     "The processors that the process may use."}},
};

/* An EventCounter's megabyte is a million bytes. */
static const struct event_counter {
    const char *name;
    enum family_id family;
    double scale;
    const char *tags;
} event_counters[] = {
    {"alloc-rate", ALLOCATED, 1, ""},
    {"gc-committed", COMMITTED, 1e6, ""},
    {"gen-0-size", HEAP_SIZE, 1, GENERATION "gen0"},
    {"gen-1-size", HEAP_SIZE, 1, GENERATION "gen1"},
    {"gen-2-size", HEAP_SIZE, 1, GENERATION "gen2"},
    {"loh-size", HEAP_SIZE, 1, GENERATION "loh"},
    {"poh-size", HEAP_SIZE, 1, GENERATION "poh"},
    {"total-pause-time-by-gc", PAUSE_TIME, 1e-3, ""},
    {"il-bytes-jitted", COMPILED_IL, 1, ""},
    {"methods-jitted-count", COMPILED_METHODS, 1, ""},
    {"time-in-jit", COMPILATION_TIME, 1e-3, ""},
    {"monitor-lock-contention-count", CONTENTIONS, 1, ""},
    {"threadpool-thread-count", POOL_THREADS, 1, ""},
    {"threadpool-completed-items-count", POOL_WORK_ITEMS, 1, ""},
    {"threadpool-queue-length", POOL_QUEUE, 1, ""},
    {"active-timer-count", TIMERS, 1, ""},
    {"assembly-count", ASSEMBLIES, 1, ""},
};

void runtime_metrics_deinit(struct runtime_metrics *metrics)
{
    metric_set_deinit(&metrics->set);
    buffer_deinit(&metrics->labels);
    *metrics = (struct runtime_metrics){metrics->set};
}

static struct error *add(struct runtime_metrics *metrics, enum family_id id, const char *tags,
                         struct metric_value value)
{
    buffer_clear(&metrics->labels);
    if (!append_tag_labels(&metrics->labels, tags)) {
        metrics->set.dropped_values++;
        return NULL;
    }
    value.family = families[id].family;
    value.labels = buffer_string(&metrics->labels);
    return buffer_check(&metrics->labels) ?: metric_set_add(&metrics->set, &value);
}

static struct metric_sum sum_of(const struct runtime_metrics *metrics, enum family_id id)
{
    return metric_set_sum(&metrics->set, families[id].family.name);
}

static struct error *add_instrument(struct runtime_metrics *metrics, const struct reading *reading)
{
    for (enum family_id id = 0; id < ARRAY_SIZE(families); id++) {
        if (strcmp(families[id].instrument, reading->name) != 0)
            continue;
        bool is_level = reading->kind == SERIES_COUNTER && families[id].family.type == METRIC_GAUGE;
        return add(metrics, id, reading->tags,
                   (struct metric_value){.round = reading->collected_at,
                                         reading->interval,
                                         is_level ? reading->total : reading->value,
                                         reading->total});
    }
    return NULL;
}

/* The three counts are not taken at one instant, so a difference may fall for a round. */
static struct error *add_collections(struct runtime_metrics *metrics, const struct reading *reading)
{
    static const char *const tags[] = {GENERATION "gen0", GENERATION "gen1", GENERATION "gen2"};
    size_t generation = (size_t)(reading->name[strlen("gen-")] - '0');

    if (generation >= COUNTED_GENERATIONS)
        return NULL;
    metrics->collections[generation] += reading->value;
    for (size_t i = 0; generation == COUNTED_GENERATIONS - 1 && i < COUNTED_GENERATIONS; i++) {
        double older = i < generation ? metrics->collections[i + 1] : 0;
        double *own = &metrics->own_collections[i];
        *own = fmax(*own, metrics->collections[i] - older);
        TRY(add(metrics, COLLECTIONS, tags[i],
                (struct metric_value){.round = reading->time, reading->interval, NAN, *own}));
    }
    return NULL;
}

static struct error *add_event_counter(struct runtime_metrics *metrics,
                                       const struct reading *reading)
{
    struct metric_value value = {.round = reading->time, reading->interval, reading->value, NAN};

    if (strcmp(reading->name, "gc-heap-size") == 0)
        metrics->heap_bytes = reading->value * 1e6;
    if (strcmp(reading->name, "exception-count") == 0)
        metrics->exception_rate = reading->value * SECOND / (double)MAX(reading->interval, 1);
    if (glob_match("gen-?-gc-count", reading->name))
        return add_collections(metrics, reading);
    if (strcmp(reading->name, "gc-fragmentation") == 0) {
        value.value = round(value.value / 100 * fmax(sum_of(metrics, HEAP_SIZE).value, 0));
        return add(metrics, FRAGMENTATION, "", value);
    }
    for (size_t i = 0; i < ARRAY_SIZE(event_counters); i++) {
        const struct event_counter *counter = &event_counters[i];
        if (strcmp(counter->name, reading->name) != 0)
            continue;
        value.value *= counter->scale;
        if (reading->kind == SERIES_GAUGE && families[counter->family].family.type != METRIC_GAUGE)
            value.total = TAKE_AND_RESET(value.value, NAN);
        return add(metrics, counter->family, counter->tags, value);
    }
    return NULL;
}

static void choose_mechanism(struct runtime_metrics *metrics, bool is_from_meter)
{
    if (metrics->is_from_meter != is_from_meter)
        runtime_metrics_deinit(metrics);
    metrics->is_from_meter = is_from_meter;
}

struct error *runtime_metrics_add(struct runtime_metrics *metrics, const struct reading *reading)
{
    choose_mechanism(metrics, reading->is_from_meter);
    return reading->is_from_meter ? add_instrument(metrics, reading)
                                  : add_event_counter(metrics, reading);
}

/* The Meter has a type's own name, without its namespace, outer types or arguments. */
struct error *runtime_metrics_add_throw(struct runtime_metrics *metrics, const char *type)
{
    CLEANUP(buffer_deinit) struct buffer tag = {0};
    const char *end = type + strcspn(type, "[,"), *start = end;

    while (start > type && !strchr(".+", start[-1]))
        start--;
    buffer_printf(&tag, "error.type=%.*s", (int)(end - start), start);
    choose_mechanism(metrics, false);
    return add(metrics, EXCEPTIONS, buffer_string(&tag), (struct metric_value){.value = 1, NAN});
}

struct error *runtime_metrics_set_processors(struct runtime_metrics *metrics, unsigned count,
                                             int64_t round)
{
    return add(metrics, PROCESSORS, "", (struct metric_value){.round = round, .value = count});
}

/* The Meter has only what the last collection left, to which comes what was allocated since. */
static double estimate_heap(struct runtime_metrics *metrics)
{
    double collections = sum_of(metrics, COLLECTIONS).value;
    double allocated = sum_of(metrics, ALLOCATED).value;
    double left = sum_of(metrics, HEAP_SIZE).value - sum_of(metrics, FRAGMENTATION).value;

    if (TAKE_AND_RESET(metrics->seen_collections, collections) != collections)
        metrics->allocated_before = allocated;
    return (collections > 0 ? left : 0) + allocated - metrics->allocated_before;
}

void runtime_metrics_measure(struct runtime_metrics *metrics, struct signals *signals)
{
    double *values = signals->values;
    bool is_from_meter = metrics->is_from_meter;

    values[SIGNAL_GC_HEAP] = is_from_meter ? estimate_heap(metrics) : metrics->heap_bytes;
    values[SIGNAL_EXCEPTIONS] =
        is_from_meter ? fmax(sum_of(metrics, EXCEPTIONS).rate, 0) : metrics->exception_rate;
    values[SIGNAL_GC_PAUSE] = 100 * sum_of(metrics, PAUSE_TIME).rate;
    values[SIGNAL_POOL_QUEUE] = sum_of(metrics, POOL_QUEUE).value;
}

void runtime_metrics_expose(const struct runtime_metrics *metrics, const char *target_labels,
                            int64_t max_age, struct exposition *exposition)
{
    metric_set_expose(&metrics->set, target_labels, max_age, exposition);
    /* Until there is a type to count by, a query should find 0 and not nothing. */
    if (metrics->set.series.count > 0 && isnan(sum_of(metrics, EXCEPTIONS).value))
        exposition_add(exposition, &families[EXCEPTIONS].family, target_labels, 0);
}

void usage_expose(const struct usage *usage, const char *target_labels,
                  struct exposition *exposition)
{
    static const struct metric_family cpu = {"dotnet_process_cpu_time_seconds_total",
                                             METRIC_COUNTER, "The CPU time of the process."};
    static const struct metric_family memory = {"dotnet_process_memory_working_set_bytes",
                                                METRIC_GAUGE, "The resident size of the process."};
    CLEANUP(buffer_deinit) struct buffer user = {0}, system = {0};

    buffer_printf(&user, "%s,cpu_mode=\"user\"", target_labels);
    buffer_printf(&system, "%s,cpu_mode=\"system\"", target_labels);
    exposition->has_failed |= user.failed || system.failed;
    exposition_add(exposition, &cpu, buffer_string(&user), usage->user_seconds);
    exposition_add(exposition, &cpu, buffer_string(&system), usage->system_seconds);
    exposition_add(exposition, &memory, target_labels, (double)usage->resident_bytes);
}
