#include "analysis/viewer/request_summary.h"

#include "analysis/reports/request_tables.h"
#include "analysis/reports/requests.h"
#include "analysis/requests/placement.h"
#include "analysis/viewer/section.h"
#include "analysis/viewer/tree_tables.h"

enum {
    MAX_ROWS = 5000,
    MAX_SPANS = 100000,
    MAX_NODES = 60000,
    LINES_OF_A_REQUEST = 6,
};

static struct error *on_request(void *sample, struct endpoints *endpoints,
                                const struct request *request)
{
    return request_sample_add(sample, endpoints, request);
}

void request_summary_init(struct request_summary *summary, const struct highlights *highlights)
{
    vec_for_each (report, &highlights->reports) {
        if ((*report)->kind == &requests_report)
            summary->report = *report;
    }
    requests_report_follow(summary->report, on_request, &summary->sample);
}

void request_summary_deinit(struct request_summary *summary)
{
    request_sample_deinit(&summary->sample);
}

static struct error *write_grouping(struct report *report, enum grouping by, const char *name,
                                    struct table *page)
{
    CLEANUP(section_deinit) struct section section;
    enum grouping usual = TAKE_AND_RESET(report->options.by, by);

    section_init(&section, name, page);
    section.rows.row_cap = MAX_ROWS;

    struct error *error = report_write(report, &section.rows);
    report->options.by = usual;
    return error;
}

static struct error *write_singles(const struct request_summary *summary, struct table *page)
{
    CLEANUP(vec_deinit) kept_request_list list = {0};
    CLEANUP(section_deinit) struct section section;

    section_init(&section, "single", page);
    vec_for_each (request, &summary->sample.all)
        TRY(vec_push(&list, &request->kept));
    return write_request_list(requests_report_inquiry(summary->report), &list, &section.rows);
}

static struct error *add_calls(const struct inquiry *inquiry, const struct sampled_request *request,
                               size_t row, struct table *page)
{
    vec_for_each (call, &request->calls) {
        const struct call *first = request->calls.items;
        struct place place = {0};
        while (first->target != call->target)
            first++;
        if (first == call)
            TRY(place_call(inquiry, call->site, &place));
        TRY(table_row(
            page, (struct value[]){
                      value_uint(row),
                      value_text(call_kind_name(call->kind)),
                      value_text(call->target),
                      value_milliseconds(elapsed(request->kept.period.start, call->period.start)),
                      value_milliseconds(period_length(call->period)),
                      value_bool(call->has_failed),
                      value_text(place.method ? place.text : NULL),
                  }));
    }
    return NULL;
}

static struct error *add_pauses(const struct collections *collections,
                                const struct kept_request *request, size_t row, struct table *page)
{
    struct period whole = request->period;
    size_t first = first_pause_after(collections, whole.start);

    for (size_t i = first; i < MIN(collections->pauses.count, first + MAX_CALLS_OF_A_REQUEST);
         i++) {
        const struct pause *pause = &collections->pauses.items[i];
        int64_t start = MAX(pause->period.start, whole.start);
        if (start >= whole.end)
            break;
        if (collections->all.items[pause->collection].process == request->process)
            TRY(table_row(page,
                          (struct value[]){
                              value_uint(row), value_text("gc"), value_text("paused by the GC"),
                              value_milliseconds(elapsed(whole.start, start)),
                              value_milliseconds(elapsed(start, MIN(pause->period.end, whole.end))),
                              value_bool(false), value_null()}));
    }
    return NULL;
}

/* Only the first call to each target has its place. */
static struct error *write_spans(const struct request_summary *summary, struct table *page)
{
    static const struct column columns[] = {
        {"request", COLUMN_ID},           {"kind"},   {"target"}, {"after_ms", COLUMN_DURATION},
        {"duration_ms", COLUMN_DURATION}, {"failed"}, {"place"},
    };
    static const struct table_spec spec = {"request_spans", "spans", TABLE_COLUMNS(columns)};
    const struct inquiry *inquiry = requests_report_inquiry(summary->report);

    TRY(table_begin(page, &spec));
    for (size_t i = 0; i < summary->sample.all.count && page->row_count < MAX_SPANS; i++) {
        TRY(add_calls(inquiry, &summary->sample.all.items[i], i, page));
        TRY(add_pauses(&inquiry->collections, &summary->sample.all.items[i].kept, i, page));
    }
    return table_end(page);
}

/* By state, and by the frame that is to blame as their label. */
static struct error *sum_lines(struct trace *trace, const struct kept_request *request,
                               struct stack_sums *lines)
{
    CLEANUP(causes_deinit) struct causes causes = {0};

