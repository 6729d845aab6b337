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
    vec_deinit(&rows->stack);
    vec_deinit(&rows->frame_names);
}

struct error *event_rows_begin(struct event_rows *rows)
{
    return table_begin(rows->table, rows->index ? &indexed_table : &events_table);
}

static struct error *name_stack(struct event_rows *rows, const struct event *event)
{
    struct frame_stack stack;
    uint32_t site;

    TRY(symbolizer_site(rows->symbolizer, event, &site));
    TRY(symbolizer_lines(rows->symbolizer, site, &stack));
    TRY(vec_extend_to(&rows->frame_names, frame_count(rows->frames)));
    for (size_t i = 0; i < stack.depth; i++) {
        struct value *name = &rows->frame_names.items[stack.frames[i]];
        if (name->kind == VALUE_NULL)
            *name = value_frame(frame_get(rows->frames, stack.frames[i]));
        TRY(vec_push(&rows->stack, *name));
    }
    return NULL;
}

struct error *event_rows_add(struct event_rows *rows, const struct event *event)
{
    struct value fields = value_null();
    struct value stack_id = value_null();

    rows->stack.count = 0;
    if (table_shows_next(rows->table)) {
        TRY(payload_decode(&rows->decoder, event, &fields));
        if (rows->symbolizer)
            TRY(name_stack(rows, event));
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
        rows->symbolizer ? value_list(rows->stack.items, rows->stack.count) : value_null(),
        stack_id,
    };
    return table_row(rows->table, cells);
}
