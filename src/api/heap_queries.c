/* The questions of the `heap` commands, whose tables become lists. */
#include "analysis/heap/holders.h"
#include "analysis/heap/paths.h"
#include "analysis/heap/suspects.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/type_rows.h"
#include "api/arguments.h"
#include "api/errors.h"
#include "api/heap.h"
#include "api/list.h"
#include "api/relay.h"

struct question {
    struct error *(*answer)(struct clrlens_heap *heap, const struct clrlens_query *query,
                            struct list_table *rows);
    size_t item_size;
    const struct binding *bindings;
    uint64_t flags; /* these three say what it takes */
    bool takes_type;
    bool takes_address;
};

/* A failure leaves nothing half made for the next question. */
static struct error *need_roots(struct clrlens_heap *heap)
{
    struct error *error =
        heap->roots.graph ? NULL : root_set_init(&heap->roots, &heap->graph, &heap->observer);

    if (error) {
        root_set_deinit(&heap->roots);
        heap->roots = (struct root_set){0};
    }
    return error;
}

static struct error *need_tree(struct clrlens_heap *heap)
{
    TRY(need_roots(heap));
    struct error *error = heap->tree.graph ? NULL : dominator_tree_init(&heap->tree, &heap->roots);

    if (error) {
        dominator_tree_deinit(&heap->tree);
        heap->tree = (struct dominator_tree){0};
    }
    return error;
}

/* To a monitor, a type without objects is an answer like any other. */
static struct error *unless_unmatched(struct error *error)
{
    if (error->kind != ERROR_NO_MEMORY)
        error_destroy(TAKE(error));
    return error;
}

static struct error *answer_types(struct clrlens_heap *heap, const struct clrlens_query *query,
                                  struct list_table *rows)
{
    CLEANUP(free_pointer) bool *is_match = NULL;
    CLEANUP(free_pointer) uint64_t *retained_bytes = NULL;
    struct error *error =
        query->type ? heap_match_types(&heap->graph, query->type, &is_match) : NULL;

    if (error)
        return unless_unmatched(error);
    if (query->flags & CLRLENS_QUERY_RETAINED) {
        TRY(need_tree(heap));
        TRY(dominator_retained_by_type(&heap->tree, &retained_bytes));
    }
    return heap_types_tabulate(&heap->graph, (struct types_options){is_match, retained_bytes},
                               &rows->table);
}

static struct error *answer_dominators(struct clrlens_heap *heap, const struct clrlens_query *query,
                                       struct list_table *rows)
{
    struct holders_options options = {.top = WHOLE_HEAP, .levels = 1, .omits_top = true};
    uint32_t object = NO_OBJECT;

    if (query->address)
        TRY(find_object_at(&heap->graph, query->address, &object));
    TRY(need_tree(heap));
    if (query->address)
        options.top = dominator_place_of(&heap->tree, object);
    return holders_list(&heap->tree, &heap->roots, options, &rows->table);
}

static struct error *answer_paths(struct clrlens_heap *heap, const struct clrlens_query *query,
                                  struct list_table *rows)
{
    CLEANUP(free_pointer) bool *is_wanted = NULL;

    if (!query->type == !query->address)
        return error_usage("say which objects, with either a type or an address");
    struct error *error =
        heap_select_objects(&heap->graph, query->type, query->address, &is_wanted);
    if (error)
        return query->type ? unless_unmatched(error) : error;
    TRY(need_roots(heap));
    return heap_paths_tabulate(&heap->roots, is_wanted, PATH_SHORT, &rows->table);
}

static struct error *answer_suspects(struct clrlens_heap *heap, const struct clrlens_query *query,
                                     struct list_table *rows)
{
    CLEANUP(suspects_deinit) struct suspects suspects = {0};

    (void)query;
    TRY(need_roots(heap));
    TRY(suspects_init(&suspects, &heap->roots, PATH_SHORT));
    return suspects_tabulate(&suspects, &rows->table);
}

