#include "analysis/counters/counters.h"

#include <math.h>
#include <strings.h>

#include "base/suggest.h"
#include "base/wording.h"

enum {
    MAX_WARNINGS = 50
};

static const struct unit {
    const char *name;
    enum series_measure measure;
    double scale;
    const char *provider; /* if it is known to mean this only there */
} units[] = {
    {"B", MEASURE_BYTES, 1},     {"By", MEASURE_BYTES, 1},
    {"bytes", MEASURE_BYTES, 1}, {"MB", MEASURE_BYTES, 1e6, RUNTIME_COUNTERS},
    {"s", MEASURE_SECONDS, 1},   {"ms", MEASURE_SECONDS, 1e-3},
    {"%", MEASURE_PERCENT, 1},
};

void counters_deinit(struct counters *counters)
{
    counter_selectors_deinit(&counters->selectors);
    vec_deinit(&counters->all);
    instruments_deinit(&counters->instruments);
    interner_deinit(&counters->sources);
    map_deinit(&counters->meter_sources);
    interner_deinit(&counters->keys);
    interner_deinit(&counters->warnings);
    arena_deinit(&counters->arena);
    buffer_deinit(&counters->key);
}

struct error *counters_warn(struct counters *counters, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint32_t known = interner_count(&counters->warnings);
    uint32_t id;
    va_list arguments;

    if (known >= MAX_WARNINGS)
        return NULL;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    TRY(buffer_check(&text));
    TRY(intern_string(&counters->warnings, buffer_string(&text), &id));
    if (id == known)
        notify(counters->observer, NOTICE_WARNING, "%s", buffer_string(&text));
    return NULL;
}

struct error *counters_begin_table(struct counters *counters, struct table *table)
{
    counters->table = table;
    return reading_rows_begin(table);
}

/* The runtime declares these two as counters, so their total is the level and their rate noise. */
static bool is_level_in_disguise(const struct reading *reading)
{
    return reading->kind == SERIES_COUNTER && strcmp(reading->provider, RUNTIME_COUNTERS) == 0 &&
           (strcmp(reading->name, "dotnet.thread_pool.queue.length") == 0 ||
            strcmp(reading->name, "dotnet.thread_pool.thread.count") == 0);
}

static struct error *find_source(struct counters *counters, const struct counter_selector *selector,
                                 const char *provider, uint32_t *source)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};

    buffer_u64(&key, (uintptr_t)selector);
    buffer_puts(&key, provider);
    TRY(buffer_check(&key));
    return intern(&counters->sources, key.data, key.size, source);
}

struct error *counters_claim(struct counters *counters, const char *meter, const char *name,
                             bool *is_selected)
{
    const struct counter_selector *selector =
        counter_selectors_find(&counters->selectors, meter, name, true);
    uint32_t source;

    *is_selected = selector;
    if (!selector || interner_count(&counters->sources) >= MAX_COUNTERS)
        return NULL;
    TRY(find_source(counters, selector, meter, &source));
    return map_put(&counters->meter_sources, source, true);
}

static struct error *create_counter(struct counters *counters, const struct reading *reading)
{
    struct arena *arena = &counters->arena;
    struct counter *counter;

    TRY_ALLOC(counter = arena_new(arena, struct counter));
    struct series *series = &counter->series;
    TRY_ALLOC(series->provider = arena_string(arena, reading->provider));
    TRY_ALLOC(series->name = arena_string(arena, reading->name));
    TRY_ALLOC(series->tags = arena_string(arena, reading->tags));
    TRY_ALLOC(series->statistic = arena_string(arena, reading->statistic));
    TRY_ALLOC(series->unit = arena_string(arena, reading->unit));
    series->kind = is_level_in_disguise(reading) ? SERIES_UP_DOWN : reading->kind;
    counter->selector = counter_selectors_find(&counters->selectors, reading->provider,
                                               reading->name, reading->is_from_meter);
    TRY(find_source(counters, counter->selector, reading->provider, &counter->source));
    counter->is_from_meter = reading->is_from_meter;
    counter->scale = 1;
    for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++) {
        if (strcmp(unit->name, series->unit) == 0 &&
            (!unit->provider || strcmp(unit->provider, series->provider) == 0)) {
            series->measure = unit->measure;
            counter->scale = unit->scale;
        }
    }
    return vec_push(&counters->all, counter);
}

