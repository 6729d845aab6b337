/*
 * Paths show where memory accumulates, and dominators how much. The two are never in memory
 * together.
 */
#include "analysis/heap/suspects.h"

#include "analysis/heap/claims.h"
#include "analysis/heap/dominators.h"
#include "analysis/heap/suspect_kinds.h"
#include "base/large_array.h"
#include "base/match.h"
#include "base/units.h"

/* A suspect has at least this much, and this part of the whole. */
#define LEAST_BYTES MB
#define LEAST_PART 50

/* The runtime's own pools and tables reach some megabytes in any busy process. */
#define LEAST_BYTES_OF_RUNTIME (8 * MB)

/* What a warning takes: see bytes_for_warning(). */
#define MANY_OBJECTS 100
#define MUCH_FOR_CALLBACKS (2 * MB)
#define MUCH_FOR_COLLECTIONS (4 * MB)
#define MUCH_FOR_ARRAYS (16 * MB)
#define MUCH (64 * MB)
#define LEAST_GROWTH (256 * KB)

static uint64_t least_of(uint64_t whole)
{
    return MAX(whole / LEAST_PART, LEAST_BYTES);
}

static struct objects_of_type objects_at(const struct path_tree *tree, uint32_t index)
{
    const struct path_step *step = &tree->steps.items[index];

    if (step->kind != STEP_OBJECTS)
        return (struct objects_of_type){0};
    return (struct objects_of_type){path_step_name(tree, index), step->count, step->bytes,
                                    path_step_traits(tree, index)->is_own};
}

/* From the holder up: the first of the user's objects, or else the first that is no mere link. */
static void find_owner(struct suspect *suspect, const struct whole_path *whole, size_t holder_end)
{
    const struct heap_graph *graph = whole->paths->roots->graph;

    for (size_t hop = holder_end; hop-- > suspect->owner_path.first && !suspect->owner.is_own;) {
        const struct type_traits *traits = hop_traits(whole, hop);
        if (traits->role != ROLE_DATA || (suspect->owner.type && !traits->is_own))
            continue;
        suspect->owner =
            (struct objects_of_type){hop_type_name(whole, hop), .is_own = traits->is_own};
        suspect->field = heap_field_name(graph, whole->hops[hop].field);
    }
}

/* A list of the runtime's is not its own affair if a static of the user's has it. */
static bool is_of_runtime(const struct suspect *suspect, const struct whole_path *whole)
{
    for (size_t hop = suspect->owner_path.first; hop < whole->count; hop++) {
        if (!hop_traits(whole, hop)->is_runtime)
            return false;
    }
    return suspect->owner_path.start != START_ROOT || suspect->root->owner != OWNER_USER;
}

static struct error *add_suspect(struct suspects *suspects, const struct path_tree *tree,
                                 const struct accumulation *accumulation, enum path_style style)
{
    const struct path_step *steps = tree->steps.items;
    size_t holder_end = steps[accumulation->holder].depth;
    struct whole_path whole;
    struct suspect suspect = {
        .kind = suspect_kind_of(tree, accumulation),
        .number = (uint8_t)(suspects->found.count + 1),
        .holder = objects_at(tree, accumulation->holder),
        .object = NO_OBJECT,
        .field = "",
        .is_in_root = holder_end <= 1,
        .other_path = value_list(NULL, 0),
    };

    if (accumulation->held != accumulation->holder)
        suspect.held = objects_at(tree, accumulation->held);
    if (suspect.holder.type || suspect.held.type)
        suspect.object =
            steps[suspect.holder.type ? accumulation->holder : accumulation->held].example;
    TRY(path_tree_describe(tree, accumulation->held, &suspects->texts, &suspect.path));

    path_tree_trace(tree, accumulation->held, &whole);
    TRY(owner_path_init(&suspect.owner_path, &whole, holder_end, style, &suspects->texts));
    suspect.root = whole.root;
    if (suspect.owner_path.start != START_ROOT)
        suspect.start = hop_type_name(&whole, suspect.owner_path.first);
    find_owner(&suspect, &whole, holder_end);
    suspect.is_of_runtime = is_of_runtime(&suspect, &whole);
    return vec_push(&suspects->found, suspect);
}

