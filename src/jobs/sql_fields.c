#include "jobs/sql_fields.h"

#include "snapshot/values.h"

enum {
    ITEMS = 1000
};

static struct error *call(struct sql_function *function, const int64_t *arguments,
                          struct value *result)
{
    struct sql_fields *fields = CONTAINER_OF(function, struct sql_fields, function);
    uint64_t address = arguments[0], depth = arguments[1], heap = arguments[2];

    if (heap == 0 && fields->heaps.count > 1)
        return error_usage("with several heaps, say which: fields(address, 1, heap)");
    heap = heap ?: 1;
    if (heap > fields->heaps.count || !fields->heaps.items[heap - 1])
        return error_usage("fields() needs a core, since no other file holds contents");

    struct object_reader *reader = &fields->heaps.items[heap - 1]->reader;
    struct object object = object_at(reader, address);
    arena_reset(&fields->values);
    if (!object.type)
        return object_reader_check(reader);
    return read_fields(reader, object, (struct value_limits){depth ?: 1, ITEMS}, &fields->values,
                       result);
}

struct error *sql_fields_define(struct sql_fields *fields, struct database *database)
{
    fields->function = (struct sql_function){"fields", 3, call};
    pin_set(&fields->pin);
    return database_define(database, &fields->function);
}

void sql_fields_deinit(struct sql_fields *fields)
{
    pin_check(&fields->pin);
    vec_for_each (heap, &fields->heaps) {
        if (!*heap)
            continue;
        object_reader_deinit(&(*heap)->reader);
        snapshot_input_deinit(&(*heap)->input);
        free(*heap);
    }
    vec_deinit(&fields->heaps);
    arena_deinit(&fields->values);
}

struct error *sql_fields_add_heap(struct sql_fields *fields, struct data_file *file,
                                  const struct symbol_settings *symbols, struct observer *observer,
                                  struct snapshot_input **input)
{
    struct queried_core *core;

    *input = NULL;
    TRY(vec_push(&fields->heaps, NULL));
    if (file->format != FILE_CORE)
        return NULL;
    TRY_ALLOC(*vec_last(&fields->heaps) = core = calloc(1, sizeof(*core)));
    TRY(snapshot_input_open_core(&core->input, file, symbols, observer));
    core->reader.snapshot = core->input.snapshot;
    *input = &core->input;
    return NULL;
}
