/*
 * Assemblies: what asked for each, and which could not be found. The binder's events tell of each
 * search; the loader's, which come after, of those that were loaded, with or without one.
 */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "analysis/reports/stacks.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/providers.h"

enum {
    MAX_NESTING = 8,
    MANY_COPIES = 20,
    ASSEMBLY_DYNAMIC = 0x2,
    ASSEMBLY_COLLECTIBLE = 0x8,
    STAGE_ALREADY_LOADED = 0,
    RESULT_SUCCESS = 0,
    RESULT_NOT_FOUND = 1
};

/* Its texts are interned, and NULL if unknown. */
struct load {
    uint32_t process;
    uint32_t site;
    struct period period;
    bool is_search;
    bool is_attempted;
    bool is_repeat;
    bool has_failed;
    const char *assembly;
    const char *requested_by;
    const char *context;
    const char *path;
    const char *error;
};

/* A handler that resolves one assembly may need another. */
struct thread_searches {
    size_t depth;
    struct load searches[MAX_NESTING];
};

/* One that is loaded, by the runtime's id. */
struct assembly {
    const char *name; /* NULL once it is unloaded */
    uint32_t process;
    uint32_t site;
    bool is_dynamic;
};

struct loader {
    struct report report;
    VEC(struct load) loads;
    VEC(struct thread_searches) searching;
    struct map threads;
    struct map found; /* by process and name, those that the loader has yet to report */
    VEC(struct assembly) assemblies;
    struct map assembly_ids;
    struct interner texts;
    struct breakdown failures;
};

static struct loader *loader_of(const struct report *report)
{
    return CONTAINER_OF(report, struct loader, report);
}

/* Keeps the text up to the first of the `stops`. */
static struct error *keep(struct loader *loader, const struct value *field, const char *stops,
                          const char **kept)
{
    const char *text = value_as_text(field);
    uint32_t id;

    TRY(intern(&loader->texts, text, strcspn(text, stops), &id));
    *kept = *text ? interner_get(&loader->texts, id) : NULL;
    return NULL;
}

static struct error *begin_load(struct loader *loader, const struct event *event, struct load *load)
{
    *load = (struct load){event->process, .period = {event->time, event->time}};
    return symbolizer_site(loader->report.trace->symbolizer, event, &load->site);
}

/* An address leaves the highest bits free. */
static uint64_t process_key(uint64_t address, uint32_t process)
{
    return address ^ (uint64_t)process << 48;
}

static uint64_t found_key(const struct load *load)
{
    return process_key((uintptr_t)load->assembly, load->process);
}

static struct error *on_search(void *context, const struct event *event, const struct value *fields)
{
    struct loader *loader = context;
    struct thread_searches *thread;

    (void)fields;
    TRY(vec_entry(&loader->searching, &loader->threads, thread_key(event), &thread));
    thread->depth %= MAX_NESTING;
    return begin_load(loader, event, &thread->searches[thread->depth++]);
}

/* Every stage says that it found nothing, so any other complaint is the one to keep. */
static struct error *on_attempt(void *context, const struct event *event,
                                const struct value *fields)
{
    struct loader *loader = context;
    struct thread_searches *thread;

    TRY(vec_entry(&loader->searching, &loader->threads, thread_key(event), &thread));
    if (thread->depth == 0)
        return NULL;
    struct load *search = &thread->searches[thread->depth - 1];
    search->is_attempted = true;
    if (fields[1].uint == RESULT_SUCCESS)
        search->is_repeat |= fields[0].uint == STAGE_ALREADY_LOADED;
    else if (!search->error || fields[1].uint != RESULT_NOT_FOUND)
        TRY(keep(loader, &fields[*value_as_text(&fields[2]) ? 2 : 1], "\r\n", &search->error));
    return NULL;
}

static struct error *on_result(void *context, const struct event *event, const struct value *fields)
{
    struct loader *loader = context;
    struct thread_searches *thread;
    struct load load;

    TRY(vec_entry(&loader->searching, &loader->threads, thread_key(event), &thread));
    if (thread->depth == 0)
        return NULL;
    load = thread->searches[--thread->depth];
    load.period.end = event->time;
    load.is_search = true;
    load.has_failed = !fields[0].uint;
    TRY(keep(loader, &fields[load.has_failed ? 1 : 2], ",", &load.assembly));
    TRY(keep(loader, &fields[3], ",", &load.requested_by));
    TRY(keep(loader, &fields[4], "", &load.context));
    TRY(keep(loader, &fields[5], "", &load.path));
    if (!load.has_failed) {
        if (load.is_repeat || !load.is_attempted)
            return NULL;
        load.error = NULL;
        TRY(map_put(&loader->found, found_key(&load), true));
    }
    return loader->report.trace->is_picked ? vec_push(&loader->loads, load) : NULL;
}

