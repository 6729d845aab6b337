#include "analysis/event_rows.h"

#include "model/guid_text.h"

/* clang-format off */
#define EVENT_COLUMNS \
    {"time_ms", COLUMN_TIME}, {"pid", COLUMN_ID}, {"tid", COLUMN_ID}, {"provider"}, {"event"}, \
    {"id", COLUMN_ID}, {"fields", COLUMN_FIELDS}, {"stack", COLUMN_STACK}
#define ACTIVITY_COLUMNS \
    {"activity_id", COLUMN_TEXT, COLUMN_HIDDEN}, {"related_activity_id", COLUMN_TEXT, COLUMN_HIDDEN}
/* clang-format on */

static const struct column columns[] = {EVENT_COLUMNS, ACTIVITY_COLUMNS};
static const struct column indexed_columns[] = {
    EVENT_COLUMNS, {"stack_id", COLUMN_ID}, ACTIVITY_COLUMNS};

static const struct table_spec events_table = {"events", "events", TABLE_COLUMNS(columns),
                                               .shape = TABLE_LOG};
static const struct table_spec indexed_table = {"events", "events", TABLE_COLUMNS(indexed_columns),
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
    struct guid_text texts[2];

    if (table_shows_next(rows->table)) {
        TRY(payload_decode(&rows->decoder, event, &fields));
        if (rows->symbolizer)
            TRY(name_stack(rows, event, &stack));
        if (rows->index)
            TRY(stack_index_number(rows->index, event, &stack_id));
    }
    struct value cells[ARRAY_SIZE(indexed_columns)] = {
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
    struct value *activities = &cells[rows->table->spec->column_count - ARRAY_SIZE(texts)];
    activities[0] = value_activity(event->activity, &texts[0]);
    activities[1] = value_activity(event->related_activity, &texts[1]);
    return table_row(rows->table, cells);
}
