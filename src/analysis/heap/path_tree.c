/*
 * The steps are the states of an automaton, which reads the types along a path and grows as it
 * goes.
 *
 * A type that comes twice proves nothing: many a path crosses two unrelated arrays. But one that
 * comes back twice from the same type (T .. U T .. U T) makes its first step a loop, to which every
 * later T returns. The paths are then read again, so that their first laps are folded too.
 */
#include "analysis/heap/path_tree.h"

#include "base/buffer.h"
#include "base/large_array.h"
#include "base/units.h"

enum {
    MAX_DEPTH = 64,
    MAX_READINGS = 4,
    RECENT_TRANSITIONS = 1024,
    STEPS_FOR_ANY_HEAP = 1 << 18,
    OBJECTS_FOR_A_STEP = 8, /* in a heap so large that this allows more */
};

#define NO_TYPE UINT32_MAX

struct transition {
    uint64_t key;
    uint32_t to; /* never 0, which is a root */
};

struct builder {
    struct path_tree *tree;
    const uint32_t *objects;
    size_t count;
    const bool *is_wanted;
    size_t max_steps;
    struct map labels;      /* by type and field, for those that have a field */
    struct map children;    /* by step and label */
    struct map transitions; /* the same, but these may also lead back */
    struct transition recent[RECENT_TRANSITIONS];
    bool has_learnt;
    uint32_t holder;               /* of the last object */
    struct heap_references unread; /* of its references */
};

/* What tells the steps below one apart. The number is the type's, unless a field counts too. */
struct label {
    uint32_t type;
    uint32_t number;
};

_Static_assert(MAX_DEPTH + 2 <= MAX_HOPS, "a path must fit in its hops");

static void builder_deinit(struct builder *builder)
{
    map_deinit(&builder->labels);
    map_deinit(&builder->children);
    map_deinit(&builder->transitions);
}

static struct error *add_step(struct path_tree *tree, enum step_kind kind, uint32_t parent,
                              uint32_t type)
{
    uint32_t depth = parent == NO_STEP ? 0 : tree->steps.items[parent].depth + 1;

    return vec_push(&tree->steps, (struct path_step){kind, parent, depth, type, .loop = NO_STEP});
}

/* Moves `step` to its child of that label; NO_TYPE is a gap. */
static struct error *descend(struct builder *builder, uint32_t *step, struct label label)
{
    uint32_t type = label.type;
    uint64_t *child;

    TRY_ALLOC(child = map_entry(&builder->children, map_pair(*step, label.number)));
    if (*child == 0) {
        *child = builder->tree->steps.count;
        TRY(add_step(builder->tree, type == NO_TYPE ? STEP_GAP : STEP_OBJECTS, *step, type));
    }
    *step = (uint32_t)*child;
    return NULL;
}

/* The step above `from` that a reference to this type returns to, or NO_STEP. */
static uint32_t find_loop(const struct path_step *steps, uint32_t from, uint32_t type)
{
    uint32_t loop = NO_STEP;
    bool has_come_this_way = false;

    for (uint32_t at = from; steps[at].kind != STEP_ROOT; at = steps[at].parent) {
        if (steps[at].type != type)
            continue;
        if (has_come_this_way || steps[at].detour_count > 0)
            loop = at;
        has_come_this_way = steps[steps[at].parent].type == steps[from].type;
    }
    return loop;
}

static void add_detour(struct path_step *loop, uint32_t type)
{
    for (uint32_t i = 0; i < MIN(loop->detour_count, MAX_DETOURS); i++) {
        if (loop->detours[i] == type)
            return;
    }
    if (loop->detour_count < MAX_DETOURS)
        loop->detours[loop->detour_count] = type;
    loop->detour_count = MIN(loop->detour_count, MAX_DETOURS) + 1;
}

static void close_loop(struct builder *builder, uint32_t from, uint32_t loop)
{
    struct path_step *steps = builder->tree->steps.items;

    for (uint32_t at = from; at != loop; at = steps[at].parent) {
        builder->has_learnt |= loop < steps[at].loop;
        steps[at].loop = MIN(steps[at].loop, loop);
        if (steps[at].type != steps[loop].type)
            add_detour(&steps[loop], steps[at].type);
    }
}

