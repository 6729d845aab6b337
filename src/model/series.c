#include "model/series.h"

#include <math.h>
#include <stdio.h>

double series_value(const struct series *series, size_t age)
{
    if (age >= MIN(series->count, SERIES_HISTORY))
        return NAN;
    return series->history[(series->count - 1 - age) % SERIES_HISTORY];
}

static struct human human_amount(double amount, enum series_measure measure)
{
    struct human human;
    bool fits = amount < 1e15;

    if (measure == MEASURE_BYTES && fits)
        return human_bytes((uint64_t)llround(amount));
    if (measure == MEASURE_SECONDS && amount > 0 && amount < 1e9)
        return human_duration(llround(amount * SECOND));
    if (measure == MEASURE_PERCENT && fits)
        return human_percent(amount / 100);
    if (measure == MEASURE_SECONDS)
        snprintf(human.text, sizeof(human.text), amount > 0 ? "%.3g s" : "%g ms", amount);
    else if (fits && (amount >= 1000 || amount == floor(amount)))
        human = human_count((uint64_t)llround(amount));
    else
        snprintf(human.text, sizeof(human.text), "%.4g", amount);
    return human;
}

struct human series_reading(const struct series *series)
{
    double value = series_value(series, 0);
    struct human human = {"-"};

    /* An interval is never exact, and one event in each is not to read as 0.999/s. */
    if (series->kind == SERIES_COUNTER && series->measure == MEASURE_NUMBER && fabs(value) > 0.95)
        value = round(value * 10) / 10;
    if (series->is_nan)
        human = (struct human){"NaN"};
    else if (!isnan(value))
        snprintf(human.text, sizeof(human.text), "%s%.28s%s", value < 0 ? "-" : "",
                 human_amount(fabs(value), series->measure).text,
                 series->kind == SERIES_COUNTER ? "/s" : "");
    return human;
}
