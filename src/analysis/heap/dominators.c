/*
 * Lengauer and Tarjan's algorithm, with path halving so that it needs no stack. Semi-NCA is
 * simpler, but quadratic on a long list that ends in many shared objects.
 *
 * A vertex is an object's number in depth-first order. Vertex 0 stands above all the roots. About
 * half of a heap is leaves, such as strings, that have one holder and hold nothing. Their holder is
 * their dominator, so they get no vertex.
 */
#include "analysis/heap/dominators.h"

#include <assert.h>

#include "base/large_array.h"

/* Each field serves several stages, since these 16 bytes are most of what an analysis costs. */
struct vertex {
    union {
        uint32_t ancestor; /* at first its parent in the search */
        uint32_t place;
    };
    union {
        uint32_t semidominator;
        uint32_t retained_count;
    };
    union {
        uint32_t holder_bound; /* its number of later holders, and then where their list starts */
        uint32_t lowest;       /* of least semidominator, from it to just below `ancestor` */
        uint32_t next_free_place;
    };
    union {
        uint32_t first_waiting; /* of the vertices whose semidominator it is */
        uint32_t next_waiting;
        uint32_t dominator;
    };
};

/* The first two fields of a vertex, which are all that is needed in the end. */
struct subtree {
    uint32_t place;
    uint32_t retained_count;
};

struct search_frame {
    uint32_t object;
    uint32_t next_reference;
};

struct solver {
    const struct heap_graph *graph;
    const struct observer *observer;
    struct vertex *vertices;
    uint32_t count;
    uint32_t first_unreachable;
    struct packed numbers; /* by object: 0 until it is found, and then its vertex */
    uint64_t leaf;         /* the number of every leaf, which is above all others */
    uint32_t *holders;     /* only those with a higher number; the search settles the others */
    uint32_t holder_count;
    VEC(struct search_frame) frames;
};

static void solver_deinit(struct solver *solver)
{
    free(solver->vertices);
    packed_deinit(&solver->numbers);
    free(solver->holders);
    vec_deinit(&solver->frames);
}

static uint32_t number_of(const struct solver *solver, uint32_t object)
{
    return (uint32_t)packed_get(&solver->numbers, object);
}

/* Fills in `numbers`, and gives the number of vertices. */
static struct error *mark_leaves(struct solver *solver, const struct root_set *roots, size_t *count)
{
    const struct heap_graph *graph = solver->graph;
    CLEANUP(free_pointer) uint8_t *holders = NULL;
    uint32_t objects = heap_object_count(graph);

    TRY_ALLOC(holders = large_array(objects, 1));
    vec_for_each (held, &graph->references)
        holders[*held] += holders[*held] < 2;
    vec_for_each (root, &roots->objects)
        holders[*root] = 2;

    TRY(packed_reserve(&solver->numbers, objects, (uint64_t)objects + 1));
    solver->leaf = solver->numbers.largest;
    *count = 1;
    for (uint32_t object = 0; object < objects; object++) {
        bool is_leaf = holders[object] == 1 && heap_object_references(graph, object).count == 0;
        packed_set(&solver->numbers, object, is_leaf ? solver->leaf : 0);
        *count += !is_leaf;
    }
    return NULL;
}

/* An unreachable object keeps nothing alive, so its references to live ones do not count. */
static bool is_later_holder(const struct solver *solver, uint32_t holder, uint32_t held)
{
    return holder > held &&
           (holder < solver->first_unreachable || held >= solver->first_unreachable);
}

/* Goes on through the references of the vertex `at`. Gives its next new child, or NO_OBJECT. */
static uint32_t search_step(struct solver *solver, uint32_t at, struct search_frame *frame)
{
    struct heap_references references = heap_object_references(solver->graph, frame->object);

    while (frame->next_reference < references.count) {
        uint32_t object = references.objects[frame->next_reference++];
        uint32_t held = number_of(solver, object);
        if (held == 0)
            return object;
        if (held > at && held != solver->leaf)
            solver->vertices[held].semidominator = MIN(solver->vertices[held].semidominator, at);
        else if (is_later_holder(solver, at, held))
            solver->vertices[held].holder_bound++;
    }
    return NO_OBJECT;
}

static struct error *search_from(struct solver *solver, uint32_t object)
{
    for (uint32_t at = 0;; object = search_step(solver, at, vec_last(&solver->frames))) {
        if (object != NO_OBJECT) {
            TRY(observer_check(solver->observer));
            solver->vertices[solver->count] = (struct vertex){.ancestor = at, .semidominator = at};
            at = solver->count++;
            packed_set(&solver->numbers, object, at);
            TRY(vec_push(&solver->frames, (struct search_frame){object}));
            continue;
        }
        at = solver->vertices[at].ancestor;
        if (--solver->frames.count == 0)
            return NULL;
    }
}

static struct error *search(struct solver *solver, const struct root_set *roots)
{
    size_t first_unreachable =
        roots->unreachable_count > 0 ? vec_last(&roots->groups)->first : SIZE_MAX;