/* Where the nodes of a tree have many types, this keeps each order of them from being a shape. */
static uint32_t find_shortcut(const struct builder *builder, uint32_t from, uint32_t type)
{
    const struct path_step *steps = builder->tree->steps.items;
    uint32_t loop = steps[from].loop;
    uint32_t sibling = (uint32_t)map_get(&builder->children, map_pair(loop, type), NO_STEP);

    return sibling != NO_STEP && steps[sibling].loop == loop ? sibling : NO_STEP;
}

static struct error *work_out_transition(struct builder *builder, uint32_t *step,
                                         struct label label)
{
    const struct path_step *steps = builder->tree->steps.items;
    uint32_t type = label.type;
    uint32_t folded;

    if (steps[*step].type == type)
        return NULL;
    if ((folded = find_loop(steps, *step, type)) != NO_STEP)
        close_loop(builder, *step, folded);
    else if ((folded = find_shortcut(builder, *step, type)) == NO_STEP)
        return descend(builder, step, label);
    *step = folded;
    return NULL;
}

static struct error *follow_anew(struct builder *builder, uint32_t *step, struct label label)
{
    const struct path_tree *tree = builder->tree;
    const struct path_step *from = &tree->steps.items[*step];
    uint64_t key = map_pair(*step, label.number);

    if (from->kind != STEP_ROOT && tree->steps.items[from->parent].kind == STEP_GAP) {
        *step = from->parent;
        return descend(builder, step, label);
    }
    bool is_full = builder->transitions.count >= builder->max_steps && from->kind != STEP_ROOT;
    if (is_full || (from->depth >= MAX_DEPTH && from->type != label.type)) {
        *step = is_full ? path_step_root(tree, *step) : *step;
        TRY(descend(builder, step, (struct label){NO_TYPE, NO_TYPE}));
        return descend(builder, step, label);
    }
    TRY(work_out_transition(builder, step, label));
    return map_put(&builder->transitions, key, *step);
}

/* Moves `step` along a reference to an object of that label. */
static struct error *follow(struct builder *builder, uint32_t *step, struct label label)
{
    struct transition *recent = &builder->recent[(*step * 8 + label.number) % RECENT_TRANSITIONS];
    uint64_t key = map_pair(*step, label.number);

    if (UNLIKELY(recent->key != key || recent->to == 0)) {
        const uint64_t *known = map_find(&builder->transitions, key);
        if (!known)
            return follow_anew(builder, step, label);
        *recent = (struct transition){key, (uint32_t)*known};
    }
    *step = recent->to;
    return NULL;
}

/* A holder's objects come together and in the order of its references, so each is read once. */
static uint32_t find_field(struct builder *builder, uint32_t holder, uint32_t object)
{
    const struct heap_graph *graph = builder->tree->paths->roots->graph;
    struct heap_references *unread = &builder->unread;

    if (holder == NO_OBJECT || !heap_has_fields(graph))
        return NO_FIELD;
    if (builder->tree->object_fields)
        return builder->tree->object_fields[object];
    if (holder != builder->holder)
        *unread = heap_object_references(graph, builder->holder = holder);
    for (; unread->count > 0; unread->objects++, unread->count--) {
        if (*unread->objects == object)
            return heap_reference_field(graph, unread->objects);
    }
    return NO_FIELD;
}

/* Two lists of one owner are two places. The fields of many nodes would only multiply the paths. */
static struct error *find_label(struct builder *builder, uint32_t from, uint32_t field,
                                struct label *label)
{
    const struct type_traits *holder = path_step_traits(builder->tree, from);
    uint64_t *number;

    if (holder->role != ROLE_DATA || holder->count > FEW_OBJECTS)
        return NULL;
    TRY_ALLOC(number = map_entry(&builder->labels, map_pair(label->type, field)));
    if (*number == 0)
        *number = heap_type_count(builder->tree->paths->roots->graph) + builder->labels.count;
    label->number = (uint32_t)*number;
    return NULL;
}

static struct error *place_object(struct builder *builder, uint32_t object)
{
    struct path_tree *tree = builder->tree;
    const struct heap_graph *graph = tree->paths->roots->graph;
    uint32_t holder = shortest_path_holder(tree->paths, object);
    uint32_t from =
        holder == NO_OBJECT ? shortest_path_root(tree->paths, object) : tree->object_steps[holder];
    uint32_t to = from;
    uint32_t field = find_field(builder, holder, object);
    uint32_t type = heap_object_type(graph, object);
    struct label label = {type, type};

    if (field != NO_FIELD)
        TRY(find_label(builder, from, field, &label));
    TRY(follow(builder, &to, label));
    tree->object_steps[object] = to;

