#include "analysis/viewer/lanes.h"

#include "base/file.h"
#include "base/match.h"
#include "clr/os_events.h"

enum {
    MAX_LANES = 4000
};

#define LATER_THREADS UINT32_MAX

struct lane {
    uint32_t process;
    uint64_t tid;
    const char *name; /* or NULL */
};

void lanes_deinit(struct lanes *lanes)
{
    vec_deinit(&lanes->all);
    map_deinit(&lanes->numbers);
    arena_deinit(&lanes->names);
    module_list_deinit(&lanes->modules);
}

struct error *lanes_find(struct lanes *lanes, uint32_t process, uint64_t tid, uint32_t *number)
{
    struct lane *lane;

    if (lanes->all.count >= MAX_LANES &&
        !map_find(&lanes->numbers, map_pair(process, (uint32_t)tid))) {
        lanes->is_full = true;
        tid = LATER_THREADS;
    }
    TRY(vec_entry(&lanes->all, &lanes->numbers, map_pair(process, (uint32_t)tid), &lane));
    lane->process = process;
    lane->tid = tid;
    *number = (uint32_t)(lane - lanes->all.items);
    return NULL;
}

static struct error *on_name(void *context, const struct event *event, const struct value *fields)
{
    struct lanes *lanes = context;
    uint32_t number;

    TRY(lanes_find(lanes, event->process, event->tid, &number));

    struct lane *lane = &lanes->all.items[number];
    if (lane->tid != LATER_THREADS)
        TRY_ALLOC(lane->name = arena_string(&lanes->names, value_as_text(&fields[0])));
    return NULL;
}

struct error *lanes_subscribe(struct lanes *lanes, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OS_PROVIDER, "ThreadName", on_name, {"Name"}},
        {0},
    };

    TRY(module_list_subscribe(&lanes->modules, dispatcher));
    return dispatcher_subscribe(dispatcher, subscriptions, lanes);
}

/* As `ps` has it: the entry assembly's name, or else the executable's. */
static struct value program_of(const struct lanes *lanes, uint32_t process, struct buffer *name)
{
    const char *file = path_base_name(module_list_command(&lanes->modules, process).entry_assembly);
    bool has_ending = glob_match("*.dll", file) || glob_match("*.exe", file);

    buffer_printf(name, "%.*s", (int)(strlen(file) - (has_ending ? strlen(".dll") : 0)), file);
    return value_if(*file, value_text(buffer_string(name)));
}

static struct error *write_processes(const struct lanes *lanes, const struct catalog *catalog,
                                     struct table *table)
{
    static const struct column columns[] = {{"pid", COLUMN_ID}, {"name", COLUMN_TEXT}};
    static const struct table_spec spec = {"processes", "processes", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (process, &catalog->processes) {
        CLEANUP(buffer_deinit) struct buffer name = {0};
        uint32_t number = (uint32_t)(process - catalog->processes.items);
        struct value cells[] = {value_uint(process->pid), process->name
                                                              ? value_text(process->name)
                                                              : program_of(lanes, number, &name)};
        TRY(buffer_check(&name));
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *lanes_write(const struct lanes *lanes, const struct catalog *catalog,
                          struct table *table)
{
    static const struct column columns[] = {
        {"process", COLUMN_ID},
        {"tid", COLUMN_ID},
        {"name", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"lanes", "threads", TABLE_COLUMNS(columns)};

    TRY(write_processes(lanes, catalog, table));
    TRY(table_begin(table, &spec));
    vec_for_each (lane, &lanes->all) {
        struct value cells[] = {
            value_uint(lane->process),
            value_if(lane->tid != LATER_THREADS, value_uint(lane->tid)),
            value_text(lane->name),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