/* Emptying a collection frees nothing if another has the same objects. */
static struct error *find_other_holders(struct suspects *suspects, const struct path_tree *tree,
                                        const struct accumulations *accumulations,
                                        const uint8_t *claims, enum path_style style)
{
    struct outsider outsiders[MAX_ACCUMULATIONS];
    struct whole_path whole;

    TRY(accumulations_find_outsiders(tree, accumulations, claims, outsiders));
    for (size_t i = 0; i < accumulations->count; i++) {
        struct suspect *suspect = &suspects->found.items[i];
        uint32_t step = outsiders[i].step;
        const struct root_group *root =
            &tree->paths->roots->groups.items[path_step_root(tree, step)];
        if (outsiders[i].references <= suspect->held.count / 2 || root->is_unreachable)
            continue;
        TRY(path_tree_describe(tree, step, &suspects->texts, &suspect->other_path));
        path_tree_trace(tree, step, &whole);
        whole.ends_at_holder = true;
        TRY(owner_path_init(&suspect->other_owner_path, &whole, whole.count, style,
                            &suspects->texts));
    }
    return NULL;
}

/* Adds a suspect for each accumulation, and fills in each object's claim. */
static struct error *locate(struct suspects *suspects, const struct root_set *roots,
                            enum path_style style, uint8_t *claims)
{
    CLEANUP(shortest_paths_deinit) struct shortest_paths paths = {0};
    CLEANUP(path_tree_deinit) struct path_tree tree = {0};
    CLEANUP(accumulations_deinit) struct accumulations accumulations = {0};

    TRY(shortest_paths_init(&paths, roots));
    TRY(path_tree_init(&tree, &paths, NULL));
    TRY(accumulations_init(&accumulations, &tree, NULL, least_of(roots->graph->bytes)));
    for (size_t i = 0; i < accumulations.count; i++)
        TRY(add_suspect(suspects, &tree, &accumulations.items[i], style));

    TRY(accumulations_claim_objects(&tree, &accumulations, claims));
    return find_other_holders(suspects, &tree, &accumulations, claims, style);
}

static void offer_contents(struct suspect *suspect, struct objects_of_type offer)
{
    for (size_t i = 0; i < SUSPECT_CONTENTS; i++) {
        if (offer.bytes > suspect->contents[i].bytes) {
            struct objects_of_type displaced = suspect->contents[i];
            suspect->contents[i] = offer;
            offer = displaced;
        }
    }
}

/* A stretch of places that belongs to one suspect, or with number 0 to none. */
struct stretch {
    uint32_t end;
    uint8_t number;
};

struct sum {
    uint64_t count;
    uint64_t bytes;
};

/* Gives each object to the suspect that claims it, or else its nearest claimed dominator. */
static struct error *sum_by_suspect(const struct dominator_tree *tree, const uint8_t *claims,
                                    struct sum *sums)
{
    size_t types = heap_type_count(tree->graph);
    CLEANUP(vec_deinit) VEC(struct stretch) stretches = {0};

    TRY(vec_push(&stretches, (struct stretch){dominator_tree_end(tree), 0}));
    for (uint32_t place = 1; place < dominator_tree_end(tree); place++) {
        uint8_t number = claims[tree->objects[place]] & CLAIM_NUMBER;
        while (vec_last(&stretches)->end <= place)
            stretches.count--;
        if (number != 0 && number != vec_last(&stretches)->number)
            TRY(vec_push(&stretches, (struct stretch){tree->ends[place], number}));
        struct sum *sum = &sums[vec_last(&stretches)->number * types + dominator_type(tree, place)];
        sum->count++;
        sum->bytes += dominator_own_bytes(tree, place);
    }
    return NULL;
}

