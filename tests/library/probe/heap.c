#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "probe.h"

static void print_info(const struct clrlens_heap_info *info)
{
    begin_line("info");
    number_member("objects", info->objects);
    number_member("references", info->references);
    number_member("bytes", info->bytes);
    number_member("root_nodes", info->root_nodes);
    number_member("pid", (uint64_t)info->pid);
    text_member("process_name", info->process_name);
    number_member("pause_ns", (uint64_t)info->pause_ns);
    text_member("why_incomplete", info->why_incomplete);
    end_line();
}

static void print_type(const struct clrlens_type *type)
{
    text_member("type", type->name);
    text_member("module", type->module);
    number_member("count", type->count);
    number_member("bytes", type->bytes);
    number_member("retained_bytes", type->retained_bytes);
}

static void print_object(const struct clrlens_object *object)
{
    number_member("address", object->address);
    text_member("type", object->type);
    number_member("bytes", object->bytes);
    number_member("retained_bytes", object->retained_bytes);
    number_member("retained_count", object->retained_count);
    text_member("root", object->root);
}

static void print_path(const struct clrlens_path *path)
{
    text_member("type", path->type);
    number_member("count", path->count);
    number_member("bytes", path->bytes);
    number_member("example", path->example);
    steps_member("path", path->steps);
}

static void print_suspect(const struct clrlens_suspect *suspect)
{
    text_member("kind", suspect->kind);
    text_member("type", suspect->type);
    number_member("address", suspect->address);
    number_member("retained_bytes", suspect->retained_bytes);
    text_member("held_type", suspect->held_type);
    number_member("held_count", suspect->held_count);
    steps_member("path", suspect->steps);
    steps_member("other_path", suspect->other_steps);
    text_member("summary", suspect->summary);
    text_member("advice", suspect->advice);
}

#define PRINT_LIST(list, print)                                                                    \
    for (size_t i = 0; (list) && (list)[i]; i++) {                                                 \
        begin_line(#list);                                                                         \
        print((list)[i]);                                                                          \
        end_line();                                                                                \
    }                                                                                              \
    clrlens_list_free(list)

/* Cancels a question later and later, until it comes to its end. */
static void interrupt_questions(struct clrlens_heap *heap)
{
    for (int tick = 1, is_cancelled = true; is_cancelled; tick *= 2) {
        struct clrlens_query query = {.size = sizeof(query)};
        struct clrlens_object **dominators;

        if (has_failed(clrlens_observer_new(NULL, NULL, &query.observer)))
            return;
        cancel_at_tick(query.observer, tick);
        struct clrlens_error *error = clrlens_heap_dominators(heap, &query, &dominators);
        cancel_at_tick(NULL, 0);
        is_cancelled = clrlens_error_code(error) == CLRLENS_ERROR_CANCELLED;
        assert(is_cancelled ? !dominators : !error);
        if (is_cancelled) {
            begin_line("cancelled");
            end_line();
        }
        clrlens_error_free(error);
        clrlens_list_free(dominators);
        clrlens_observer_free(query.observer);
    }
}

/* Frees the heap before it prints the answers, which must not depend on it. */
static void answer(struct clrlens_heap *heap, const char *questions)
{
    struct clrlens_query query = {
        .size = sizeof(query),
        .flags = (uint64_t)number("query_flags"),
        .type = argument("type"),
        .address = (uint64_t)number("address"),
        .limit = (uint64_t)number("limit"),
    };
    struct clrlens_type **types = NULL;
    struct clrlens_object **dominators = NULL;
    struct clrlens_path **paths = NULL;
    struct clrlens_suspect **suspects = NULL;

    if (strstr(questions, "types"))
        has_failed(clrlens_heap_types(heap, &query, &types));
    if (strstr(questions, "dominators"))
        has_failed(clrlens_heap_dominators(heap, &query, &dominators));
    if (strstr(questions, "paths"))
        has_failed(clrlens_heap_paths(heap, &query, &paths));
    if (strstr(questions, "suspects"))
        has_failed(clrlens_heap_suspects(heap, &query, &suspects));
    clrlens_heap_free(heap);

    PRINT_LIST(types, print_type);
    PRINT_LIST(dominators, print_object);
    PRINT_LIST(paths, print_path);
    PRINT_LIST(suspects, print_suspect);
}

void probe_heap(const char *source, struct clrlens_observer *observer)
{
    struct clrlens_collect_options options = {
        .size = sizeof(options),
        .flags = (uint64_t)number("flags"),
        .via = (uint64_t)number("via"),
        .buffersize = (uint64_t)number("buffersize"),
        .timeout_ms = (uint64_t)number("timeout_ms"),
        .scratch = argument("scratch"),
        .symbols = argument("symbols"),
    };
    struct clrlens_load_options file = {
        .size = sizeof(file),
        .pid = (uint64_t)number("pid"),
        .symbols = argument("symbols"),
        .dac = argument("dac"),
    };
    struct clrlens_heap *heap;

    if (has_failed(pid_of(source) ? clrlens_heap_collect(pid_of(source), &options, observer, &heap)
                                  : clrlens_heap_load(source, &file, observer, &heap))) {
        assert(!heap);
        return;
    }
    print_info(clrlens_heap_get_info(heap));
    if (argument("save"))
        has_failed(clrlens_heap_save(heap, argument("save"), observer));
    if (number("interrupt_questions"))
        interrupt_questions(heap);
    answer(heap, argument("ask") ?: "");
}
