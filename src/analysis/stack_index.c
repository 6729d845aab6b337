#include "analysis/stack_index.h"

static const struct column columns[] = {
    {"stack_id", COLUMN_ID, COLUMN_INDEXED},
    {"depth", COLUMN_COUNT},
    {"name", COLUMN_TEXT},
    {"module", COLUMN_TEXT},
    {"kind", COLUMN_TEXT},
    {"file", COLUMN_TEXT},
    {"line", COLUMN_ID},
};

static const struct table_spec frames_table = {"frames", "frames", TABLE_COLUMNS(columns)};

void stack_index_deinit(struct stack_index *index)
{
    interner_deinit(&index->stacks);
    vec_deinit(&index->numbers);
}

struct error *stack_index_number(struct stack_index *index, const struct event *event,
                                 struct value *number)
{
    uint32_t site;

    *number = value_null();
    if (!index->symbolizer || event->stack == NO_STACK)
        return NULL;
    TRY(symbolizer_site(index->symbolizer, event, &site));
    TRY(vec_extend_to(&index->numbers, (size_t)site + 1));
    if (index->numbers.items[site] == 0) {
        struct frame_stack stack;
        uint32_t id;
        TRY(symbolizer_lines(index->symbolizer, site, &stack));
        TRY(frame_stack_intern(&index->stacks, &stack, &id));
        index->numbers.items[site] = id + 1;
    }
    *number = value_uint(index->numbers.items[site]);
    return NULL;
}

static struct error *write_frame(struct table *table, uint32_t number, size_t depth,
                                 const struct frame *frame)
{
    const struct value cells[ARRAY_SIZE(columns)] = {
        value_uint(number),
        value_uint(depth),
        value_text(frame->name),
        value_if(*frame->module, value_text(frame->module)),
        value_text(frame_kind_name(frame->kind)),
        value_if(*frame->file, value_text(frame->file)),
        value_if(frame->line > 0, value_uint(frame->line)),
    };
    return table_row(table, cells);
}

struct error *stack_index_write(const struct stack_index *index, struct table *table)
{
    TRY(table_begin(table, &frames_table));
    for (uint32_t id = 0; id < interner_count(&index->stacks); id++) {
        const struct interned *stack = &index->stacks.entries.items[id];
        const uint32_t *frames = stack->bytes;
        for (size_t depth = 0; depth < stack->size / sizeof(*frames); depth++)
            TRY(write_frame(table, id + 1, depth, frame_get(index->frames, frames[depth])));
    }
    return table_end(table);
}