static struct error *ask(const struct question *question, struct clrlens_heap *heap,
                         const struct clrlens_query *given, void **list)
{
    struct clrlens_query query;

    IN_C_LOCALE;
    *list = NULL;
    TRY(take_options(&query, sizeof(query), given));
    query.type = is_given(query.type) ? query.type : NULL;
    TRY(check_flags(query.flags, question->flags));
    if (query.type && !question->takes_type)
        return error_usage("this question does not take a type");
    if (query.address && !question->takes_address)
        return error_usage("this question does not take an address");
    heap->observer = cancellation_of(query.observer);
    TRY(observer_check(&heap->observer));

    CLEANUP(list_table_deinit)
    struct list_table rows = list_table_for(question->bindings, question->item_size, query.limit);
    TRY(question->answer(heap, &query, &rows));
    TRY(observer_check(&heap->observer));
    TRY_ALLOC(*list = list_finish(&rows.list));
    return NULL;
}

struct clrlens_error *clrlens_heap_types(struct clrlens_heap *heap,
                                         const struct clrlens_query *query,
                                         struct clrlens_type ***list)
{
    static const struct binding bindings[] = {
        {"type", offsetof(struct clrlens_type, name)},
        {"module", offsetof(struct clrlens_type, module)},
        {"count", offsetof(struct clrlens_type, count)},
        {"bytes", offsetof(struct clrlens_type, bytes)},
        {"retained_bytes", offsetof(struct clrlens_type, retained_bytes)},
        {0},
    };
    static const struct question question = {answer_types, sizeof(***list), bindings,
                                             CLRLENS_QUERY_RETAINED, .takes_type = true};

    return publish(ask(&question, heap, query, (void **)list));
}

struct clrlens_error *clrlens_heap_dominators(struct clrlens_heap *heap,
                                              const struct clrlens_query *query,
                                              struct clrlens_object ***list)
{
    static const struct binding bindings[] = {
        {"address", offsetof(struct clrlens_object, address)},
        {"type", offsetof(struct clrlens_object, type)},
        {"bytes", offsetof(struct clrlens_object, bytes)},
        {"retained_bytes", offsetof(struct clrlens_object, retained_bytes)},
        {"retained_count", offsetof(struct clrlens_object, retained_count)},
        {"root", offsetof(struct clrlens_object, root)},
        {0},
    };
    static const struct question question = {answer_dominators, sizeof(***list), bindings,
                                             .takes_address = true};

    return publish(ask(&question, heap, query, (void **)list));
}

struct clrlens_error *clrlens_heap_paths(struct clrlens_heap *heap,
                                         const struct clrlens_query *query,
                                         struct clrlens_path ***list)
{
    static const struct binding bindings[] = {
        {"type", offsetof(struct clrlens_path, type)},
        {"count", offsetof(struct clrlens_path, count)},
        {"bytes", offsetof(struct clrlens_path, bytes)},
        {"example", offsetof(struct clrlens_path, example)},
        {"path", offsetof(struct clrlens_path, steps)},
        {0},
    };
    static const struct question question = {answer_paths, sizeof(***list), bindings,
                                             .takes_type = true, .takes_address = true};

    return publish(ask(&question, heap, query, (void **)list));
}

struct clrlens_error *clrlens_heap_suspects(struct clrlens_heap *heap,
                                            const struct clrlens_query *query,
                                            struct clrlens_suspect ***list)
{
    static const struct binding bindings[] = {
        {"kind", offsetof(struct clrlens_suspect, kind)},
        {"type", offsetof(struct clrlens_suspect, type)},
        {"address", offsetof(struct clrlens_suspect, address)},
        {"retained_bytes", offsetof(struct clrlens_suspect, retained_bytes)},
        {"held_type", offsetof(struct clrlens_suspect, held_type)},
        {"held_count", offsetof(struct clrlens_suspect, held_count)},
        {"path", offsetof(struct clrlens_suspect, steps)},
        {"other_path", offsetof(struct clrlens_suspect, other_steps)},
        {"summary", offsetof(struct clrlens_suspect, summary)},
        {"advice", offsetof(struct clrlens_suspect, advice)},
        {0},
    };
    static const struct question question = {answer_suspects, sizeof(***list), bindings};

    return publish(ask(&question, heap, query, (void **)list));
}
