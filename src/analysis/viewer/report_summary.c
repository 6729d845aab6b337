#include "analysis/viewer/report_summary.h"

#include "analysis/viewer/section.h"

enum {
    MAX_ROWS = 300
};

/* A remark, or a further table. */
struct part {
    const char *report;
    const char *remark;
    const char *table;
};

/* A table for people, which passes each further table on to the page under a name of its own. */
struct parts {
    struct table table;
    struct table *page;
    struct table_spec renamed;
    const char *report;
    VEC(struct part) all;
    struct arena texts;
};

static struct parts *parts_of(struct table *table)
{
    return CONTAINER_OF(table, struct parts, table);
}

static void parts_deinit(struct parts *parts)
{
    vec_deinit(&parts->all);
    arena_deinit(&parts->texts);
}

static struct error *begin_part(struct table *table)
{
    struct parts *parts = parts_of(table);

    parts->renamed = *table->spec;
    TRY_ALLOC(parts->renamed.name =
                  arena_printf(&parts->texts, "report_part_%zu", parts->all.count));
    TRY(vec_push(&parts->all, (struct part){parts->report, .table = parts->renamed.name}));
    return table_begin(parts->page, &parts->renamed);
}

static struct error *pass_row(struct table *table, const struct value *cells)
{
    return table_row(parts_of(table)->page, cells);
}

static struct error *end_part(struct table *table)
{
    return table_end(parts_of(table)->page);
}

static struct error *keep_remark(struct table *table, const char *text)
{
    struct parts *parts = parts_of(table);
    struct part part = {parts->report};

    TRY_ALLOC(part.remark = arena_string(&parts->texts, text + strspn(text, "\n")));
    return vec_push(&parts->all, part);
}

static struct error *write_tables(struct report *report, struct parts *parts)
{
    if (report_is_empty(report))
        return NULL;
    TRY(report_write(report, parts->page));
    parts->report = report->kind->name;
    report->options.frames = ALL_FRAMES; /* the page folds them, and can unfold them */
    return report->kind->elaborate ? report->kind->elaborate(report, &parts->table) : NULL;
}

static struct error *write_parts(const struct parts *parts)
{
    static const struct column columns[] = {{"report"}, {"remark"}, {"table"}};
    static const struct table_spec spec = {"report_parts", "parts", TABLE_COLUMNS(columns)};

    TRY(table_begin(parts->page, &spec));
    vec_for_each (part, &parts->all) {
        struct value cells[] = {value_text(part->report), value_text(part->remark),
                                value_text(part->table)};
        TRY(table_row(parts->page, cells));
    }
    return table_end(parts->page);
}

static struct error *write_report(struct report *report, struct table *page)
{
    CLEANUP(vec_deinit) VEC(struct value) findings = {0};
    const struct report_kind *kind = report->kind;
    bool is_empty = report_is_empty(report);
    bool may_be_unrecorded =
        is_empty && kind->recorded_with && report_coverage(report) != COVERAGE_ON;

    vec_for_each (finding, &report->findings.all)
        TRY(vec_push(&findings, value_text(finding->summary)));
    return table_row(page, (struct value[]){
                               value_text(kind->name),
                               value_text(is_empty ? NULL : buffer_string(&report->summary)),
                               value_list(findings.items, findings.count),
                               value_text(may_be_unrecorded ? reword(kind->recorded_with) : NULL),
                           });
}

static struct error *write_reports(const struct highlights *highlights, struct table *page)
{
    static const struct column columns[] = {{"report"}, {"summary"}, {"findings"}, {"needs"}};
    static const struct table_spec spec = {"reports", "reports", TABLE_COLUMNS(columns)};

    TRY(table_begin(page, &spec));
    vec_for_each (report, &highlights->reports)
        TRY(write_report(*report, page));
    return table_end(page);
}

struct error *report_summary_write(struct highlights *highlights, struct table *page)
{
    CLEANUP(parts_deinit)
    struct parts parts = {{begin_part, pass_row, end_part, keep_remark, .row_cap = MAX_ROWS}, page};

    TRY(highlights_write(highlights, ANY_FILE, HIGHLIGHTS_FINDINGS, page));
    page->row_cap = MAX_ROWS;
    vec_for_each (report, &highlights->reports)
        TRY(write_tables(*report, &parts));
    page->row_cap = 0;
    TRY(write_parts(&parts));
    return write_reports(highlights, page);
}
