#include "clr/describe.h"

#include <string.h>

#include "clr/events/table.h"

static const struct event_table *const tables[] = {
    &clr_gc_events,         &clr_gc_tuning_events,
    &clr_allocation_events, &clr_heap_walk_events,
    &clr_loader_events,     &clr_binder_events,
    &clr_method_events,     &clr_jit_events,
    &clr_thread_events,     &clr_thread_pool_events,
    &clr_exception_events,  &clr_process_events,
    &clr_gc_private_events, &clr_gc_tuning_rundown,
    &clr_loader_rundown,    &clr_method_rundown,
    &clr_jit_rundown,       &clr_thread_rundown,
    &clr_process_rundown,   &clr_sample_profiler_events,
    &clr_eventpipe_events,
};

static bool is_superseded(const struct event_table *table, const struct event_row *row)
{
    return row + 1 < table->rows + table->count && row[1].id == row->id;
}

static struct layout layout_of_version(struct layout whole, unsigned version)
{
    size_t count = 0;

    while (count < whole.count && whole.fields[count].since <= version)
        count++;
    return (struct layout){whole.fields, count};
}

static void fill_in(struct event_type *type, const struct event_row *row)
{
    type->name = row->name;
    type->level = row->level;
    type->opcode = row->opcode;
    type->keywords = row->keywords;
    type->layout = layout_of_version(row->layout, MIN(type->version, row->version));
    type->is_built_in = true;
}

/* Readers ask once for each kind of event, so a search is fast enough. */
bool clr_describe(struct event_type *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        const struct event_table *table = tables[i];
        if (strcmp(table->provider, type->provider) != 0)
            continue;
        for (const struct event_row *row = table->rows; row < table->rows + table->count; row++) {
            if (row->id == type->id &&
                (type->version <= row->version || !is_superseded(table, row))) {
                fill_in(type, row);
                return true;
            }
        }
    }
    return false;
}

size_t clr_split_symbol(const char *symbol, uint8_t *version)
{
    const char *suffix = strrchr(symbol, '_');
    char *end;

    *version = 0;
    if (!suffix || suffix == symbol || suffix[1] != 'V' || suffix[2] < '0' || suffix[2] > '9')
        return strlen(symbol);
    unsigned long number = strtoul(suffix + 2, &end, 10);
    if (*end || number > UINT8_MAX)
        return strlen(symbol);
    *version = (uint8_t)number;
    return (size_t)(suffix - symbol);
}

bool clr_describe_symbol(struct event_type *type, const char *symbol)
{
    struct clr_event_iterator iterator = {0};
    struct event_type known;
    uint8_t version;
    size_t length = clr_split_symbol(symbol, &version);

    while (clr_next_event(&iterator, &known)) {
        if (strcmp(known.provider, type->provider) == 0 &&
            strncmp(symbol, known.name, length) == 0 && !known.name[length]) {
            type->id = known.id;
            type->version = version;
            return clr_describe(type);
        }
    }
    return false;
}

bool clr_next_event(struct clr_event_iterator *iterator, struct event_type *type)
{
    for (; iterator->table < ARRAY_SIZE(tables); iterator->table++, iterator->row = 0) {
        const struct event_table *table = tables[iterator->table];
        while (iterator->row < table->count) {
            const struct event_row *row = &table->rows[iterator->row++];
            if (is_superseded(table, row))
                continue;
            *type = (struct event_type){
                .provider = table->provider, .id = row->id, .version = row->version};
            fill_in(type, row);
            return true;
        }
    }
    return false;
}
