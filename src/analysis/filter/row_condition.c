#include "analysis/filter/row_condition.h"

#include <strings.h>

#include "analysis/findings.h"
#include "base/buffer.h"
#include "base/match.h"
#include "base/suggest.h"
#include "base/units.h"

/* "fields.Depth" is a member of the record in the column "fields". */
static bool is_name_of(const struct column *column, const char *name)
{
    size_t length = strlen(column->name);

    return strncasecmp(column->name, name, length) == 0 &&
           (!name[length] || (name[length] == '.' && column->kind == COLUMN_FIELDS));
}

static struct error *no_such_column(const struct table_spec *spec, const struct token *name)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    struct suggestions near = {.typed = name->text};

    for (size_t i = 0; i < spec->column_count; i++) {
        suggestions_offer(&near, spec->columns[i].name);
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", spec->columns[i].name);
    }
    struct error *error = token_error(name, "this table has no column '%s'", name->text);
    return error_suggest(error_hint(error, "Its columns are %s.", buffer_string(&known)), &near);
}

static bool is_time(enum column_kind kind)
{
    return kind == COLUMN_DURATION || kind == COLUMN_DURATION_DELTA || kind == COLUMN_TIME;
}

static bool is_percent(enum column_kind kind)
{
    return kind == COLUMN_PERCENT || kind == COLUMN_PERCENT_DELTA;
}

static bool is_amount(enum column_kind kind)
{
    return is_time(kind) || is_percent(kind) || kind == COLUMN_COUNT ||
           kind == COLUMN_COUNT_DELTA || kind == COLUMN_BYTES || kind == COLUMN_BYTES_DELTA;
}

/* The units are those that text shows: 5ms, 64KB, 10%, and any of them with a sign. */
static bool read_amount(const char *text, const struct column *column, long double *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end;

    *number = strtold(text, &end);
    if (end > text && strcmp(end, "%") == 0)
        return is_percent(column->kind);
    if (is_percent(column->kind) && *end)
        return false;
    bool counts_time = is_time(column->kind) || ends_with(column->name, "_ms");
    if (!probe_read_number(digits, counts_time ? MILLISECOND : 0, number))
        return false;
    *number *= *text == '-' ? -1 : 1;
    return true;
}

/* Else a build would pass on a misspelt one, and on a critical finding for ">= warning". */
static struct error *check_severity(const struct comparison *comparison)
{
    if (comparison->relation == RELATION_IS_SET || comparison->relation == RELATION_MATCHES)
        return NULL;
    for (enum severity known = SEVERITY_NOTE; known <= SEVERITY_CRITICAL; known++) {
        if (comparison->relation == RELATION_EQUAL &&
            strcasecmp(comparison->value.text, severity_name(known)) == 0)
            return NULL;
    }
    return token_error(&comparison->value,
                       "severity takes == or != with critical, warning or note");
}

static struct error *bind(const struct table_spec *spec, const struct comparison *comparison,
                          struct probe *probe)
{
    const char *text = comparison->value.text;
    uint32_t index = 0;

    while (index < spec->column_count && !is_name_of(&spec->columns[index], comparison->name.text))
        index++;
    if (index == spec->column_count)
        return no_such_column(spec, &comparison->name);

    const struct column *column = &spec->columns[index];
    /* A query's columns are the user's own. */
    if (strcmp(column->name, "severity") == 0 && strcmp(spec->name, "answer") != 0)
        TRY(check_severity(comparison));
    *probe = (struct probe){.comparison = comparison, .path = {index}};
    probe->has_number =
        probe_read_truth(text, &probe->number) || read_amount(text, column, &probe->number);
    if (probe->has_number || !is_amount(column->kind) || comparison->relation == RELATION_IS_SET ||
        comparison->relation == RELATION_MATCHES)
        return NULL;
    return token_error(&comparison->value, "%s takes %s", column->name,
                       is_time(column->kind)      ? "a time, such as 20ms"
                       : is_percent(column->kind) ? "a percentage, such as 10%"
                                                  : "a number, such as 1000 or 1.5MB");
}

struct error *row_condition_init(struct row_condition *condition, const char *text,
                                 const struct table_spec *spec)
{
    *condition = (struct row_condition){.spec = spec};
    TRY(expression_require(&condition->expression, text));
    vec_for_each (comparison, &condition->expression.comparisons) {
        struct probe probe;
        TRY(bind(spec, comparison, &probe));
        TRY(vec_push(&condition->probes, probe));
    }
    return NULL;
}

void row_condition_deinit(struct row_condition *condition)
{
    expression_deinit(&condition->expression);
    vec_deinit(&condition->probes);
}

struct row {
    const struct row_condition *condition;
    const struct value *cells;
};

/* `path` is empty, or else ".NAME" for each level. NULL if there is no such member. */
static const struct value *find_member(const struct value *value, const char *path)
{
    for (size_t i = 0; *path && value->kind == VALUE_RECORD && i < value->count; i++) {
        size_t length = strlen(value->items[i].name);
        if (strncasecmp(value->items[i].name, path + 1, length) == 0 &&
            strchr(".", path[length + 1]))
            return find_member(&value->items[i], path + length + 1);
    }
    return *path ? NULL : value;
}

static bool comparison_holds(const void *context, size_t comparison)
{
    const struct row *row = context;
    const struct probe *probe = &row->condition->probes.items[comparison];
    const char *column = row->condition->spec->columns[probe->path[0]].name;
    const struct value *cell =
        find_member(&row->cells[probe->path[0]], probe->comparison->name.text + strlen(column));

    return cell && cell->kind != VALUE_NULL && probe_test_value(probe, cell);
}

bool row_condition_holds(const struct row_condition *condition, const struct value *cells)
{
    return term_holds(&condition->expression.root, comparison_holds,
                      &(struct row){condition, cells});
}

bool row_condition_reads(const struct row_condition *condition, size_t column)
{
    vec_for_each (probe, &condition->probes) {
        if (probe->path[0] == column)
            return true;
    }
    return false;
}