    struct path_step *step = &tree->steps.items[to];
    if (step->objects++ == 0)
        step->example = object;
    step->last = object;
    if (step->parent == from || tree->steps.items[step->parent].kind == STEP_GAP)
        step->field = step->runs++ == 0 || step->field == field ? field : NO_FIELD;
    if (!builder->is_wanted || builder->is_wanted[object]) {
        step->count++;
        step->bytes += heap_object_size(graph, object);
    }
    return NULL;
}

static struct error *read_paths(struct builder *builder)
{
    struct path_tree *tree = builder->tree;

    builder->has_learnt = false;
    builder->holder = NO_OBJECT;
    map_clear(&builder->transitions);
    memset(builder->recent, 0, sizeof(builder->recent));
    for (size_t i = tree->paths->roots->groups.count; i < tree->steps.count; i++) {
        struct path_step *step = &tree->steps.items[i];
        step->bytes = step->objects = step->runs = step->count = 0;
    }
    for (size_t i = 0; i < builder->count; i++) {
        uint32_t object = builder->objects[i];
        TRY(observer_check(tree->paths->roots->observer));
        if (tree->object_steps[object] != NO_STEP)
            TRY(place_object(builder, object));
    }
    return NULL;
}

/* Leaves NO_STEP with just those objects that lead to no wanted one. */
static void mark_paths(struct path_tree *tree, const bool *is_wanted)
{
    uint32_t count = heap_object_count(tree->paths->roots->graph);

    memset(tree->object_steps, 0xff, count * sizeof(*tree->object_steps));
    for (uint32_t object = 0; object < count; object++) {
        uint32_t at = is_wanted[object] ? object : NO_OBJECT;
        for (; at != NO_OBJECT && tree->object_steps[at] == NO_STEP;
             at = shortest_path_holder(tree->paths, at))
            tree->object_steps[at] = 0;
    }
}

struct error *path_tree_read(struct path_tree *tree, const uint32_t *objects, size_t count,
                             const bool *is_wanted)
{
    const struct root_set *roots = tree->paths->roots;
    CLEANUP(builder_deinit) struct builder builder = {tree, objects, count, is_wanted};

    builder.max_steps =
        roots->groups.count +
        MAX(heap_object_count(roots->graph) / OBJECTS_FOR_A_STEP, STEPS_FOR_ANY_HEAP);
    tree->steps.count = MIN(tree->steps.count, roots->groups.count);
    while (tree->steps.count < roots->groups.count)
        TRY(add_step(tree, STEP_ROOT, NO_STEP, NO_TYPE));
    for (unsigned reading = 0; reading < MAX_READINGS; reading++) {
        TRY(read_paths(&builder));
        if (!builder.has_learnt || tree->steps.count > 2 * builder.max_steps)
            break;
    }
    return NULL;
}

struct error *path_tree_init(struct path_tree *tree, const struct shortest_paths *paths,
                             const bool *is_wanted)
{
    size_t count = heap_object_count(paths->roots->graph);

    *tree = (struct path_tree){.paths = paths};
    TRY_ALLOC(tree->object_steps = large_array(count, sizeof(*tree->object_steps)));
    if (is_wanted)
        mark_paths(tree, is_wanted);
    return path_tree_read(tree, paths->order, count, is_wanted);
}

struct error *path_tree_learn_fields(struct path_tree *tree)
{
    const struct heap_graph *graph = tree->paths->roots->graph;
    CLEANUP(builder_deinit) struct builder builder = {tree, .holder = NO_OBJECT};
    uint32_t *fields;

    if (!heap_has_fields(graph))
        return NULL;
    TRY_ALLOC(fields = large_array(heap_object_count(graph), sizeof(*fields)));
    for (uint32_t i = 0; i < heap_object_count(graph); i++) {
        uint32_t object = tree->paths->order[i];
        fields[object] = find_field(&builder, shortest_path_holder(tree->paths, object), object);
    }
    tree->object_fields = fields;
    return NULL;
}

static int compare_endings(const void *left, const void *right, void *context)
{
    const struct path_step *steps = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return COMPARE(steps[b].bytes, steps[a].bytes) ?: COMPARE(a, b);
}

struct error *path_tree_endings(const struct path_tree *tree, path_endings *endings)
{
    endings->count = 0;
    for (size_t step = tree->paths->roots->groups.count; step < tree->steps.count; step++) {
        if (tree->steps.items[step].count > 0)
            TRY(vec_push(endings, (uint32_t)step));
    }
    if (endings->count > 1)
        qsort_r(endings->items, endings->count, sizeof(*endings->items), compare_endings,
                tree->steps.items);
    return NULL;
}

