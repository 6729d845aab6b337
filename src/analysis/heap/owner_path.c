#include "analysis/heap/owner_path.h"

#include "analysis/heap/type_names.h"
#include "clr/names.h"

enum {
    NEARBY_STEPS = 3,    /* so many are quicker to read than to leave out */
    LONGEST_PATH = 12,   /* beyond that, even the user's own steps are left out */
    STEPS_BEFORE_GAP = 4 /* in such a path */
};

/* The hops of one structure. */
struct step {
    size_t first;
    size_t last;
    bool is_left_out;
};

struct outline {
    const struct whole_path *whole;
    struct step steps[MAX_HOPS];
    size_t count;
    bool is_full;
};

const struct type_traits *hop_traits(const struct whole_path *whole, size_t hop)
{
    uint32_t object = whole->hops[hop].object;

    return object == NO_OBJECT ? &traits_of_nothing : shortest_path_traits(whole->paths, object);
}

const char *hop_type_name(const struct whole_path *whole, size_t hop)
{
    const struct heap_graph *graph = whole->paths->roots->graph;
    uint32_t object = whole->hops[hop].object;

    return object == NO_OBJECT ? "…" : heap_type_name(graph, heap_object_type(graph, object));
}

static const struct type_traits *traits_of(const struct outline *outline, size_t step)
{
    return hop_traits(outline->whole, outline->steps[step].first);
}

static void group_hops(struct outline *outline)
{
    const struct whole_path *whole = outline->whole;

    for (size_t hop = 0; hop < whole->count; hop++) {
        if (hop > 0 && !outline->is_full && !whole->hops[hop].is_weak_value &&
            role_is_part(traits_of(outline, outline->count - 1)->role,
                         hop_traits(whole, hop - 1)->role, hop_traits(whole, hop)->role))
            outline->steps[outline->count - 1].last = hop;
        else
            outline->steps[outline->count++] = (struct step){hop, hop};
    }
}

static bool is_singleton(const struct outline *outline, size_t step)
{
    const struct whole_path *whole = outline->whole;

    return map_find(&whole->paths->traits.singletons,
                    whole->hops[outline->steps[step].first].object);
}

static bool is_timers(const struct outline *outline, size_t step)
{
    return traits_of(outline, step)->role == ROLE_TIMER_QUEUE && !outline->is_full &&
           step + 1 < outline->count;
}

/* A delegate with several targets, or one of a type that is made for events. */
static bool is_event(const struct outline *outline, size_t step)
{
    const struct step *hops = &outline->steps[step];
    enum heap_role role = traits_of(outline, step)->role;

    return role == ROLE_EVENT_HANDLER ||
           (role == ROLE_DELEGATE &&
            role_is_delegate(hop_traits(outline->whole, hops->last)->role) &&
            (hops->last > hops->first || outline->whole->hops[hops->first].is_linked));
}

/* Goes up through the collections and objects that belong with this one, to the first of those. */
static size_t find_outermost(const struct outline *outline, size_t step, size_t limit)
{
    const struct type_traits *inner = traits_of(outline, step);

    for (size_t at = step; at-- > limit;) {
        const struct type_traits *outer = traits_of(outline, at);
        if (role_is_container(outer->role))
            continue;
        if (outer->role != ROLE_DATA ||
            !(inner->is_own ? outer->is_own : outer->module == inner->module))
            break;
        step = at;
    }
    return step;
}

/* Whether nothing but the user's own objects and collections lead from a static of theirs to it. */
static bool is_under_own_static(const struct outline *outline, size_t step)
{
    for (size_t at = 0; at < step; at++) {
        if (!traits_of(outline, at)->is_own && !role_is_container(traits_of(outline, at)->role))
            return false;
    }
    return outline->whole->root->owner == OWNER_USER;
}

/* The last step before `end` that is surely meant to live on, or else the first, below the root. */
static enum path_start find_lasting(const struct outline *outline, size_t end, size_t *step)
{
    for (*step = end; *step > 0;) {
        if (is_timers(outline, --*step))
            return START_TIMERS;
        if (is_singleton(outline, *step) && !is_under_own_static(outline, *step))
            return START_SINGLETON;
    }
    return START_ROOT;
}

/* The last object between the two that is the only one of its type, or `from`. The user's wins. */
static size_t find_only_object(const struct outline *outline, size_t from, size_t end)
{
    size_t found = from;

    for (size_t step = from; step < end; step++) {
        const struct type_traits *traits = traits_of(outline, step);
        if (traits->role == ROLE_DATA && traits->count == 1 &&
            (traits->is_own || !traits_of(outline, found)->is_own))
            found = step;
    }
    return find_outermost(outline, found, from);
}

/* An object that a delegate leads to may be alive for that reason alone, which must then show. */
static enum path_start find_start(const struct outline *outline, size_t end_hop, size_t *step)
{
    size_t end = 0;

    while (end < outline->count && outline->steps[end].first < end_hop)
        end++;

    enum path_start start = find_lasting(outline, end, step);
    if (start == START_ROOT ? outline->whole->root->owner == OWNER_USER
                            : traits_of(outline, *step)->is_own)
        return start;

    size_t only = find_only_object(outline, *step, MIN(end, outline->count - 1));
    if (only <= *step + NEARBY_STEPS || role_is_delegate(traits_of(outline, only - 1)->role))
        return start;
    *step = only;
    return START_ONLY_OBJECT;
}

static bool is_telling(const struct outline *outline, size_t step)
{
    return traits_of(outline, step)->is_own || is_event(outline, step) ||
           step + 1 == outline->count;
}

