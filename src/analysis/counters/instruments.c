#include "analysis/counters/instruments.h"

#include "analysis/counters/reading.h"

void instruments_deinit(struct instruments *instruments)
{
    vec_deinit(&instruments->all);
    interner_deinit(&instruments->keys);
    interner_deinit(&instruments->texts);
    interner_deinit(&instruments->names);
    vec_deinit(&instruments->tags_by_name);
    map_deinit(&instruments->by_id);
    buffer_deinit(&instruments->key);
}

static void begin_key(struct buffer *key, const char *provider, const char *name)
{
    buffer_clear(key);
    buffer_printf(key, "%s%c%s%c", provider, 0, name, 0);
}

/* Before .NET 9 a value names its instrument, but does not say which one of that name it is. */
static struct error *note_tags(struct instruments *instruments, const struct instrument *instrument)
{
    uint32_t id;

    begin_key(&instruments->key, instrument->provider, instrument->name);
    TRY(buffer_check(&instruments->key));
    TRY(intern(&instruments->names, instruments->key.data, instruments->key.size, &id));
    if (id == instruments->tags_by_name.count)
        return vec_push(&instruments->tags_by_name, instrument->tags);
    instruments->tags_by_name.items[id] = "";
    return NULL;
}

static struct error *keep(struct instruments *instruments, struct instrument instrument)
{
    const char **texts[] = {&instrument.provider, &instrument.name, &instrument.tags,
                            &instrument.unit, &instrument.description};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        TRY(intern_text(&instruments->texts, *texts[i], texts[i]));
    TRY(vec_push(&instruments->all, instrument));
    return instrument.is_from_meter ? note_tags(instruments, &instrument) : NULL;
}

struct error *instruments_add(struct instruments *instruments, const struct instrument *instrument,
                              uint64_t id)
{
    struct buffer *key = &instruments->key;
    uint32_t index;

    begin_key(key, instrument->provider, instrument->name);
    buffer_printf(key, "%s%c%d", instrument->tags, 0, instrument->is_from_meter);
    TRY(buffer_check(key));
    if (!interner_find(&instruments->keys, key->data, key->size, &index)) {
        if (instruments->all.count >= MAX_COUNTERS)
            return NULL;
        TRY(intern(&instruments->keys, key->data, key->size, &index));
        TRY(keep(instruments, *instrument));
    }
    return id ? map_put(&instruments->by_id, id, index + 1) : NULL;
}

const char *instruments_tags(struct instruments *instruments, const char *meter, const char *name,
                             uint64_t id)
{
    uint64_t number = map_get(&instruments->by_id, id, 0);
    struct buffer *key = &instruments->key;
    uint32_t index;

    if (number > 0)
        return instruments->all.items[number - 1].tags;
    begin_key(key, meter, name);
    return interner_find(&instruments->names, buffer_string(key), key->size, &index)
               ? instruments->tags_by_name.items[index]
               : "";
}

static int compare_instruments(const void *left, const void *right)
{
    const struct instrument *a = left, *b = right;

    return strcmp(a->provider, b->provider) ?: COMPARE(b->is_from_meter, a->is_from_meter)
           ?: strcmp(a->name, b->name) ?: strverscmp(a->tags, b->tags);
}

struct error *instruments_write(const struct instruments *instruments,
                                const struct counter_selectors *selectors, struct table *table)
{
    static const struct column columns[] = {
        {"provider", COLUMN_TEXT},    {"counter", COLUMN_TEXT}, {"source", COLUMN_TEXT},
        {"kind", COLUMN_TEXT},        {"unit", COLUMN_TEXT},    {"tags", COLUMN_TEXT},
        {"description", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"instruments", "counters", TABLE_COLUMNS(columns),
                                           .top = MAX_COUNTERS};
    CLEANUP(vec_deinit) VEC(struct instrument) selected = {0};

    vec_for_each (each, &instruments->all) {
        if (counter_selectors_find(selectors, each->provider, each->name, each->is_from_meter))
            TRY(vec_push(&selected, *each));
    }
    vec_sort(&selected, compare_instruments);
    TRY(table_begin(table, &spec));
    vec_for_each (each, &selected) {
        const struct value cells[] = {
            value_text(each->provider),
            value_text(each->name),
            value_text(each->is_from_meter ? "Meter" : "EventCounters"),
            value_text(series_kind_name(each->kind)),
            value_text(each->unit),
            value_text(each->tags),
            value_text(each->description),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
