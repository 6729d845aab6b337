#include "cli/heap_answers.h"

#include "analysis/heap/growth.h"
#include "analysis/heap/suspects_findings.h"
#include "base/outfile.h"
#include "base/units.h"
#include "cli/console.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/suspect_samples.h"
#include "output/escape.h"

const struct flag full_path_flags[] = {
    {"full", 0, NULL, flag_switch, 0,
     "show every step from the root, not only those from the last meaningful owner"},
    {0},
};

struct error *flag_address(const struct flag *flag, const char *text, void *setting)
{
    const char *digits = text + (strncasecmp(text, "0x", 2) == 0 ? 2 : 0);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    uint64_t address = strtoull(digits, NULL, 16);

    (void)flag;
    if (digits[length] || length > 16 || address == 0)
        return error_usage("'%s' is not an address, such as 0x7f3a5c012340", text);
    *(uint64_t *)setting = address;
    return NULL;
}

/* A remark in which no name from the heap can start a line of its own. It empties the buffer. */
static struct error *remark_line(struct table *table, const char *indent, struct buffer *text)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    TRY(buffer_check(text));
    escape_controls(&line, buffer_string(text), text->size, "");
    buffer_clear(text);
    TRY(buffer_check(&line));
    return table_remark(table, "%s%s", indent, buffer_string(&line));
}

/* A line for each step, for people. */
static struct error *remark_path(struct table *table, const struct value *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    for (size_t i = 0; i < path->count; i++) {
        buffer_puts(&text, path->items[i].text);
        TRY(remark_line(table, i > 0 ? "     → " : "     ", &text));
    }
    return NULL;
}

const char *file_to_paste(const char *path)
{
    return is_standard_stream(path) || strpbrk(path, shell_characters) ? "FILE" : path;
}

/* Without a file there is nothing to run the next command on. */
static struct error *remark_finding(struct finding finding, const char *file, struct table *table)
{
    if (!file)
        finding.next = (struct next_step){0};
    return finding_remark(&finding, file ? file_to_paste(file) : NULL, table);
}

static struct error *remark_count(const struct suspects *suspects, struct table *table)
{
    size_t count = suspects->found.count;
    struct human bytes = human_bytes(suspects->graph->bytes);
    uint64_t held = 0;

    if (count == 0)
        return table_remark(table, "No one place holds much of this heap of %s.", bytes.text);
    vec_for_each (suspect, &suspects->found)
        held += suspect->retained_bytes;
    return table_remark(table, "Memory piles up in %zu place%s, with %s of this heap of %s.", count,
                        plural(count), human_share(held, suspects->graph->bytes).text, bytes.text);
}

static struct error *remark_findings(const struct suspects *suspects,
                                     const struct findings *findings, struct suspects_view view,
                                     struct table *table)
{
    const struct finding *all = findings->all.items;
    size_t next = 0;

    if (findings->all.count > 0 && all->kind != FINDING_MANAGED_LEAK) {
        TRY(remark_finding(all[next++], view.file, table));
        TRY(table_remark(table, "%s", ""));
    }
    TRY(remark_count(suspects, table));
    for (size_t shown = 0; next < findings->all.count && shown < (view.top ?: SIZE_MAX); shown++) {
        TRY(table_remark(table, "%s", ""));
        TRY(remark_finding(all[next++], view.file, table));
    }
    if (next < findings->all.count)
        TRY(table_remark(table, "\n... and %zu more; 'clrlens heap suspects' shows all",
                         findings->all.count - next));
    if (suspects->found.count == 0)
        return NULL;
    TRY(table_remark(table,
                     "\nBig is not always leaking: a leak grows from one dump to the next."));
    return view.file ? table_remark(table, "  clrlens heap diff %s LATER.gcdump",
                                    file_to_paste(view.file))
                     : NULL;
}

struct error *print_suspects(const struct root_set *roots, struct suspects_view view,
                             struct observer *observer, struct table *table)
{
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(findings_deinit) struct findings findings = {0};

    TRY(suspects_init(&suspects, roots, view.style));
    if (view.contents)
        TRY(suspects_take_samples(&suspects, roots, view.contents));
    TRY(suspects_add_findings(&suspects, &findings));
    if (table_is_for_people(table))
        return remark_findings(&suspects, &findings, view, table);

    /* The rows are the heap's own, and a script must not take the first for the whole story. */
    const struct finding *worst = findings.all.items;
    if (worst && worst->kind != FINDING_MANAGED_LEAK && worst->severity > SEVERITY_NOTE)
        notify(observer, NOTICE_WARNING, "%s", worst->summary);
    return suspects_tabulate(&suspects, table);
}

static struct error *remark_totals(const struct heap_graph *old, const struct heap_graph *new,
                                   struct table *table)
{
    return table_remark(table, "The heap went from %s in %s objects to %s in %s.\n",
                        human_bytes(old->bytes).text, human_count(gcdump_totals(old).objects).text,
                        human_bytes(new->bytes).text, human_count(gcdump_totals(new).objects).text);
}

static struct error *remark_paths(const struct heap_growth *growth, struct table *table)
{
    vec_for_each (row, &growth->types) {
        if (row->path.count == 0)
            continue;
        TRY(table_remark(
            table, "\n+%s (%s%s object%s) under", human_bytes(row->path_bytes_delta).text,
            row->path_count_delta < 0 ? "-" : "+", human_count(llabs(row->path_count_delta)).text,
            plural(llabs(row->path_count_delta))));
        TRY(remark_path(table, &row->owner_path.steps));
    }
    return NULL;
}

struct heap_pair {
    const struct heap_graph *old;
    const struct heap_graph *new;
    const struct heap_growth *growth;
};

static struct error *write_growth(void *context, struct table *table)
{
    const struct heap_pair *pair = context;

    TRY(remark_totals(pair->old, pair->new, table));
    TRY(heap_growth_tabulate(pair->growth, table));
    return remark_paths(pair->growth, table);
}

struct error *print_heap_growth(const struct rooted_heap *old, const struct rooted_heap *new,
                                const struct print_settings *settings, struct observer *observer)
{
    CLEANUP(heap_growth_deinit) struct heap_growth growth = {0};

    heap_warn_if_unrelated(&old->graph, &new->graph, observer);
    TRY(heap_growth_init(&growth, &old->roots, &new->roots));
    return printer_write(settings, write_growth,
                         &(struct heap_pair){&old->graph, &new->graph, &growth});
}
