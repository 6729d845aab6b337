#include "jobs/heap_show.h"

#include <inttypes.h>

#include "analysis/heap/type_names.h"
#include "base/match.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/wording.h"
#include "jobs/heap_input.h"
#include "output/escape.h"
#include "output/outline.h"

enum {
    USUAL_TOP = 5
};

enum {
    ADDRESS,
    TYPE,
    FIELDS,
    STATIC,
    TID,
    CELL_COUNT
};

static const struct column columns[CELL_COUNT] = {
    [ADDRESS] = {"address", COLUMN_ADDRESS},
    [TYPE] = {"type", COLUMN_TEXT},
    [FIELDS] = {"fields", COLUMN_FIELDS},
    [STATIC] = {"static", COLUMN_TEXT},
    [TID] = {"tid", COLUMN_ID},
};

static const struct table_spec spec = {"objects", "objects", TABLE_COLUMNS(columns)};

struct show {
    const struct show_request *request;
    struct table *table;
    struct object_reader reader;
    struct arena values; /* of one row */
    uint64_t row_count;
    VEC(struct snapshot_static) statics;
    struct interner static_names; /* of all, to suggest from */
};

static void show_deinit(struct show *show)
{
    object_reader_deinit(&show->reader);
    arena_deinit(&show->values);
    vec_deinit(&show->statics);
    interner_deinit(&show->static_names);
}

static size_t rows_shown(const struct show *show)
{
    return table_is_for_people(show->table) ? show->request->top ?: USUAL_TOP
                                            : show->table->row_limit;
}

static struct error *remark_row(const struct show *show, const struct value *cells)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, show->row_count > 1 ? "\n" : "");
    if (cells[STATIC].text) {
        buffer_puts(&text, "static ");
        escape_controls(&text, cells[STATIC].text, cells[STATIC].count, "");
        if (cells[TID].uint)
            buffer_printf(&text, " of thread %" PRIu64, cells[TID].uint);
        buffer_puts(&text, cells[TYPE].text ? ": " : "");
    }
    escape_controls(&text, value_as_text(&cells[TYPE]), cells[TYPE].count, "");
    if (cells[ADDRESS].uint)
        buffer_printf(&text, " 0x%" PRIx64, cells[ADDRESS].uint);
    outline_record(&text, &cells[FIELDS]);
    TRY(buffer_check(&text));
    return table_remark(show->table, "%s", buffer_string(&text));
}

/* An object, or else the number or null that a static holds. */
static struct error *add_row(struct show *show, struct object object,
                             const struct snapshot_static *found)
{
    struct value cells[CELL_COUNT] = {
        [ADDRESS] = value_if(object.address, value_uint(object.address)),
        [STATIC] = value_text(found ? found->field.name : NULL),
        [TID] = found && found->tid ? value_uint(found->tid) : value_null(),
    };
    const struct snapshot_type *type = object.type;
    struct value value;

    if (show->row_count++ >= rows_shown(show))
        return NULL;
    TRY(observer_check(show->reader.snapshot->observer));
    arena_reset(&show->values);
    if (type || !found) {
        TRY(read_fields(&show->reader, object, show->request->limits, &show->values,
                        &cells[FIELDS]));
    } else {
        struct place place = place_of_field(0, &found->field);
        type = read_type(&show->reader, place.type);
        TRY(read_value(&show->reader, place, show->request->limits, &show->values, &value));
        value.name = "value";
        cells[FIELDS] = value_record(&value, 1);
    }
    cells[TYPE] = value_text(type ? type->name : NULL);
    return table_is_for_people(show->table) ? remark_row(show, cells)
                                            : table_row(show->table, cells);
}

static struct error *begin(struct show *show)
{
    return table_is_for_people(show->table) ? NULL : table_begin(show->table, &spec);
}

static struct error *show_address(struct show *show)
{
    struct object object = object_at(&show->reader, show->request->address);

    TRY(object_reader_check(&show->reader));
    if (!object.type)
        return error_hint(error_new("no object starts at 0x%" PRIx64, object.address),
                          "Objects move, so an address holds only within the core that gave it.");
    TRY(begin(show));
    return add_row(show, object, NULL);
}

static struct error *show_type(struct show *show, struct snapshot_input *input)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(free_pointer) bool *is_match = NULL;

    TRY(heap_read_contents(input, &graph));
    TRY(heap_match_types(&graph, show->request->type, &is_match));
    TRY(begin(show));
    for (uint32_t object = 0; object < heap_object_count(&graph); object++) {
        if (!is_match[heap_object_type(&graph, object)])
            continue;
        if (show->row_count < rows_shown(show))
            TRY(add_row(show, object_at(&show->reader, heap_object_address(&graph, object)), NULL));
        else
            show->row_count++;
    }
    return NULL;
}

static bool matches_static(const char *pattern, const char *name)
{
    while (name && !glob_match(pattern, name)) {
        name = strchr(name, '.');
        name = name ? name + 1 : NULL;
    }
    return name;
}

static struct error *on_static(void *context, const struct snapshot_static *found)
{
    struct show *show = context;
    struct snapshot_static kept = *found;

    TRY(intern_text(&show->static_names, found->field.name, &kept.field.name));
    return matches_static(show->request->static_name, kept.field.name)
               ? vec_push(&show->statics, kept)
               : NULL;
}

static struct error *no_such_static(const struct show *show)
{
    struct suggestions suggestions = {.typed = show->request->static_name};
    struct error *error = error_new("no static field matches '%s'", show->request->static_name);

    for (uint32_t id = 0; id < interner_count(&show->static_names); id++)
        suggestions_offer(&suggestions, interner_get(&show->static_names, id));
    if (suggestions.count > 0)
        return error_suggest(error, &suggestions);
    return error_hint(error, "Name it with its class, as in 'Cache.sessions'. A class that the "
                             "program has not used yet has none.");
}

static struct error *show_statics(struct show *show)
{
    TRY(snapshot_visit_statics(show->reader.snapshot, on_static, show));
    if (show->statics.count == 0)
        return no_such_static(show);
    TRY(begin(show));
    vec_for_each (found, &show->statics)
        TRY(add_row(show, read_object(&show->reader, place_of_field(0, &found->field)), found));
    return NULL;
}

struct error *heap_show(struct snapshot_input *input, const struct show_request *request,
                        struct table *table)
{
    CLEANUP(show_deinit) struct show show = {request, table, {input->snapshot}};
    const char *why = input->memory->why_incomplete ?: input->snapshot->defect;

    if (why && !request->type)
        notify(input->snapshot->observer, NOTICE_WARNING, "%s is incomplete: %s.", input->name,
               why);
    TRY(request->type          ? show_type(&show, input)
        : request->static_name ? show_statics(&show)
                               : show_address(&show));
    if (!table_is_for_people(table))
        return table_end(table);
    if (show.row_count <= rows_shown(&show))
        return NULL;
    return table_remark(table, "\n... and %s more; %s shows all",
                        human_count(show.row_count - rows_shown(&show)).text,
                        reword("a row limit of 0"));
}
