#include "analysis/event_rows.h"

static const struct column columns[] = {
    {"time_ms", COLUMN_TIME},  {"pid", COLUMN_ID},      {"tid", COLUMN_ID},
    {"provider", COLUMN_TEXT}, {"event", COLUMN_TEXT},  {"id", COLUMN_ID},
    {"fields", COLUMN_FIELDS}, {"stack", COLUMN_STACK}, {"stack_id", COLUMN_ID},
};

static const struct table_spec events_table = {"events", "events", columns, ARRAY_SIZE(columns) - 1,
                                               TABLE_LOG};
static const struct table_spec indexed_table = {"events", "events", TABLE_COLUMNS(columns),
                                                .shape = TABLE_LOG};

void event_rows_deinit(struct event_rows *rows)
{
    payload_decoder_deinit(&rows->decoder);
    stack_cell_deinit(&rows->stack);
}

struct error *event_rows_begin(struct event_rows *rows)
{
    return table_begin(rows->table, rows->index ? &indexed_table : &events_table);
}

static struct error *name_stack(struct event_rows *rows, const struct event *event,
                                struct value *cell)
{
    struct frame_stack stack;
    uint32_t site;

    TRY(symbolizer_site(rows->symbolizer, event, &site));
    TRY(symbolizer_lines(rows->symbolizer, site, &stack));
    return stack_cell_fill(&rows->stack, rows->frames, stack,
                           table_is_for_people(rows->table) ? rows->frame_limit : ALL_FRAMES, cell);
}

struct error *event_rows_add(struct event_rows *rows, const struct event *event)
{
    struct value fields = value_null();
    struct value stack = value_null();
    struct value stack_id = value_null();

    if (table_shows_next(rows->table)) {
        TRY(payload_decode(&rows->decoder, event, &fields));
        if (rows->symbolizer)
            TRY(name_stack(rows, event, &stack));
        if (rows->index)
            TRY(stack_index_number(rows->index, event, &stack_id));
    }
    const struct value cells[ARRAY_SIZE(columns)] = {
        value_milliseconds(event->time),
        value_uint(catalog_pid(rows->catalog, event->process)),
        value_uint(event->tid),
        value_text(event->type->provider),
        value_text(event->type->name),
        value_uint(event->type->id),
        fields,
        stack,
        stack_id,
    };
    return table_row(rows->table, cells);
}
