#include "analysis/viewer/process_summary.h"

#include "analysis/footprint/tables.h"
#include "analysis/footprint/verdicts.h"
#include "analysis/hangs/tables.h"
#include "analysis/hangs/verdicts.h"
#include "analysis/stack_cell.h"
#include "analysis/viewer/section.h"
#include "base/units.h"

enum {
    MAX_ROWS = 2000
};

struct error *process_origin_write(const struct process_origin *origin, struct table *page)
{
    static const struct column columns[] = {{"name"}, {"pid", COLUMN_ID}, {"date"}};
    static const struct table_spec spec = {"process", "processes", TABLE_COLUMNS(columns)};
    struct human date = human_date(origin->time_utc);
    struct value cells[] = {
        value_text(origin->name),
        value_if(origin->pid != 0, value_uint(origin->pid)),
        value_if(origin->time_utc != 0, value_text(date.text)),
    };

    TRY(table_begin(page, &spec));
    TRY(table_row(page, cells));
    return table_end(page);
}

struct error *state_summary_write(const struct process_state *state, const char *input,
                                  bool has_values, struct table *page)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(section_deinit) struct section section;

    section_init(&section, "threads", page);
    section.rows.row_cap = section.prose.row_cap = MAX_ROWS;
    section.omitted = has_values ? NULL : "path";
    TRY(judge_process_state(state, &findings));
    TRY(findings_write(&findings, input, &section.rows));
    TRY(remark_on_pool(state, &section.prose));
    TRY(tabulate_threads(state, ALL_FRAMES, &section.prose));
    TRY(tabulate_chains(state, ALL_FRAMES, &section.rows));
    TRY(tabulate_requests(state, &section.rows));
    return section_write_remarks(&section);
}

struct error *footprint_summary_write(struct footprint *footprint, const char *input,
                                      struct table *page)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(section_deinit) struct section section;

    section_init(&section, "memory", page);
    section.rows.row_cap = MAX_ROWS;
    TRY(judge_footprint(footprint, &findings));
    TRY(findings_write(&findings, input, &section.rows));
    TRY(describe_footprint(footprint, &section.prose));
    TRY(tabulate_parts(footprint, &section.rows));
    return section_write_remarks(&section);
}