static struct error *find_assembly(struct loader *loader, const struct event *event, uint64_t id,
                                   struct assembly **assembly)
{
    return vec_entry(&loader->assemblies, &loader->assembly_ids, process_key(id, event->process),
                     assembly);
}

static struct error *on_unload(void *context, const struct event *event, const struct value *fields)
{
    struct assembly *assembly;

    TRY(find_assembly(context, event, fields[0].uint, &assembly));
    /* A process that exits unloads them all. */
    if (fields[1].uint & ASSEMBLY_COLLECTIBLE)
        assembly->name = NULL;
    return NULL;
}

static struct error *on_load(void *context, const struct event *event, const struct value *fields)
{
    struct loader *loader = context;
    struct assembly *assembly;
    struct load load;

    TRY(begin_load(loader, event, &load));
    TRY(keep(loader, &fields[0], ",", &load.assembly));
    TRY(find_assembly(loader, event, fields[1].uint, &assembly));
    *assembly = (struct assembly){loader->report.trace->is_picked ? load.assembly : NULL,
                                  load.process, load.site, fields[2].uint & ASSEMBLY_DYNAMIC};
    if (map_find(&loader->found, found_key(&load))) {
        map_remove(&loader->found, found_key(&load));
        return NULL;
    }
    return loader->report.trace->is_picked ? vec_push(&loader->loads, load) : NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "AssemblyLoadStart", on_search},
    {CLR_RUNTIME, "ResolutionAttempted", on_attempt, {"Stage", "Result", "ErrorMessage"}},
    {CLR_RUNTIME,
     "AssemblyLoadStop",
     on_result,
     {"Success", "AssemblyName", "ResultAssemblyName", "RequestingAssembly", "AssemblyLoadContext",
      "ResultAssemblyPath"}},
    {CLR_RUNTIME,
     "AssemblyLoad",
     on_load,
     {"FullyQualifiedAssemblyName", "AssemblyID", "AssemblyFlags"}},
    {CLR_RUNTIME, "AssemblyUnload", on_unload, {"AssemblyID", "AssemblyFlags"}},
    {0},
};

static void deinit(struct report *report)
{
    struct loader *loader = loader_of(report);

    vec_deinit(&loader->loads);
    vec_deinit(&loader->searching);
    map_deinit(&loader->threads);
    map_deinit(&loader->found);
    vec_deinit(&loader->assemblies);
    map_deinit(&loader->assembly_ids);
    interner_deinit(&loader->texts);
    breakdown_deinit(&loader->failures);
}

static bool is_empty(const struct report *report)
{
    return loader_of(report)->loads.count == 0;
}

static int failures_first(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    return COMPARE(b->has_failed, a->has_failed) ?: COMPARE(a->period.start, b->period.start);
}

/* A program has only so many files to load. There is no end to emitted ones, or to copies. */
static struct error *find_copies(struct loader *loader, struct breakdown *copies)
{
    CLEANUP(map_deinit) struct map seen = {0};

    vec_for_each (assembly, &loader->assemblies) {
        struct group copy = {.key.names[FIGURE_LABEL] = assembly->name,
                             .tally = {.weight = 1},
                             .site = assembly->site};
        uint64_t *count;
        if (!assembly->name)
            continue;
        TRY_ALLOC(count =
                      map_entry(&seen, process_key((uintptr_t)assembly->name, assembly->process)));
        if ((*count)++ == 0 && !assembly->is_dynamic)
            continue;
        TRY(symbolizer_frames(loader->report.trace->symbolizer, copy.site, &copy.key.stack));
        TRY(breakdown_add(copies, &loader->report, copy));
    }
    return NULL;
}

static struct error *judge_copies(struct loader *loader)
{
    CLEANUP(breakdown_deinit) struct breakdown copies = {0};
    struct report *report = &loader->report;
    struct group commonest;
    struct tally share;
    struct place place;

    TRY(find_copies(loader, &copies));
    TRY(place_of_heaviest(report, &copies, &place, &share));
    if (share.weight < MANY_COPIES)
        return NULL;
    TRY(breakdown_heaviest(&copies, FIGURE_LABEL, &commonest));

    struct finding finding = finding_at(FINDING_ASSEMBLY_LEAK, SEVERITY_WARNING, &place);
    return findings_add(
        &report->findings, &finding,
        "Assemblies keep loading, and stay: %s, such as %s, were emitted or loaded "
        "again in %s. Each takes memory outside the heap; make it once and keep it.",
        human_count(share.weight).text, commonest.key.names[FIGURE_LABEL], place.text);
}

/* The runtime looks for these in case they exist. */
static bool is_optional(const char *assembly)
{
    return ends_with(assembly, ".resources") || ends_with(assembly, ".XmlSerializers");
}

static struct error *judge_failures(struct loader *loader)
{
    CLEANUP(breakdown_deinit) struct breakdown needed = {0};
    struct group commonest;
    struct tally share;
    struct place place;