/* Of a long run of a library's objects, the way in and the last two are enough. */
static void leave_out_steps(struct outline *outline, size_t first)
{
    size_t run = first + 1;
    size_t shown = 0;

    for (size_t step = run; step < outline->count; step++) {
        if (!is_telling(outline, step))
            continue;
        for (size_t at = run + 1; step - run > NEARBY_STEPS + 1 && at + 2 < step; at++)
            outline->steps[at].is_left_out = true;
        run = step + 1;
    }
    for (size_t step = first; step < outline->count; step++)
        shown += !outline->steps[step].is_left_out;
    for (size_t step = first + STEPS_BEFORE_GAP; shown > LONGEST_PATH; step++) {
        shown -= !outline->steps[step].is_left_out;
        outline->steps[step].is_left_out = true;
    }
}

static const char *remark_on(const struct outline *outline, size_t step)
{
    const struct step *hops = &outline->steps[step];
    const struct hop *last = &outline->whole->hops[hops->last];
    const char *field = heap_field_name(outline->whole->paths->roots->graph, last->field);

    if (outline->whole->hops[hops->first].is_weak_value)
        return " (its value in a ConditionalWeakTable)";
    if (is_event(outline, step))
        return " (event)";
    if (hops->last == hops->first)
        return last->is_linked ? " (linked)" : "";
    if (traits_of(outline, step)->role == ROLE_TOKEN_SOURCE)
        return " (registrations)";
    return strcmp(field + (*field == '_'), "key") == 0 &&
                   !strstr(hop_type_name(outline->whole, hops->first), ".ImmutableList<")
               ? " (keys)"
               : "";
}

/* The fields of the runtime's machinery mean nothing to its user. */
static void append_field(const struct outline *outline, size_t step, struct buffer *out)
{
    const struct heap_graph *graph = outline->whole->paths->roots->graph;
    const char *field =
        heap_field_name(graph, outline->whole->hops[outline->steps[step].last].field);
    enum heap_role role = traits_of(outline, step)->role;

    if (*field &&
        (outline->is_full || role == ROLE_DATA || role == ROLE_CLOSURE || role == ROLE_ARRAY)) {
        buffer_putc(out, '.');
        clr_append_field_name(out, field);
    }
}

static void describe_step(const struct outline *outline, size_t step, bool is_start,
                          struct buffer *out)
{
    const struct step *hops = &outline->steps[step];
    const char *name = hop_type_name(outline->whole, hops->first);

    if (is_timers(outline, step)) {
        buffer_puts(out, "running timers");
        return;
    }
    if (is_singleton(outline, step) && is_start)
        buffer_puts(out, "singleton ");
    if (outline->is_full)
        buffer_puts(out, name);
    else
        type_append_source_name(out, name, is_start && traits_of(outline, step)->role == ROLE_DATA);
    append_field(outline, step, out);
    buffer_puts(out, remark_on(outline, step));
}

static const char *shown_type(const struct outline *outline, size_t step)
{
    const struct step *hops = &outline->steps[step];

    return hops->is_left_out || outline->whole->hops[hops->first].object == NO_OBJECT
               ? NULL
               : hop_type_name(outline->whole, hops->first);
}

static struct error *add_text(struct owner_path *path, struct value *texts, struct arena *arena,
                              struct buffer *text, const char *type)
{
    const char *copy;

    TRY(arena_take_text(arena, text, &copy));
    texts[path->steps.count] = value_text(copy);
    texts[path->steps.count++].name = type;
    return NULL;
}

static struct error *describe(struct owner_path *path, const struct outline *outline, size_t first,
                              struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    enum path_start start = outline->is_full ? START_ROOT : path->start;
    struct value *texts;

    TRY_ALLOC(texts = arena_array(arena, outline->count - first + 2, sizeof(*texts)));
    path->steps = value_list(texts, 0);
    if (start == START_ROOT || start == START_ONLY_OBJECT) {
        buffer_puts(&text, start == START_ROOT ? outline->whole->root->label : "…");
        TRY(add_text(path, texts, arena, &text, NULL));
    }
    for (size_t step = first; step < outline->count; step++) {
        if (!outline->steps[step].is_left_out)
            describe_step(outline, step, step == first && start != START_ROOT, &text);
        else if (!outline->steps[step - 1].is_left_out)
            buffer_puts(&text, "…");
        if (text.size > 0)
            TRY(add_text(path, texts, arena, &text, shown_type(outline, step)));
    }
    return buffer_check(&text);
}

/* A path that ends within a structure must still end with what was asked for. */
static void split_last_hop(struct outline *outline)
{
    struct step *last = &outline->steps[outline->count - 1];

    if (last->last > last->first) {
        outline->steps[outline->count++] = (struct step){last->last, last->last};
        last->last--;
    }
}

struct error *owner_path_init(struct owner_path *path, const struct whole_path *whole, size_t end,
                              enum path_style style, struct arena *arena)
{
    struct outline outline = {whole};
    size_t first = 0;

    *path = (struct owner_path){START_ROOT};
    group_hops(&outline);
    if (outline.count > 0) {
        if (!whole->ends_at_holder)
            split_last_hop(&outline);
        path->start = find_start(&outline, end, &first);
        path->first = outline.steps[first].first;
        leave_out_steps(&outline, first);
    }
    if (style == PATH_FULL) {
        outline = (struct outline){whole, .is_full = true};
        group_hops(&outline);
        first = 0;
    }
    return describe(path, &outline, first, arena);
}