static struct error *measure(struct suspects *suspects, const struct dominator_tree *tree,
                             const uint8_t *claims)
{
    uint32_t types = heap_type_count(tree->graph);
    CLEANUP(free_pointer) struct sum *sums = NULL; /* by number and type */

    TRY_ALLOC(sums = calloc((suspects->found.count + 1) * types, sizeof(*sums)));
    TRY(sum_by_suspect(tree, claims, sums));
    vec_for_each (suspect, &suspects->found) {
        for (uint32_t type = 0; type < types; type++) {
            const struct sum *sum = &sums[(size_t)suspect->number * types + type];
            if (sum->bytes == 0)
                continue;
            suspect->retained_bytes += sum->bytes;
            offer_contents(suspect, (struct objects_of_type){heap_type_name(tree->graph, type),
                                                             sum->count, sum->bytes});
        }
    }
    return NULL;
}

static bool has_part_of_user(const struct suspect *suspect)
{
    return suspect->held.is_own || suspect->holder.is_own || suspect->owner.is_own ||
           (suspect->owner_path.start == START_ROOT && suspect->root->owner == OWNER_USER);
}

/* These are filled by the user's code, whoever owns them. */
static bool is_filled_by_user(enum suspect_kind kind)
{
    return kind == SUSPECT_CACHE || kind == SUSPECT_CHANNEL || kind == SUSPECT_EVENT ||
           kind == SUSPECT_TIMER || kind == SUSPECT_CANCELLATION;
}

/* It cannot grow. */
static bool is_plain_array(const struct suspect *suspect)
{
    const char *holder = suspect->holder.type, *held = suspect->held.type;

    return holder && held && starts_with(holder, held) && holder[strlen(held)] == '[';
}

/* Healthy programs keep tables and caches, but seldom many subscribers, timers or unread items. */
static uint64_t bytes_for_warning(const struct suspect *suspect)
{
    enum suspect_kind kind = suspect->kind;

    if (kind == SUSPECT_UNREACHABLE)
        return UINT64_MAX;
    if (kind == SUSPECT_LARGE_OBJECT || !(has_part_of_user(suspect) || is_filled_by_user(kind)))
        return MUCH;
    if (suspect->held.count < MANY_OBJECTS || is_plain_array(suspect) ||
        kind == SUSPECT_FINALIZER_QUEUE)
        return MUCH_FOR_ARRAYS;
    if (suspect->has_grown || suspect_is_growing(suspect))
        return LEAST_BYTES;
    if (kind > SUSPECT_CACHE && kind != SUSPECT_TREE)
        return MUCH_FOR_CALLBACKS;
    return suspect->is_compared ? MUCH : MUCH_FOR_COLLECTIONS;
}

bool suspect_is_growing(const struct suspect *suspect)
{
    return suspect->is_compared && suspect->retained_bytes >= suspect->earlier_bytes + LEAST_GROWTH;
}

static bool are_same_text(const char *a, const char *b)
{
    return strcmp(a ?: "", b ?: "") == 0;
}

static bool are_one_place(const struct suspect *a, const struct suspect *b)
{
    return a->kind == b->kind && are_same_text(a->root->name, b->root->name) &&
           are_same_text(a->owner.type, b->owner.type) && are_same_text(a->field, b->field) &&
           are_same_text(a->holder.type, b->holder.type);
}

/* Of several that look alike, the nearest in size is taken for the same. */
void suspects_compare(struct suspects *suspects, const struct suspects *earlier)
{
    vec_for_each (suspect, &suspects->found) {
        uint64_t bytes = suspect->retained_bytes, nearest = UINT64_MAX;
        vec_for_each (old, &earlier->found) {
            uint64_t distance = MAX(bytes, old->retained_bytes) - MIN(bytes, old->retained_bytes);
            if (!are_one_place(suspect, old) || distance >= nearest)
                continue;
            nearest = distance;
            suspect->is_compared = true;
            suspect->earlier_bytes = old->retained_bytes;
        }
        /* It may have been there in another guise, but only as far as the heap has not grown. */
        if (!suspect->is_compared) {
            uint64_t growth = excess(suspects->graph->bytes, earlier->graph->bytes);
            suspect->earlier_bytes = MAX(least_of(earlier->graph->bytes), excess(bytes, growth));
            suspect->is_compared = bytes >= suspect->earlier_bytes + LEAST_GROWTH;
        }
    }
}