    vec_for_each (failure, &loader->failures.groups) {
        if (!is_optional(failure->key.names[FIGURE_LABEL]))
            TRY(breakdown_borrow(&needed, failure));
    }
    uint64_t failed = needed.total.weight;
    if (failed == 0)
        return NULL;
    TRY(breakdown_heaviest(&needed, FIGURE_LABEL, &commonest));
    TRY(place_of_heaviest(&loader->report, &needed, &place, &share));

    struct finding finding = finding_at(FINDING_FAILED_LOAD, warning_if(place.method), &place);
    return findings_add(&loader->report.findings, &finding, "%s load%s failed, %s of %s, %sin %s.",
                        human_count(failed).text, plural(failed),
                        commonest.tally.weight == failed ? "that" : "among them that",
                        commonest.key.names[FIGURE_LABEL], share.weight < failed ? "mostly " : "",
                        place.text);
}

static struct error *conclude(struct report *report)
{
    struct loader *loader = loader_of(report);

    vec_sort(&loader->loads, failures_first);
    vec_for_each (load, &loader->loads) {
        struct group failure = {.tally = {.weight = 1}, .site = load->site};
        if (!load->has_failed)
            break;
        failure.key.names[FIGURE_LABEL] = load->assembly ?: "[unnamed]";
        failure.key.names[FIGURE_MESSAGE] = load->error;
        TRY(symbolizer_frames(report->trace->symbolizer, load->site, &failure.key.stack));
        TRY(breakdown_add(&loader->failures, report, failure));
    }
    uint64_t failed = loader->failures.total.weight;
    uint64_t loaded = loader->loads.count - failed;
    add_sentence(&report->summary, "%s %s loaded.", human_count(loaded).text,
                 loaded == 1 ? "assembly" : "assemblies");
    TRY(judge_copies(loader));
    return judge_failures(loader);
}

static struct error *write_load(struct report *report, const struct load *load, struct table *table)
{
    struct frame_stack stack;
    struct value stack_cell;

    TRY(symbolizer_lines(report->trace->symbolizer, load->site, &stack));
    TRY(report_stack_cell(report, table, stack, &stack_cell));
    struct value cells[] = {
        report_pid(report, load->process),
        value_milliseconds(load->period.start),
        value_text(load->assembly),
        value_text(load->has_failed ? "failed" : "loaded"),
        value_if(load->is_search, value_milliseconds(period_length(load->period))),
        value_text(load->requested_by),
        value_text(report_culprit(report, stack)),
        value_text(load->context),
        value_text(load->path),
        value_text(load->error),
        stack_cell,
    };
    return table_row(table, cells);
}

static struct error *write_table(struct report *report, struct table *table)
{
    const struct column columns[] = {
        {"pid", COLUMN_ID, report_pid_flags(report)},
        {"time_ms", COLUMN_TIME, COLUMN_SPARE},
        {"assembly", COLUMN_TEXT},
        {"result", COLUMN_TEXT},
        {"duration_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"requested_by", COLUMN_TEXT, COLUMN_SPARE},
        {"trigger", COLUMN_TEXT},
        {"context", COLUMN_TEXT, COLUMN_HIDDEN},
        {"path", COLUMN_TEXT, COLUMN_HIDDEN},
        {"error", COLUMN_TEXT, COLUMN_HIDDEN},
        {"stack", COLUMN_STACK, report->options.frames > 0 ? 0 : COLUMN_HIDDEN},
    };
    struct table_spec spec = {"loader", "loads", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (load, &loader_of(report)->loads)
        TRY(write_load(report, load, table));
    return table_end(table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct breakdown_table failures = {
        "failures",
        {
            TIMES_COLUMN,
            {FIGURE_LABEL, {"assembly"}},
            {FIGURE_MESSAGE, {"error"}},
            STACK_COLUMN,
        },
    };
    static const struct event_range searches[] = {
        {CLR_RUNTIME, KEYWORD_ASSEMBLY_LOADER, LEVEL_INFORMATIONAL}, {0}};
    struct loader *loader = loader_of(report);

    vec_for_each (load, &loader->loads) {
        if (load->is_search)
            return breakdown_append(&loader->failures, report, "Failures", &failures, 5, table);
    }
    if (marks_cover(report->trace->catalog, searches) == COVERAGE_ON)
        return NULL;
    return table_remark(table, "\nFor failures and requesters, record with %s.",
                        reword(report->kind->recorded_with));
}

const struct report_kind loader_report = {
    .name = "loader",
    .events = "assembly loads",
    .recorded_with = "the loader's and the binder's events",
    .ranges = {{CLR_RUNTIME, KEYWORD_LOADER | KEYWORD_ASSEMBLY_LOADER, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct loader),
    .subscriptions = subscriptions,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
