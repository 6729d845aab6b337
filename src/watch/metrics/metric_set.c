#include "watch/metrics/metric_set.h"

#include <math.h>

#include "base/clock.h"

/* Most intervals may have no measurement, and a scrape should still see the last that had. */
#define QUANTILE_LIFETIME MINUTE

enum {
    MAX_KEY_SIZE = 2048,
    MAX_HELP_SIZE = 1024,
};

struct stored_series {
    struct metric_family family;
    const char *suffix;
    const char *labels;
    int64_t updated_at;
    int64_t round;
    int64_t interval;
    double value;

    /* Of a counter: as the round began, and what it has brought. */
    double earlier_value, earlier_total;
    double increase, total;
};

void metric_set_deinit(struct metric_set *set)
{
    vec_deinit(&set->series);
    interner_deinit(&set->keys);
    interner_deinit(&set->texts);
    buffer_deinit(&set->key);
    *set = (struct metric_set){set->max_series, set->dropped_values};
}

static bool counts_up(const struct stored_series *series)
{
    return series->family.type == METRIC_COUNTER || *series->suffix;
}

static struct error *create_series(struct metric_set *set, const struct metric_value *value,
                                   uint32_t *id)
{
    struct stored_series series = {value->family, .round = INT64_MIN};
    const char *help = value->family.help;

    TRY(intern_text(&set->texts, value->family.name, &series.family.name));
    TRY(intern_text(&set->texts, strlen(help) <= MAX_HELP_SIZE ? help : value->family.name,
                    &series.family.help));
    TRY(intern_text(&set->texts, value->suffix ?: "", &series.suffix));
    TRY(vec_reserve(&set->series, set->series.count + 1));
    TRY(intern(&set->keys, set->key.data, set->key.size, id));
    series.labels = interner_get(&set->keys, *id);
    return vec_push(&set->series, series);
}

static double or_zero(double number)
{
    return isfinite(number) ? number : 0;
}

/* A total makes up for rounds that were missed, and the increase for a total that began anew. */
static void count_up(struct stored_series *series, const struct metric_value *value,
                     bool is_new_round)
{
    if (is_new_round) {
        series->earlier_value = series->value;
        series->earlier_total = TAKE_AND_RESET(series->total, 0);
        series->increase = 0;
    }
    series->increase += fmax(or_zero(value->value), 0);
    series->total += or_zero(value->total);
    series->value =
        series->earlier_value + fmax(series->increase, series->total - series->earlier_total);
}

struct error *metric_set_add(struct metric_set *set, const struct metric_value *value)
{
    struct buffer *key = &set->key;
    uint32_t id;

    buffer_clear(key);
    buffer_append(key, value->labels, strlen(value->labels) + 1);
    buffer_puts(key, value->family.name);
    buffer_puts(key, value->suffix ?: "");
    TRY(buffer_check(key));
    if (!interner_find(&set->keys, key->data, key->size, &id)) {
        if (set->series.count >= set->max_series || key->size > MAX_KEY_SIZE) {
            set->dropped_values++;
            return NULL;
        }
        TRY(create_series(set, value, &id));
    }

    struct stored_series *series = &set->series.items[id];
    bool is_new_round = TAKE_AND_RESET(series->round, value->round) != value->round;
    series->updated_at = clock_monotonic();
    series->interval = value->interval;
    if (counts_up(series))
        count_up(series, value, is_new_round);
    else if (is_new_round || series->family.type == METRIC_SUMMARY)
        series->value = value->value;
    else
        series->value += value->value;
    return NULL;
}

struct metric_sum metric_set_sum(const struct metric_set *set, const char *name)
{
    struct metric_sum sum = {NAN, NAN};
    uint32_t id;

    if (!interner_find(&set->texts, name, strlen(name), &id))
        return sum;
    vec_for_each (series, &set->series) {
        if (series->family.name != interner_get(&set->texts, id))
            continue;
        sum.value = or_zero(sum.value) + series->value;
        sum.rate =
            or_zero(sum.rate) + or_zero(series->increase * SECOND / (double)series->interval);
    }
    return sum;
}

void metric_set_expose(const struct metric_set *set, const char *target_labels, int64_t max_age,
                       struct exposition *exposition)
{
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    int64_t now = clock_monotonic();

    vec_for_each (series, &set->series) {
        bool is_quantile = series->family.type == METRIC_SUMMARY;
        if (!counts_up(series) &&
            now - series->updated_at > (is_quantile ? MAX(max_age, QUANTILE_LIFETIME) : max_age))
            continue;
        buffer_clear(&labels);
        buffer_printf(&labels, "%s%s%s", target_labels, *series->labels ? "," : "", series->labels);
        exposition_add_part(exposition, &series->family, series->suffix, buffer_string(&labels),
                            series->value);
    }
    exposition->has_failed |= labels.failed;
}