void path_tree_deinit(struct path_tree *tree)
{
    vec_deinit(&tree->steps);
    free(tree->object_steps);
    free(tree->object_fields);
}

const char *path_step_name(const struct path_tree *tree, uint32_t step)
{
    const struct root_set *roots = tree->paths->roots;

    switch (tree->steps.items[step].kind) {
    case STEP_ROOT:
        return roots->groups.items[step].label;
    case STEP_OBJECTS:
        return heap_type_name(roots->graph, tree->steps.items[step].type);
    default:
        return "…";
    }
}

const struct type_traits *path_step_traits(const struct path_tree *tree, uint32_t step)
{
    return tree->steps.items[step].kind == STEP_OBJECTS
               ? &tree->paths->traits.types[tree->steps.items[step].type]
               : &traits_of_nothing;
}

uint32_t path_step_root(const struct path_tree *tree, uint32_t step)
{
    while (tree->steps.items[step].kind != STEP_ROOT)
        step = tree->steps.items[step].parent;
    return step;
}

/* " (×5,000 linked in 12 runs, via Edge)" */
static void describe_run(const struct heap_graph *graph, const struct path_step *step,
                         struct buffer *out)
{
    buffer_printf(out, " (×%s linked", human_count(step->objects).text);
    if (step->runs > 1)
        buffer_printf(out, " in %s runs", human_count(step->runs).text);
    for (uint32_t i = MIN(step->detour_count, MAX_DETOURS); i-- > 0;) {
        buffer_puts(out, i + 1 == MIN(step->detour_count, MAX_DETOURS) ? ", via " : ", ");
        buffer_puts(out, heap_type_name(graph, step->detours[i]));
    }
    buffer_puts(out, step->detour_count > MAX_DETOURS ? ", …)" : ")");
}

static bool is_weak_value(const struct path_tree *tree, const struct path_step *step)
{
    return heap_is_weak_pair(tree->paths->roots->graph,
                             shortest_path_holder(tree->paths, step->example), step->example);
}

static void describe_step(const struct path_tree *tree, uint32_t index, struct buffer *out)
{
    const struct heap_graph *graph = tree->paths->roots->graph;
    const struct path_step *step = &tree->steps.items[index];

    buffer_puts(out, path_step_name(tree, index));
    if (step->objects == 0)
        return;
    if (is_weak_value(tree, step))
        buffer_puts(out, " (its value in a ConditionalWeakTable)");
    if (step->objects > step->runs)
        describe_run(graph, step, out);
}

struct error *path_tree_describe(const struct path_tree *tree, uint32_t step, struct arena *arena,
                                 struct value *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t count = tree->steps.items[step].depth + 1;
    struct value *texts;

    TRY_ALLOC(texts = arena_array(arena, count, sizeof(*texts)));
    for (; step != NO_STEP; step = tree->steps.items[step].parent) {
        const char *copy;
        describe_step(tree, step, &text);
        TRY(arena_take_text(arena, &text, &copy));
        texts[tree->steps.items[step].depth] = value_text(copy);
    }
    *path = value_list(texts, count);
    return NULL;
}

void path_tree_trace(const struct path_tree *tree, uint32_t step, struct whole_path *whole)
{
    const struct path_step *at = &tree->steps.items[step];
    uint32_t field = NO_FIELD;

    whole->paths = tree->paths;
    whole->root = &tree->paths->roots->groups.items[path_step_root(tree, step)];
    whole->count = at->depth;
    whole->ends_at_holder = false;
    for (; at->kind != STEP_ROOT; at = &tree->steps.items[at->parent]) {
        struct hop *hop = &whole->hops[at->depth - 1];
        *hop = (struct hop){NO_OBJECT};
        if (at->kind == STEP_OBJECTS)
            *hop =
                (struct hop){at->example, field, at->objects > at->runs, is_weak_value(tree, at)};
        field = at->field;
    }
}

struct error *path_tree_describe_owner(const struct path_tree *tree, uint32_t step,
                                       enum path_style style, struct arena *arena,
                                       struct owner_path *path)
{
    struct whole_path whole;

    path_tree_trace(tree, step, &whole);
    return owner_path_init(path, &whole, whole.count, style, arena);
}