    solver->count = 1;
    solver->first_unreachable = UINT32_MAX;
    for (size_t i = 0; i < roots->objects.count; i++) {
        uint32_t root = roots->objects.items[i];
        if (i == first_unreachable)
            solver->first_unreachable = solver->count;
        if (number_of(solver, root) != 0)
            solver->vertices[number_of(solver, root)].semidominator = 0;
        else
            TRY(search_from(solver, root));
    }
    vec_deinit(&solver->frames);
    return NULL;
}

/* The search has counted them. Each stretch is filled from its end. */
static struct error *list_later_holders(struct solver *solver)
{
    struct vertex *vertices = solver->vertices;

    for (uint32_t at = 0; at < solver->count; at++)
        vertices[at].holder_bound = solver->holder_count += vertices[at].holder_bound;
    TRY_ALLOC(solver->holders = large_array(solver->holder_count, sizeof(*solver->holders)));
    for (uint32_t object = 0; object < heap_object_count(solver->graph); object++) {
        struct heap_references references = heap_object_references(solver->graph, object);
        uint32_t holder = number_of(solver, object);
        for (size_t i = 0; i < references.count; i++) {
            uint32_t held = number_of(solver, references.objects[i]);
            if (is_later_holder(solver, holder, held))
                solver->holders[--vertices[held].holder_bound] = holder;
        }
    }
    return NULL;
}

static uint32_t lower_of(const struct vertex *vertices, uint32_t a, uint32_t b)
{
    return vertices[b].semidominator < vertices[a].semidominator ? b : a;
}

/* Of `from` and its ancestors with numbers above `limit`, the one of least semidominator. */
static uint32_t find_lowest(struct vertex *vertices, uint32_t from, uint32_t limit)
{
    uint32_t lowest = from;

    for (uint32_t at = from; at > limit; at = vertices[at].ancestor) {
        struct vertex *vertex = &vertices[at];
        if (vertex->ancestor > limit) {
            const struct vertex *skipped = &vertices[vertex->ancestor];
            vertex->lowest = lower_of(vertices, vertex->lowest, skipped->lowest);
            vertex->ancestor = skipped->ancestor;
        }
        lowest = lower_of(vertices, lowest, vertex->lowest);
    }
    return lowest;
}

/* Gives each waiting vertex its dominator, or else a vertex that has the same one. */
static void settle_waiting(struct vertex *vertices, uint32_t semidominator)
{
    for (uint32_t at = vertices[semidominator].first_waiting; at != 0;) {
        uint32_t next = vertices[at].next_waiting;
        uint32_t lowest = find_lowest(vertices, at, semidominator);
        vertices[at].dominator =
            vertices[lowest].semidominator < semidominator ? lowest : semidominator;
        at = next;
    }
}

static void find_dominators(struct solver *solver)
{
    struct vertex *vertices = solver->vertices;

    for (uint32_t at = solver->count - 1, left = solver->holder_count; at > 0; at--) {
        struct vertex *vertex = &vertices[at];
        settle_waiting(vertices, at);
        while (left > vertex->holder_bound) {
            uint32_t lowest = find_lowest(vertices, solver->holders[--left], at);
            vertex->semidominator = MIN(vertex->semidominator, vertices[lowest].semidominator);
        }
        vertex->lowest = at;
        if (vertex->semidominator == vertex->ancestor || vertex->semidominator == 0) {
            vertex->dominator = vertex->semidominator;
        } else {
            vertex->next_waiting = vertices[vertex->semidominator].first_waiting;
            vertices[vertex->semidominator].first_waiting = at;
        }
    }
    for (uint32_t at = 1; at < solver->count; at++) {
        if (vertices[at].dominator != vertices[at].semidominator)
            vertices[at].dominator = vertices[vertices[at].dominator].dominator;
    }
}

static void count_own_leaves(struct solver *solver)
{
    solver->vertices[0].retained_count = 1;
    for (uint32_t object = 0; object < heap_object_count(solver->graph); object++) {
        struct heap_references references = heap_object_references(solver->graph, object);
        uint32_t at = number_of(solver, object), count = 1;
        for (size_t i = 0; i < references.count; i++)
            count += number_of(solver, references.objects[i]) == solver->leaf;
        if (at != solver->leaf)
            solver->vertices[at].retained_count = count;
    }
}

/* A dominator has a lower number than all that it retains, so two sweeps do it. */
static void place_vertices(struct solver *solver)
{
    struct vertex *vertices = solver->vertices;

    count_own_leaves(solver);
    for (uint32_t at = solver->count - 1; at > 0; at--)
        vertices[vertices[at].dominator].retained_count += vertices[at].retained_count;
    vertices[0].next_free_place = 1;
    for (uint32_t at = 1; at < solver->count; at++) {
        struct vertex *dominator = &vertices[vertices[at].dominator];
        vertices[at].place = dominator->next_free_place;
        vertices[at].next_free_place = vertices[at].place + 1;
        dominator->next_free_place += vertices[at].retained_count;
    }
}

