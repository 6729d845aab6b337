#include "watch/metrics/meter_metrics.h"

#include <math.h>
#include <stdio.h>

#include "base/match.h"
#include "watch/metrics/names.h"

/* No process may speak for the daemon or for the runtime. */
static bool is_reserved(const char *name)
{
    static const char *const reserved[] = {"clrlens_*",
                                           "dotnet_gc_*",
                                           "dotnet_jit_*",
                                           "dotnet_process_*",
                                           "dotnet_thread_pool_*",
                                           "dotnet_monitor_*",
                                           "dotnet_timer_*",
                                           "dotnet_assembly_*",
                                           "dotnet_exceptions_*",
                                           "up",
                                           NULL};

    return glob_match_any(reserved, name);
}

static const struct instrument *find_instrument(const struct instruments *instruments,
                                                const struct reading *reading)
{
    vec_for_each (each, &instruments->all) {
        if (strcmp(each->name, reading->name) == 0 &&
            strcmp(each->provider, reading->provider) == 0)
            return each;
    }
    return NULL;
}

static enum metric_type type_of(const struct reading *reading)
{
    if (*reading->statistic)
        return METRIC_SUMMARY;
    return reading->kind == SERIES_COUNTER ? METRIC_COUNTER : METRIC_GAUGE;
}

static struct error *add_count_and_sum(struct metric_set *set, struct metric_value value,
                                       double sum)
{
    value.suffix = "_count";
    value.total = NAN;
    TRY(metric_set_add(set, &value));
    value.suffix = "_sum";
    value.value = sum;
    return metric_set_add(set, &value);
}

struct error *meter_metrics_add(struct metric_set *set, const struct reading *reading,
                                const struct instruments *instruments)
{
    CLEANUP(buffer_deinit) struct buffer name = {0}, labels = {0};
    const struct instrument *instrument = find_instrument(instruments, reading);
    enum metric_type type = type_of(reading);

    if (!instrument || (reading->is_empty && isnan(reading->total)))
        return NULL;
    /* The reading of a histogram's count has no unit, but its name must be that of the rest. */
    append_metric_name(&name, reading->name, instrument->unit, type);
    if (is_reserved(buffer_string(&name)) || !append_tag_labels(&labels, reading->tags)) {
        set->dropped_values++;
        return NULL;
    }
    if (reading->kind == SERIES_HISTOGRAM) {
        char quantile[32];
        snprintf(quantile, sizeof(quantile), "%g", strtod(reading->statistic + 1, NULL) / 100);
        labels_append(&labels, "quantile", quantile);
    }
    TRY(buffer_check(&name) ?: buffer_check(&labels));

    const struct metric_value value = {
        {buffer_string(&name), type,
         *instrument->description ? instrument->description : reading->name},
        .labels = buffer_string(&labels),
        .round = reading->collected_at,
        .interval = reading->interval,
        .value = reading->value,
        .total = reading->total,
    };
    return type == METRIC_SUMMARY && reading->kind == SERIES_COUNTER
               ? add_count_and_sum(set, value, reading->sum)
               : metric_set_add(set, &value);
}