enum severity suspect_severity(const struct suspect *suspect)
{
    return suspect->retained_bytes >= bytes_for_warning(suspect) ? SEVERITY_WARNING : SEVERITY_NOTE;
}

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left;
    const struct suspect *b = right;

    return COMPARE(b->retained_bytes, a->retained_bytes) ?: COMPARE(a->object, b->object);
}

/* Not every dump tells whose a static is, so what is most of the whole is never left alone. */
static void keep_large(struct suspects *suspects, uint64_t whole)
{
    size_t kept = 0;

    vec_for_each (suspect, &suspects->found) {
        bool is_runtimes = suspect->is_of_runtime && !is_filled_by_user(suspect->kind);
        if (suspect->retained_bytes >=
            MAX(least_of(whole), is_runtimes ? MIN(LEAST_BYTES_OF_RUNTIME, whole / 4 * 3) : 0))
            suspects->found.items[kept++] = *suspect;
    }
    suspects->found.count = kept;
    vec_sort(&suspects->found, compare_suspects);
}

struct error *suspects_init_keeping(struct suspects *suspects, const struct root_set *roots,
                                    enum path_style style, struct dominator_tree *tree)
{
    CLEANUP(free_pointer) uint8_t *claims = NULL;

    *suspects = (struct suspects){.graph = roots->graph};
    TRY_ALLOC(claims = large_array(heap_object_count(roots->graph), 1));
    TRY(locate(suspects, roots, style, claims));
    if (suspects->found.count > 0) {
        TRY(dominator_tree_init(tree, roots));
        TRY(measure(suspects, tree, claims));
    }
    keep_large(suspects, roots->graph->bytes);
    return NULL;
}

struct error *suspects_init(struct suspects *suspects, const struct root_set *roots,
                            enum path_style style)
{
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};

    return suspects_init_keeping(suspects, roots, style, &tree);
}

struct error *suspects_init_sampled(struct suspects *suspects, const struct shortest_paths *paths,
                                    struct weighed_object *samples, size_t count)
{
    CLEANUP(path_tree_deinit) struct path_tree tree = {0};
    CLEANUP(accumulations_deinit) struct accumulations accumulations = {0};
    CLEANUP(free_pointer) uint64_t *weights = NULL;
    uint64_t whole = 0;

    *suspects = (struct suspects){.graph = paths->roots->graph};
    TRY(path_tree_init(&tree, paths, NULL));
    TRY_ALLOC(weights = large_array(tree.steps.count + 1, sizeof(*weights)));
    for (size_t i = 0; i < count; i++) {
        weights[tree.object_steps[samples[i].object]] += samples[i].weight;
        whole += samples[i].weight;
    }
    TRY(accumulations_init(&accumulations, &tree, weights, least_of(whole)));
    for (size_t i = 0; i < accumulations.count; i++)
        TRY(add_suspect(suspects, &tree, &accumulations.items[i], PATH_SHORT));
    vec_for_each (suspect, &suspects->found)
        suspect->has_grown = true;
    for (struct weighed_object *sample = samples; sample < samples + count; sample++) {
        sample->number = accumulations.members[tree.object_steps[sample->object]].number;
        if (sample->number > 0)
            suspects->found.items[sample->number - 1].retained_bytes += sample->weight;
    }
    keep_large(suspects, whole);
    return NULL;
}

void suspects_deinit(struct suspects *suspects)
{
    vec_deinit(&suspects->found);
    arena_deinit(&suspects->texts);
}