    TRY(causes_add(&causes, 0, CLASS_USUAL, &request->charges));
    vec_for_each (cause, &causes.sums.all) {
        struct placement at;
        TRY(place_cause(trace, &causes, cause, &at));
        uint32_t frame = at.blamed < at.stack.depth ? at.stack.frames[at.blamed] : NO_LABEL;
        if (at.is_cause)
            TRY(stack_sums_add(lines, (struct stack_key){0, frame, {at.state}}, &cause->tally,
                               NULL));
    }
    vec_sort(&lines->all, stack_sum_compare);
    return NULL;
}

static struct error *add_lines(struct report *report, const struct kept_request *request,
                               size_t row, struct table *page)
{
    CLEANUP(stack_sums_deinit) struct stack_sums lines = {0};

    TRY(sum_lines(report->trace, request, &lines));
    for (size_t i = 0; i < MIN(lines.all.count, LINES_OF_A_REQUEST); i++) {
        const struct stack_sum *line = &lines.all.items[i];
        const char *place = NO_USER_CODE_LABEL;
        if (line->key.label != NO_LABEL) {
            const struct frame *frame = frame_get(report->trace->frames, line->key.label);
            TRY_ALLOC(place = report_with_line(report, frame->name, frame));
        }
        TRY(table_row(page, (struct value[]){value_uint(row),
                                             value_milliseconds((int64_t)line->tally.weight),
                                             value_text(request_state_name(line->key.groups[0])),
                                             value_text(place)}));
    }
    return NULL;
}

static struct error *write_lines(const struct request_summary *summary, struct table *page)
{
    static const struct column columns[] = {
        {"request", COLUMN_ID}, {"time_ms", COLUMN_DURATION}, {"state"}, {"place"}};
    static const struct table_spec spec = {"request_lines", "lines", TABLE_COLUMNS(columns)};

    TRY(table_begin(page, &spec));
    for (size_t i = 0; i < summary->sample.all.count; i++)
        TRY(add_lines(summary->report, &summary->sample.all.items[i].kept, i, page));
    return table_end(page);
}

/* A flame graph counts no time twice, so an await has only what the user's await within it lacks.
 */
static struct error *find_own_time(struct trace *trace, const struct causes *causes,
                                   const struct stack_sum *cause, uint64_t *time)
{
    struct placement inner = {0};

    *time = cause->tally.weight;
    for (size_t depth = 0; depth < MAX_AWAIT_DEPTH && !inner.is_cause; depth++) {
        const struct stack_sum *outer = cause;
        if (!(cause = cause_inner(causes, outer)) || cause == outer)
            return NULL;
        TRY(place_cause(trace, causes, cause, &inner));
    }
    *time = inner.is_cause ? excess(*time, cause->tally.weight) : *time;
    return NULL;
}

static struct error *add_stack(struct trace *trace, const struct endpoints *endpoints,
                               const struct stack_sum *cause, struct call_tree *tree)
{
    uint32_t node = CALL_TREE_ROOT;
    struct placement at;
    uint64_t time;

    TRY(find_own_time(trace, &endpoints->causes, cause, &time));
    TRY(place_cause(trace, &endpoints->causes, cause, &at));
    if (!at.is_cause || time == 0)
        return NULL;
    TRY(call_tree_descend_label(tree, &node,
                                endpoints->all.items[cause->key.groups[CAUSE_ENDPOINT]].name));
    TRY(call_tree_descend_label(tree, &node, request_state_name(at.state)));
    TRY(call_tree_follow(tree, &node, at.stack));
    call_tree_weigh(tree, node, time, cause->tally.samples);
    return NULL;
}

/* Below each endpoint come its states, and below those the stacks. */
static struct error *write_stacks(struct report *report, struct table *page)
{
    const struct endpoints *endpoints = requests_report_inquiry(report)->endpoints;
    CLEANUP(call_tree_deinit) struct call_tree whole = {0};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(free_pointer) uint32_t *places = NULL;

    TRY(call_tree_init(&whole, report->trace->frames, WEIGHT_NANOSECONDS));
    TRY(call_tree_init(&tree, report->trace->frames, WEIGHT_NANOSECONDS));
    vec_for_each (cause, &endpoints->causes.sums.all)
        TRY(add_stack(report->trace, endpoints, cause, &whole));
    TRY(call_tree_copy_heaviest(&whole, MAX_NODES, &tree, &places));
    return call_tree_tabulate(&tree, "request_stacks", page);
}

struct error *request_summary_write(struct request_summary *summary, struct table *page)
{
    if (report_is_empty(summary->report))
        return NULL;
    request_sample_finish(&summary->sample);
    TRY(write_grouping(summary->report, BY_METHOD, "by_method", page));
    TRY(write_grouping(summary->report, BY_CALL, "by_call", page));
    TRY(write_singles(summary, page));
    TRY(write_spans(summary, page));
    TRY(write_lines(summary, page));
    return write_stacks(summary->report, page);
}