/* Leaves `*counter` NULL if there is no room for another. */
static struct error *find_counter(struct counters *counters, const struct reading *reading,
                                  unsigned duplicate, struct counter **counter)
{
    struct buffer *key = &counters->key;
    uint32_t id;

    buffer_clear(key);
    buffer_printf(key, "%s%c%s%c%s%c%s%c%d %u", reading->provider, 0, reading->name, 0,
                  reading->tags, 0, reading->statistic, 0, reading->is_from_meter, duplicate);
    TRY(buffer_check(key));
    if (!interner_find(&counters->keys, key->data, key->size, &id)) {
        if (counters->all.count >= MAX_COUNTERS)
            return counters_warn(counters, "series beyond the first %s are left out",
                                 human_count(MAX_COUNTERS).text);
        TRY(create_counter(counters, reading));
        TRY(intern(&counters->keys, key->data, key->size, &id));
    }
    *counter = counters->all.items[id];
    return NULL;
}

static bool is_wanted(const struct counters *counters, const struct counter *counter)
{
    return counter->selector &&
           (counter->is_from_meter || !map_find(&counters->meter_sources, counter->source));
}

/* Globs overlap, so more selectors than its own may have been waiting for it. */
static void note_heard(struct counters *counters, struct counter *counter)
{
    if (TAKE_AND_RESET(counter->was_heard, true))
        return;
    vec_for_each (selector, &counters->selectors.all)
        selector->was_heard |= counter_selector_matches(
            selector, counter->series.provider, counter->series.name, counter->is_from_meter);
}

static bool has_had_turn(const struct counter *counter, const struct reading *reading)
{
    return reading->collected_at > 0 && counter->time >= reading->collected_at;
}

struct error *counters_add(struct counters *counters, const struct reading *reading)
{
    struct counter *counter = NULL;
    double value = reading->value;

    if (counters->sink)
        return counters->sink(counters, reading);
    /* Instruments may share a name, and their ids do not outlast a session; their order does. */
    for (unsigned duplicate = 0; !counter || has_had_turn(counter, reading); duplicate++) {
        counter = NULL;
        TRY(find_counter(counters, reading, duplicate, &counter));
        if (!counter)
            return NULL;
    }
    if (is_level_in_disguise(reading))
        value = reading->total;
    else if (reading->kind == SERIES_COUNTER)
        value = reading->interval > 0 ? value * SECOND / (double)reading->interval : NAN;
    series_push(&counter->series, value * counter->scale);
    counter->series.is_nan = !reading->is_empty && isnan(reading->value);
    counter->time = reading->time;
    counters->reading_count++;
    if (!is_wanted(counters, counter) || reading->is_empty)
        return NULL;
    note_heard(counters, counter);
    return counters->table ? reading_rows_add(counters->table, reading, &counter->series) : NULL;
}

void counters_note_gaps(struct counters *counters, int64_t since)
{
    vec_for_each (each, &counters->all) {
        if ((*each)->is_from_meter && (*each)->time < since)
            series_push(&(*each)->series, NAN);
    }
}

static int compare_series(const void *left, const void *right)
{
    const struct series *a = *(const struct series *const *)left;
    const struct series *b = *(const struct series *const *)right;
    int order = strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);

    order = order ?: strverscmp(a->tags, b->tags);
    return order ?: strverscmp(a->statistic, b->statistic) ?: COMPARE(a, b);
}

struct error *counters_list(const struct counters *counters, series_list *list)
{
    list->count = 0;
    vec_for_each (selector, &counters->selectors.all) {
        size_t first = list->count;
        vec_for_each (each, &counters->all) {
            if ((*each)->selector == selector && is_wanted(counters, *each))
                TRY(vec_push(list, &(*each)->series));
        }
        if (list->count == first && !selector->was_heard)
            TRY(vec_push(list, &selector->placeholder));
        qsort(list->items + first, list->count - first, sizeof(void *), compare_series);
    }
    return NULL;
}

static struct error *silence_of(const struct counters *counters,
                                const struct counter_selector *selector)
{
    struct suggestions near = {.typed = selector->name};

    if (is_glob(selector->provider))
        return error_hint(
            error_new("nothing that matches %s has given a value", selector->provider),
            reword("A list of the counters shows what the process offers."));
    if (!selector->name)
        return error_hint(error_new("%s has given no value", selector->provider),
                          "The process has no EventSource or Meter of exactly that name, or has "
                          "not used it yet.");
    vec_for_each (each, &counters->all) {
        if (!(*each)->selector && strcasecmp((*each)->series.provider, selector->provider) == 0)
            suggestions_offer(&near, (*each)->series.name);
    }
    struct error *error =
        error_new("%s[%s] has given no value", selector->provider, selector->name);
    if (near.count > 0)
        return error_suggest(error, &near);
    return error_hint(error, reword("Selecting %s shows those that have one."), selector->provider);
}

void counters_report_silence(struct counters *counters)
{
    vec_for_each (selector, &counters->selectors.all) {
        if (!selector->was_heard && !TAKE_AND_RESET(selector->was_reported, true))
            notify_error(counters->observer, silence_of(counters, selector));
    }
}
