#include "analysis/findings.h"

#include <assert.h>

const char *finding_kind_name(enum finding_kind kind)
{
    static const char *const names[FINDING_KIND_COUNT] = {
        [FINDING_OUT_OF_MEMORY] = "out-of-memory",
        [FINDING_CRASH] = "crash",
        [FINDING_DEADLOCK] = "deadlock",
        [FINDING_STARVATION] = "starvation",
        [FINDING_STUCK_AWAIT] = "stuck-await",
        [FINDING_BLOCKED_FINALIZER] = "blocked-finalizer",
        [FINDING_ASSEMBLY_LEAK] = "assembly-leak",
        [FINDING_NATIVE_LEAK] = "native-leak",
        [FINDING_THREAD_LEAK] = "thread-leak",
        [FINDING_MALLOC_FREE] = "malloc-free",
        [FINDING_GC_COMMITTED] = "gc-committed",
        [FINDING_MANAGED_LEAK] = "managed-leak",
        [FINDING_SLOW_START] = "slow-start",
        [FINDING_N_PLUS_ONE] = "n-plus-one",
        [FINDING_SLOW_DEPENDENCY] = "slow-dependency",
        [FINDING_THROTTLED] = "throttled",
        [FINDING_SLOW_ENDPOINT] = "slow-endpoint",
        [FINDING_OUTLIERS] = "outliers",
        [FINDING_CONTENTION] = "contention",
        [FINDING_CPU] = "cpu",
        [FINDING_ALLOCATION] = "allocation",
        [FINDING_GC_PAUSES] = "gc-pauses",
        [FINDING_EXCEPTIONS] = "exceptions",
        [FINDING_THREAD_CHURN] = "thread-churn",
        [FINDING_HTTP_CLIENTS] = "http-clients",
        [FINDING_FAILED_LOAD] = "failed-load",
        [FINDING_FILE_OPENS] = "file-opens",
        [FINDING_JIT] = "jit",
        [FINDING_UNTRACED] = "untraced",
    };

    assert(kind < FINDING_KIND_COUNT && names[kind]);
    return names[kind];
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_CRITICAL] = "critical"};

    return names[severity];
}

void findings_deinit(struct findings *findings)
{
    vec_deinit(&findings->all);
    arena_deinit(&findings->texts);
}

int finding_compare(const struct finding *a, const struct finding *b)
{
    return COMPARE(b->severity, a->severity)
               ?: COMPARE(a->kind, b->kind)
                  ?: COMPARE(b->weight, a->weight);
}

/* A name from a trace must not start a line of its own, which might pass for a command. */
static struct error *keep_line(struct arena *arena, const char **text)
{
    char *copy;

    if (!*text)
        return NULL;
    TRY_ALLOC(*text = copy = arena_string(arena, *text));
    while ((copy = strchr(copy, '\n')))
        *copy = ' ';
    return NULL;
}

static struct error *keep_evidence(struct arena *arena, struct value *evidence)
{
    struct value *lines;

    assert(evidence->kind == VALUE_NULL || evidence->kind == VALUE_LIST);
    if (evidence->count == 0) {
        *evidence = value_null();
        return NULL;
    }
    TRY_ALLOC(lines = arena_array(arena, evidence->count, sizeof(*lines)));
    for (size_t i = 0; i < evidence->count; i++) {
        const char *line = value_as_text(&evidence->items[i]);
        TRY(keep_line(arena, &line));
        lines[i] = value_text(line);
    }
    evidence->items = lines;
    return NULL;
}

struct error *findings_append(struct findings *findings, const struct finding *finding)
{
    struct finding copy = *finding;
    const char **texts[] = {&copy.summary,      &copy.culprit,    &copy.next.command,
                            &copy.next.options, &copy.next.input, &copy.endpoint};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        TRY(keep_line(&findings->texts, texts[i]));
    TRY(keep_evidence(&findings->texts, &copy.evidence));
    return vec_push(&findings->all, copy);
}

static void move_last_by_harm(struct findings *findings)
{
    struct finding *place = vec_last(&findings->all), finding = *place;

    for (; place > findings->all.items && finding_compare(&finding, place - 1) < 0; place--)
        place[0] = place[-1];
    *place = finding;
}

struct error *findings_add(struct findings *findings, const struct finding *finding,
                           const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};
    struct finding copy = *finding;
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&summary, format, arguments);
    va_end(arguments);
    TRY(buffer_check(&summary));
    copy.summary = buffer_string(&summary);
    TRY(findings_append(findings, &copy));
    move_last_by_harm(findings);
    return NULL;
}

const struct finding *findings_find(const struct findings *findings, uint64_t kinds,
                                    enum severity least)
{
    vec_for_each (finding, &findings->all) {
        if ((kinds & FINDING_BIT(finding->kind)) && finding->severity >= least)
            return finding;
    }
    return NULL;
}

void findings_drop(struct findings *findings, bool (*test)(const struct finding *, const void *),
                   const void *context)
{
    size_t kept = 0;

    vec_for_each (finding, &findings->all) {
        if (!test(finding, context))
            findings->all.items[kept++] = *finding;
    }
    findings->all.count = kept;
}

void append_next_step(struct buffer *out, const struct next_step *next, const char *input)
{
    if (!next->command)
        return;
    buffer_printf(out, "clrlens %s %s", next->command, next->input ?: input);
    if (next->options)
        buffer_printf(out, " %s", next->options);
}

struct error *finding_remark(const struct finding *finding, const char *input, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer next = {0};

    TRY(table_remark(table, "  %s: %s", severity_name(finding->severity), finding->summary));
    for (size_t i = 0; i < finding->evidence.count; i++)
        TRY(table_remark(table, "        %s", finding->evidence.items[i].text));
    append_next_step(&next, &finding->next, input);
    TRY(buffer_check(&next));
    return next.size > 0 ? table_remark(table, "      %s", buffer_string(&next)) : NULL;
}

static struct error *write_row(const struct finding *finding, const char *input,
                               struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer next = {0};

    append_next_step(&next, &finding->next, input);
    TRY(buffer_check(&next));
    return table_row(table, (struct value[]){
                                value_text(finding_kind_name(finding->kind)),
                                value_text(severity_name(finding->severity)),
                                value_text(finding->culprit),
                                value_text(finding->summary),
                                value_if(next.size > 0, value_text(buffer_string(&next))),
                                finding->evidence,
                            });
}

static bool share_evidence(const struct finding *a, const struct finding *b)
{
    bool is_same = a->evidence.count == b->evidence.count;

    for (size_t i = 0; is_same && i < a->evidence.count; i++)
        is_same = strcmp(a->evidence.items[i].text, b->evidence.items[i].text) == 0;
    return is_same;
}

static struct error *write_prose(const struct findings *findings, const char *input,
                                 struct table *table)
{
    vec_for_each (finding, &findings->all) {
        struct finding shown = *finding;
        if (finding > findings->all.items && share_evidence(finding, finding - 1))
            shown.evidence = value_null();
        TRY(finding_remark(&shown, input, table));
    }
    return NULL;
}

struct error *findings_write(const struct findings *findings, const char *input,
                             struct table *table)
{
    static const struct column columns[] = {
        {"kind"}, {"severity"}, {"culprit"}, {"summary"}, {"next"}, {"evidence", COLUMN_PATH},
    };
    static const struct table_spec spec = {"findings", "findings", TABLE_COLUMNS(columns)};

    if (table_is_for_people(table))
        return write_prose(findings, input, table);
    TRY(table_begin(table, &spec));
    vec_for_each (finding, &findings->all)
        TRY(write_row(finding, input, table));
    return table_end(table);
}
