/*
 * Lengauer and Tarjan's algorithm, with path halving so that it needs no stack. Semi-NCA is
 * simpler, but quadratic on a long list that ends in many shared objects.
 *
 * A vertex is an object's number in depth-first order. Vertex 0 stands above all the roots.
 */
#include "analysis/heap/dominators.h"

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
        uint32_t next_reference; /* while it is being searched */
        uint32_t lowest;         /* of least semidominator, from it to just below `ancestor` */
        uint32_t next_free_place;
    };
    union {
        uint32_t first_waiting; /* of the vertices whose semidominator it is */
        uint32_t next_waiting;
        uint32_t dominator;
    };
};

struct solver {
    const struct heap_graph *graph;
    struct vertex *vertices;
    uint32_t *objects; /* by vertex; only for the search */
    uint32_t *numbers; /* by object; 0 until it is found */
    uint32_t count;
    uint32_t first_unreachable;
    uint32_t *holder_bounds; /* by vertex: where its stretch of `holders` starts */
    uint32_t *holders;       /* only those with a higher number; the search settles the others */
};

static void solver_deinit(struct solver *solver)
{
    free(solver->vertices);
    free(solver->objects);
    free(solver->numbers);
    free(solver->holder_bounds);
    free(solver->holders);
}

static uint32_t add_vertex(struct solver *solver, uint32_t object, uint32_t parent)
{
    uint32_t vertex = solver->count++;

    solver->numbers[object] = vertex;
    solver->objects[vertex] = object;
    solver->vertices[vertex] = (struct vertex){.ancestor = parent, .semidominator = parent};
    return vertex;
}

/* An unreachable object keeps nothing alive, so its references to live ones do not count. */
static bool is_later_holder(const struct solver *solver, uint32_t holder, uint32_t held)
{
    return holder > held &&
           (holder < solver->first_unreachable || held >= solver->first_unreachable);
}

/* Goes on through the vertex's references. Returns its next new child, or else its parent. */
static uint32_t search_step(struct solver *solver, uint32_t at)
{
    struct vertex *vertex = &solver->vertices[at];
    struct heap_references references = heap_object_references(solver->graph, solver->objects[at]);

    while (vertex->next_reference < references.count) {
        uint32_t object = references.objects[vertex->next_reference++];
        uint32_t held = solver->numbers[object];
        if (held == 0)
            return add_vertex(solver, object, at);
        if (held > at)
            solver->vertices[held].semidominator = MIN(solver->vertices[held].semidominator, at);
        else if (is_later_holder(solver, at, held))
            solver->holder_bounds[held]++;
    }
    vertex->lowest = at;
    return vertex->ancestor;
}

static void search(struct solver *solver, const struct root_set *roots)
{
    solver->count = 1;
    solver->first_unreachable = heap_object_count(solver->graph) + 1 - roots->unreachable_count;
    vec_for_each (root, &roots->objects) {
        if (solver->numbers[*root] != 0) {
            solver->vertices[solver->numbers[*root]].semidominator = 0;
            continue;
        }
        for (uint32_t at = add_vertex(solver, *root, 0); at != 0;)
            at = search_step(solver, at);
    }
}

/* The search has counted them. Each stretch is filled from its end. */
static struct error *list_later_holders(struct solver *solver)
{
    uint64_t total = 0;

    for (uint32_t vertex = 0; vertex <= solver->count; vertex++) {
        total += solver->holder_bounds[vertex];
        solver->holder_bounds[vertex] = (uint32_t)total;
    }
    TRY_ALLOC(solver->holders = large_array(total, sizeof(*solver->holders)));
    for (uint32_t object = 0; object < heap_object_count(solver->graph); object++) {
        struct heap_references references = heap_object_references(solver->graph, object);
        uint32_t holder = solver->numbers[object];
        for (size_t i = 0; i < references.count; i++) {
            uint32_t held = solver->numbers[references.objects[i]];
            if (is_later_holder(solver, holder, held))
                solver->holders[--solver->holder_bounds[held]] = holder;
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

    for (uint32_t at = solver->count - 1; at > 0; at--) {
        struct vertex *vertex = &vertices[at];
        settle_waiting(vertices, at);
        for (uint32_t i = solver->holder_bounds[at]; i < solver->holder_bounds[at + 1]; i++) {
            uint32_t lowest = find_lowest(vertices, solver->holders[i], at);
            vertex->semidominator = MIN(vertex->semidominator, vertices[lowest].semidominator);
        }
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

/* A dominator has a lower number than all that it retains, so two sweeps do it. */
static void assign_places(struct solver *solver)
{
    struct vertex *vertices = solver->vertices;

    for (uint32_t at = 0; at < solver->count; at++)
        vertices[at].retained_count = 1;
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

static struct error *solve(struct dominator_tree *tree, const struct root_set *roots)
{
    CLEANUP(solver_deinit) struct solver solver = {.graph = roots->graph};
    size_t count = (size_t)heap_object_count(roots->graph) + 1;

    TRY_ALLOC(solver.vertices = large_array(count, sizeof(*solver.vertices)));
    TRY_ALLOC(solver.objects = large_array(count, sizeof(*solver.objects)));
    TRY_ALLOC(solver.numbers = large_array(count, sizeof(*solver.numbers)));
    TRY_ALLOC(solver.holder_bounds = large_array(count + 1, sizeof(*solver.holder_bounds)));
    search(&solver, roots);
    free(TAKE(solver.objects));
    TRY(list_later_holders(&solver));
    find_dominators(&solver);
    free(TAKE(solver.holders));
    assign_places(&solver);

    TRY_ALLOC(tree->objects = large_array(count, sizeof(*tree->objects)));
    tree->ends = TAKE(solver.holder_bounds);
    tree->first_unreachable = solver.first_unreachable;
    tree->objects[WHOLE_HEAP] = NO_OBJECT;
    tree->ends[WHOLE_HEAP] = solver.count;
    for (uint32_t object = 0; object < heap_object_count(roots->graph); object++) {
        const struct vertex *vertex = &solver.vertices[solver.numbers[object]];
        tree->objects[vertex->place] = object;
        tree->ends[vertex->place] = vertex->place + vertex->retained_count;
    }
    return NULL;
}

struct error *dominator_tree_init(struct dominator_tree *tree, const struct root_set *roots)
{
    *tree = (struct dominator_tree){.graph = roots->graph};
    if (heap_reference_count(roots->graph) > UINT32_MAX)
        return error_new("the heap has too many references to find its dominators");
    TRY(solve(tree, roots));

    uint32_t end = dominator_tree_end(tree);
    TRY_ALLOC(tree->bytes_before = large_array((size_t)end + 1, sizeof(*tree->bytes_before)));
    for (uint32_t place = 1; place < end; place++) {
        tree->bytes_before[place + 1] =
            tree->bytes_before[place] + heap_object_size(tree->graph, tree->objects[place]);
    }
    return NULL;
}

void dominator_tree_deinit(struct dominator_tree *tree)
{
    free(tree->objects);
    free(tree->ends);
    free(tree->bytes_before);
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
