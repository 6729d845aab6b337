#include "analysis/reports/methods.h"

#include "base/match.h"
#include "base/suggest.h"

/* In the order of the table. */
enum relation {
    RELATION_CALLER,
    RELATION_METHOD,
    RELATION_CALLEE
};

struct method {
    const char *name;
    const char *module;
    enum relation relation;
    uint64_t self;
    uint64_t total;
    const struct group *counted_for;
};

struct method_list {
    VEC(struct method) methods;
    struct map index;
};

static const struct frame no_stack = {NO_STACK_LABEL, ""};

static void method_list_deinit(struct method_list *list)
{
    vec_deinit(&list->methods);
    map_deinit(&list->index);
}

/* Frames of one method may differ in their lines, but share their name's address. */
static struct error *count_method(struct method_list *list, const struct frame *frame,
                                  enum relation relation, const struct group *group, bool is_leaf)
{
    struct method *method;

    TRY(vec_entry(&list->methods, &list->index, (uintptr_t)frame->name << 2 | relation, &method));
    if (!method->name)
        *method = (struct method){frame->name, frame->module, relation};
    if (is_leaf)
        method->self += group->tally.weight;
    if (method->counted_for != group)
        method->total += group->tally.weight;
    method->counted_for = group;
    return NULL;
}

static int by_total(const void *left, const void *right)
{
    const struct method *a = left, *b = right;

    return COMPARE(a->relation, b->relation)
               ?: COMPARE(b->total, a->total)
               ?: COMPARE(b->self, a->self)
                  ?: strcmp(a->name, b->name);
}

static int by_self(const void *left, const void *right)
{
    const struct method *a = left, *b = right;
    return COMPARE(b->self, a->self) ?: by_total(a, b);
}

struct error *methods_write(const struct breakdown *breakdown, struct report *report,
                            struct table *table)
{
    static const struct column columns[] = {
        {"self_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"self_percent", COLUMN_PERCENT, COLUMN_SPARE},
        {"total_ms", COLUMN_DURATION},
        {"total_percent", COLUMN_PERCENT, COLUMN_SPARE},
        {"method", COLUMN_TEXT},
        {"module", COLUMN_TEXT, COLUMN_HIDDEN},
    };
    struct table_spec spec = {report->kind->name, "methods", TABLE_COLUMNS(columns), .top = 15};
    CLEANUP(method_list_deinit) struct method_list list = {0};

    vec_for_each (group, &breakdown->groups) {
        struct frame_stack stack = group->key.stack;
        if (stack.depth == 0)
            TRY(count_method(&list, &no_stack, RELATION_METHOD, group, true));
        for (size_t i = 0; i < stack.depth; i++)
            TRY(count_method(&list, frame_get(report->trace->frames, stack.frames[i]),
                             RELATION_METHOD, group, i == 0));
    }
    vec_sort(&list.methods, report->options.by_total ? by_total : by_self);

    TRY(table_begin(table, &spec));
    vec_for_each (method, &list.methods) {
        struct value cells[] = {
            value_milliseconds((int64_t)method->self),
            value_percent(method->self, breakdown->total.weight),
            value_milliseconds((int64_t)method->total),
            value_percent(method->total, breakdown->total.weight),
            value_text(method->name),
            value_text(method->module),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

/* A name may also be given without its namespace or type. */
static bool is_asked_for(const char *glob, const char *name)
{
    for (; name; name = strchr(name, '.'), name += name != NULL) {
        if (glob_match(glob, name))
            return true;
    }
    return false;
}

static struct error *count_neighbours(struct method_list *list, const struct frame_table *frames,
                                      const bool *is_chosen, const struct group *group)
{
    struct frame_stack stack = group->key.stack;

    for (size_t i = 0; i < stack.depth; i++) {
        if (!is_chosen[stack.frames[i]])
            continue;
        TRY(count_method(list, frame_get(frames, stack.frames[i]), RELATION_METHOD, group, i == 0));
        if (i + 1 < stack.depth && !is_chosen[stack.frames[i + 1]])
            TRY(count_method(list, frame_get(frames, stack.frames[i + 1]), RELATION_CALLER, group,
                             false));
        if (i > 0 && !is_chosen[stack.frames[i - 1]])
            TRY(count_method(list, frame_get(frames, stack.frames[i - 1]), RELATION_CALLEE, group,
                             i == 1));
    }
    return NULL;
}

static struct error *no_such_method(const struct frame_table *frames, const char *glob)
{
    struct suggestions near = {.typed = glob};

    for (uint32_t id = 0; id < frame_count(frames); id++)
        suggestions_offer(&near, frame_get(frames, id)->name);
    struct error *error =
        error_usage("%s: no sampled method matches '%s'", reword("the method"), glob);
    return error_suggest(error_hint(error, "A glob such as '*%s*' matches part of a name.", glob),
                         &near);
}

/* For each frame, whether the report's options name it. NULL means no memory. */
static bool *choose_frames(const struct report *report)
{
    const struct frame_table *frames = report->trace->frames;
    bool *is_chosen = calloc((size_t)frame_count(frames) + 1, sizeof(bool));

    for (uint32_t id = 0; is_chosen && id < frame_count(frames); id++)
        is_chosen[id] = is_asked_for(report->options.method, frame_get(frames, id)->runtime_name) ||
                        is_asked_for(report->options.method, frame_get(frames, id)->source_name);
    return is_chosen;
}

struct error *methods_check_choice(const struct report *report)
{
    CLEANUP(free_pointer) bool *is_chosen = NULL;

    TRY_ALLOC(is_chosen = choose_frames(report));
    if (memchr(is_chosen, true, frame_count(report->trace->frames)))
        return NULL;
    return no_such_method(report->trace->frames, report->options.method);
}

struct error *methods_write_neighbours(const struct breakdown *breakdown, struct report *report,
                                       struct table *table)
{
    static const char *const relations[] = {"caller", "method", "callee"};
    static const struct column columns[] = {
        {"relation", COLUMN_TEXT},
        {"total_ms", COLUMN_DURATION},
        {"total_percent", COLUMN_PERCENT, COLUMN_SPARE},
        {"self_ms", COLUMN_DURATION},
        {"method", COLUMN_TEXT},
    };
    struct table_spec spec = {report->kind->name, "methods", TABLE_COLUMNS(columns), .top = 100};
    const struct frame_table *frames = report->trace->frames;
    CLEANUP(method_list_deinit) struct method_list list = {0};
    CLEANUP(free_pointer) bool *is_chosen = NULL;

    TRY_ALLOC(is_chosen = choose_frames(report));
    vec_for_each (group, &breakdown->groups)
        TRY(count_neighbours(&list, frames, is_chosen, group));
    vec_sort(&list.methods, by_total);

    TRY(table_begin(table, &spec));
    vec_for_each (method, &list.methods) {
        struct value cells[] = {
            value_text(relations[method->relation]),
            value_milliseconds((int64_t)method->total),
            value_percent(method->total, breakdown->total.weight),
            value_if(method->relation != RELATION_CALLER,
                     value_milliseconds((int64_t)method->self)),
            value_text(method->name),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
