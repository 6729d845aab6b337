#include "analysis/counters/reading.h"

#include <math.h>

#include "base/buffer.h"

static const struct column data_columns[] = {
    {"time_ms", COLUMN_TIME}, {"provider", COLUMN_TEXT},  {"counter", COLUMN_TEXT},
    {"tags", COLUMN_TEXT},    {"statistic", COLUMN_TEXT}, {"kind", COLUMN_TEXT},
    {"value", COLUMN_TEXT},   {"unit", COLUMN_TEXT},      {"interval_ms", COLUMN_DURATION},
    {"total", COLUMN_TEXT},
};

static const struct column text_columns[] = {
    {"time_ms", COLUMN_TIME}, {"provider", COLUMN_TEXT}, {"counter", COLUMN_TEXT},
    {"value", COLUMN_TEXT},   {"tags", COLUMN_TEXT},
};

const char *series_kind_name(enum series_kind kind)
{
    static const char *const names[] = {
        [SERIES_GAUGE] = "gauge",
        [SERIES_COUNTER] = "counter",
        [SERIES_UP_DOWN] = "up-down",
        [SERIES_HISTOGRAM] = "histogram",
    };

    return names[kind];
}

struct error *reading_rows_begin(struct table *table)
{
    static const struct table_spec data = {"counters", "values", TABLE_COLUMNS(data_columns),
                                           TABLE_LOG};
    static const struct table_spec text = {"counters", "values", TABLE_COLUMNS(text_columns),
                                           TABLE_LOG};

    return table_begin(table, table_is_for_people(table) ? &text : &data);
}

static struct error *write_text_row(struct table *table, const struct reading *reading,
                                    const struct series *series)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool shows_unit = series->measure == MEASURE_NUMBER && *series->unit;

    buffer_printf(&text, "%s%s%s%s%s", series->statistic, *series->statistic ? " " : "",
                  series_reading(series).text, shows_unit ? " " : "",
                  shows_unit ? series->unit : "");
    TRY(buffer_check(&text));
    const struct value cells[] = {
        value_milliseconds(reading->time), value_text(reading->provider), value_text(reading->name),
        value_text(buffer_string(&text)),  value_text(reading->tags),
    };
    return table_row(table, cells);
}

static struct error *write_data_row(struct table *table, const struct reading *reading)
{
    const struct value cells[] = {
        value_milliseconds(reading->time),
        value_text(reading->provider),
        value_text(reading->name),
        value_text(reading->tags),
        value_text(reading->statistic),
        value_text(series_kind_name(reading->kind)),
        value_real(reading->value),
        value_text(reading->unit),
        value_milliseconds(reading->interval),
        value_if(!isnan(reading->total), value_real(reading->total)),
    };
    return table_row(table, cells);
}

struct error *reading_rows_add(struct table *table, const struct reading *reading,
                               const struct series *series)
{
    return table_is_for_people(table) ? write_text_row(table, reading, series)
                                      : write_data_row(table, reading);
}