/* Gives back half of their memory, before the tree takes its own. */
static struct error *shrink_to_subtrees(struct solver *solver, struct subtree **subtrees)
{
    struct subtree *in_place = (struct subtree *)solver->vertices;

    for (uint32_t at = 0; at < solver->count; at++)
        memmove(&in_place[at], &solver->vertices[at], sizeof(*in_place));
    TRY_ALLOC(*subtrees = realloc(in_place, solver->count * sizeof(*in_place)));
    solver->vertices = NULL;
    return NULL;
}

/* An object's leaves take the last places of its subtree. */
static void list_objects(const struct solver *solver, const struct subtree *subtrees,
                         uint32_t *objects)
{
    objects[WHOLE_HEAP] = NO_OBJECT;
    for (uint32_t object = 0; object < heap_object_count(solver->graph); object++) {
        if (number_of(solver, object) == solver->leaf)
            continue;
        struct heap_references references = heap_object_references(solver->graph, object);
        struct subtree subtree = subtrees[number_of(solver, object)];
        uint32_t end = subtree.place + subtree.retained_count;
        objects[subtree.place] = object;
        for (size_t i = references.count; i-- > 0;) {
            if (number_of(solver, references.objects[i]) == solver->leaf)
                objects[--end] = references.objects[i];
        }
    }
}

static struct error *solve(struct dominator_tree *tree, const struct root_set *roots)
{
    CLEANUP(solver_deinit) struct solver solver = {roots->graph, roots->observer};
    CLEANUP(free_pointer) struct subtree *subtrees = NULL;
    size_t places = (size_t)heap_object_count(roots->graph) + 1, vertex_count;

    TRY(mark_leaves(&solver, roots, &vertex_count));
    TRY_ALLOC(solver.vertices = large_array(vertex_count, sizeof(*solver.vertices)));
    TRY(search(&solver, roots));
    assert(solver.count == vertex_count);
    TRY(list_later_holders(&solver));
    TRY(observer_check(roots->observer));
    find_dominators(&solver);
    TRY(observer_check(roots->observer));
    free(TAKE(solver.holders));
    place_vertices(&solver);
    TRY(observer_check(roots->observer));
    TRY(shrink_to_subtrees(&solver, &subtrees));

    TRY_ALLOC(tree->objects = large_array(places, sizeof(*tree->objects)));
    list_objects(&solver, subtrees, tree->objects);
    TRY(observer_check(roots->observer));
    packed_deinit(&solver.numbers);
    TRY_ALLOC(tree->ends = large_array(places, sizeof(*tree->ends)));
    for (uint32_t place = 0; place < places; place++)
        tree->ends[place] = place + 1;
    for (uint32_t at = 0; at < solver.count; at++)
        tree->ends[subtrees[at].place] = subtrees[at].place + subtrees[at].retained_count;
    tree->first_unreachable = (uint32_t)places - roots->unreachable_count;
    return NULL;
}

struct error *dominator_tree_init(struct dominator_tree *tree, const struct root_set *roots)
{
    uint64_t bytes = 0;

    *tree = (struct dominator_tree){.graph = roots->graph};
    if (heap_reference_count(roots->graph) > UINT32_MAX)
        return error_new("the heap has too many references to find its dominators");
    TRY(solve(tree, roots));

    uint32_t end = dominator_tree_end(tree);
    TRY(packed_reserve(&tree->bytes_before, (size_t)end + 1, tree->graph->bytes));
    TRY(packed_push(&tree->bytes_before, 0));
    for (uint32_t place = 1; place < end; place++) {
        TRY(packed_push(&tree->bytes_before, bytes));
        bytes += heap_object_size(tree->graph, tree->objects[place]);
    }
    return packed_push(&tree->bytes_before, bytes);
}

void dominator_tree_deinit(struct dominator_tree *tree)
{
    free(tree->objects);
    free(tree->ends);
    packed_deinit(&tree->bytes_before);
}

uint32_t dominator_place_of(const struct dominator_tree *tree, uint32_t object)
{
    uint32_t place = dominator_tree_end(tree) - 1;

    while (place > WHOLE_HEAP && tree->objects[place] != object)
        place--;
    return place;
}

uint32_t dominator_parent_of(const struct dominator_tree *tree, uint32_t place)
{
    uint32_t parent = place - 1;

    while (!dominator_retains(tree, parent, place))
        parent--;
    return parent;
}

struct error *dominator_retained_by_type(const struct dominator_tree *tree, uint64_t **bytes)
{
    CLEANUP(free_pointer) uint32_t *counted_until = NULL;
    size_t types = (size_t)heap_type_count(tree->graph) + 1;

    TRY_ALLOC(counted_until = calloc(types, sizeof(*counted_until)));
    TRY_ALLOC(*bytes = calloc(types, sizeof(**bytes)));
    for (uint32_t place = 1; place < dominator_tree_end(tree); place++) {
        uint32_t type = dominator_type(tree, place);
        if (place >= counted_until[type]) {
            (*bytes)[type] += dominator_retained_bytes(tree, place);
            counted_until[type] = tree->ends[place];
        }
    }
    return NULL;
}
