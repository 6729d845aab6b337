/* What the JIT compiled, and how long that took. */
#include "analysis/compilations.h"
#include "analysis/reports/breakdown_table.h"
#include "base/units.h"

#define MUCH_COMPILING_A_SECOND (100 * MILLISECOND)
#define SLOW_COMPILATION (200 * MILLISECOND)

struct jit {
    struct report report;
    struct compilations compilations;
    struct breakdown tiers;
    bool is_timed;
};

static struct jit *jit_of(const struct report *report)
{
    return CONTAINER_OF(report, struct jit, report);
}

static struct error *subscribe(struct report *report)
{
    return compilations_init(&jit_of(report)->compilations, report->trace);
}

static void deinit(struct report *report)
{
    compilations_deinit(&jit_of(report)->compilations);
    breakdown_deinit(&jit_of(report)->tiers);
}

static bool is_empty(const struct report *report)
{
    return jit_of(report)->compilations.finished.count == 0;
}

static int64_t duration_of(const struct compilation *compilation)
{
    return period_length(compilation->period);
}

static int by_duration(const void *left, const void *right)
{
    const struct compilation *a = left, *b = right;

    return COMPARE(duration_of(b), duration_of(a))
               ?: COMPARE(b->native_size, a->native_size)
                  ?: COMPARE(a->period.start, b->period.start);
}

static struct error *judge(struct jit *jit)
{
    static const struct finding note = {FINDING_JIT, SEVERITY_NOTE};
    struct report *report = &jit->report;
    const struct tally *total = &jit->tiers.total;

    if (report_rate(report, total->weight) >= MUCH_COMPILING_A_SECOND)
        TRY(findings_add(&report->findings, &note,
                         "The JIT works for %s of every second, which is usual only during "
                         "warm-up.",
                         human_duration((int64_t)report_rate(report, total->weight)).text));
    if (total->heaviest < SLOW_COMPILATION)
        return NULL;
    return findings_add(&report->findings, &note, "Compiling %s took %s.",
                        jit->compilations.finished.items[0].name,
                        human_duration((int64_t)total->heaviest).text);
}

static struct error *conclude(struct report *report)
{
    struct jit *jit = jit_of(report);
    const struct tally *total = &jit->tiers.total;
    uint64_t code = 0;

    TRY(compilations_finish(&jit->compilations));
    vec_sort(&jit->compilations.finished, by_duration);
    vec_for_each (compilation, &jit->compilations.finished) {
        uint64_t duration = (uint64_t)duration_of(compilation);
        struct group group = {.key.names[FIGURE_LABEL] = compilation->tier,
                              .tally = {duration, duration, 1}};
        TRY(breakdown_add(&jit->tiers, report, group));
        jit->is_timed |= compilation->has_start;
        code += compilation->native_size;
    }
    add_sentence(&report->summary, "%s compilation%s made %s of code%s%s.",
                 human_count(total->samples).text, plural(total->samples), human_bytes(code).text,
                 jit->is_timed ? " and took " : "",
                 jit->is_timed ? human_duration((int64_t)total->weight).text : "");
    return judge(jit);
}

static struct error *write_table(struct report *report, struct table *table)
{
    struct jit *jit = jit_of(report);
    unsigned if_timed = jit->is_timed ? 0 : COLUMN_HIDDEN;
    const struct column columns[] = {
        {"pid", COLUMN_ID, report_pid_flags(report)},
        {"tid", COLUMN_ID, COLUMN_HIDDEN},
        {"time_ms", COLUMN_TIME, COLUMN_SPARE},
        {"duration_ms", COLUMN_DURATION, COLUMN_SUMMED | if_timed},
        {"il_bytes", COLUMN_BYTES, if_timed},
        {"native_bytes", COLUMN_BYTES, COLUMN_SUMMED},
        {"tier", COLUMN_TEXT},
        {"method", COLUMN_TEXT},
    };
    struct table_spec spec = {"jit", "compilations", TABLE_COLUMNS(columns), .top = 15};

    TRY(table_begin(table, &spec));
    vec_for_each (compilation, &jit->compilations.finished) {
        struct value cells[] = {
            report_pid(report, compilation->process),
            value_uint(compilation->tid),
            value_milliseconds(compilation->period.start),
            value_if(compilation->has_start, value_milliseconds(duration_of(compilation))),
            value_if(compilation->has_start, value_uint(compilation->il_size)),
            value_uint(compilation->native_size),
            value_text(compilation->tier),
            value_text(compilation->name),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

/* clang-format off */
#define TIERS \
    {FIGURE_LABEL, {"tier"}}, \
    {FIGURE_SAMPLES, {"count", COLUMN_COUNT}}
/* clang-format on */

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table untimed = {"tiers", {TIERS}};
    static const struct breakdown_table timed = {
        "tiers",
        {
            TIERS,
            {FIGURE_WEIGHT, {"duration_ms", COLUMN_DURATION}},
            {FIGURE_MEAN, {"mean_ms", COLUMN_DURATION}},
        },
    };
    struct jit *jit = jit_of(report);

    TRY(breakdown_append(&jit->tiers, report, "By tier", jit->is_timed ? &timed : &untimed, 0,
                         table));
    if (jit->is_timed)
        return NULL;
    return table_remark(table, "\nFor durations, record with %s.",
                        reword(report->kind->recorded_with));
}

const struct report_kind jit_report = {
    .name = "jit",
    .events = "compilations",
    .recorded_with = "the JIT's verbose events",
    .ranges = {{CLR_RUNTIME, KEYWORD_JIT, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct jit),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
