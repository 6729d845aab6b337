#include "cli/gate.h"

#include <unistd.h>

#include "analysis/filter/row_condition.h"
#include "base/units.h"
#include "cli/console.h"
#include "output/escape.h"
#include "output/text_cell.h"

enum {
    QUOTED_ROWS = 5,
    LONGEST_NAME = 160, /* a longer text is prose */
};

struct check {
    const char *text;
    struct row_condition condition;
    size_t fitting_rows;
    struct buffer quotes; /* of the first of them */
};

struct gate {
    struct table table;
    struct table *shown;
    VEC(struct check) checks;
};

static bool has_failed;
static bool is_undecided;

static struct error *flag_condition(const struct flag *flag, const char *text, void *setting)
{
    CLEANUP(expression_deinit) struct expression expression = {0};
    struct gate_conditions *conditions = setting;

    (void)flag;
    if (conditions->count == MAX_GATE_CONDITIONS)
        return error_usage("it is given more than %d times; join some with ||",
                           MAX_GATE_CONDITIONS);
    /* Now, so that a slip of the pen does not cost a whole capture. */
    TRY(expression_require(&expression, text));
    conditions->items[conditions->count++] = text;
    is_undecided = true;
    return NULL;
}

const struct flag gate_flags[] = {
    {"fail-if", 0, "EXPR", flag_condition, 0,
     "exit with code 4 if any row matches EXPR, which is a --where expression over the columns of "
     "jsonl"},
    {0},
};

static struct gate *gate_of(struct table *table)
{
    return CONTAINER_OF(table, struct gate, table);
}

static struct error *gate_begin(struct table *table)
{
    struct gate *gate = gate_of(table);

    is_undecided = true;
    vec_for_each (check, &gate->checks) {
        row_condition_deinit(&check->condition);
        TRY(error_context(row_condition_init(&check->condition, check->text, table->spec),
                          "--fail-if"));
    }
    return gate->shown ? table_begin(gate->shown, table->spec) : NULL;
}

/* What was tested, and the texts by which the row can be recognised. */
static void quote_row(struct check *check, const struct table_spec *spec, const struct value *cells)
{
    const char *separator = "    ";

    for (size_t i = 0; i < spec->column_count; i++) {
        const struct column *column = &spec->columns[i];
        bool is_name = cells[i].kind == VALUE_TEXT && cells[i].count <= LONGEST_NAME &&
                       !(column->flags & COLUMN_HIDDEN);
        if (!is_name && !row_condition_reads(&check->condition, i))
            continue;
        buffer_puts(&check->quotes, TAKE_AND_RESET(separator, ", "));
        escape_controls(&check->quotes, column->name, strlen(column->name), "");
        buffer_puts(&check->quotes, ": ");
        text_cell(&check->quotes, column->kind, &cells[i]);
    }
    buffer_putc(&check->quotes, '\n');
}

static struct error *gate_row(struct table *table, const struct value *cells)
{
    struct gate *gate = gate_of(table);

    vec_for_each (check, &gate->checks) {
        if (!row_condition_holds(&check->condition, cells))
            continue;
        has_failed = true;
        if (check->fitting_rows++ < QUOTED_ROWS)
            quote_row(check, table->spec, cells);
    }
    return gate->shown ? table_row(gate->shown, cells) : NULL;
}

static struct error *tell_failure(struct check *check, size_t row_count)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t count = TAKE_AND_RESET(check->fitting_rows, 0);

    buffer_printf(&text, "Failed: %s of %s row%s fit%s '", human_count(count).text,
                  human_count(row_count).text, plural(row_count), count == 1 ? "s" : "");
    escape_controls(&text, check->text, strlen(check->text), "");
    buffer_printf(&text, "'\n%s%s", buffer_string(&check->quotes),
                  count > QUOTED_ROWS ? "    ...\n" : "");
    buffer_clear(&check->quotes);
    return console_print(STDERR_FILENO, &text);
}

static struct error *gate_end(struct table *table)
{
    struct gate *gate = gate_of(table);

    TRY(gate->shown ? table_end(gate->shown) : NULL);
    is_undecided = false;
    vec_for_each (check, &gate->checks)
        TRY(check->fitting_rows > 0 ? tell_failure(check, table->row_count) : NULL);
    return NULL;
}

static struct error *gate_flush(struct table *table)
{
    return gate_of(table)->shown ? table_flush(gate_of(table)->shown) : NULL;
}

static void gate_destroy(struct table *table)
{
    struct gate *gate = gate_of(table);

    vec_for_each (check, &gate->checks) {
        row_condition_deinit(&check->condition);
        buffer_deinit(&check->quotes);
    }
    vec_deinit(&gate->checks);
    free(gate);
}

struct error *gate_create(const struct gate_conditions *conditions, struct table *shown,
                          struct table **table)
{
    struct gate *gate;

    TRY_ALLOC(gate = malloc(sizeof(*gate)));
    *gate = (struct gate){{gate_begin, gate_row, gate_end, NULL, gate_flush, gate_destroy}, shown};
    *table = &gate->table;
    for (size_t i = 0; i < conditions->count; i++)
        TRY(vec_push(&gate->checks, (struct check){conditions->items[i]}));
    return NULL;
}

bool gates_have_failed(void)
{
    return has_failed;
}

bool gates_are_undecided(void)
{
    return is_undecided;
}
