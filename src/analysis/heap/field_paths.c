#include "analysis/heap/field_paths.h"

#include "analysis/heap/type_names.h"
#include "base/large_array.h"
#include "base/match.h"
#include "clr/names.h"

#define NO_LINK UINT32_MAX
#define GAP UINT32_MAX /* as a type: the links left out of a path that is too long */

enum {
    LONGEST_PATH = 40
};

static const char weak_table[] = "(ConditionalWeakTable)";

/* A root group, or a field of a type. */
struct link {
    struct link_key {
        uint32_t parent;
        uint32_t type;
        const char *field;
    } key;
    uint32_t root;
    uint32_t depth;
    struct hop hop;   /* of the first path that came this way */
    bool is_repeated; /* some paths have met the type more than once */
};

struct builder {
    struct field_paths *found;
    const struct heap_graph *graph;
    struct interner keys; /* of the links, in their order */
};

static void builder_deinit(struct builder *builder)
{
    interner_deinit(&builder->keys);
}

static struct error *find_link(struct builder *builder, struct link_key key, uint32_t *index)
{
    struct field_paths *found = builder->found;
    struct link link = {key, .hop = {NO_OBJECT}};

    TRY(intern(&builder->keys, &key, sizeof(key), index));
    if (*index < found->links.count)
        return NULL;
    link.root = key.parent == NO_LINK ? *index : found->links.items[key.parent].root;
    link.depth = key.parent == NO_LINK ? 0 : found->links.items[key.parent].depth + 1;
    return vec_push(&found->links, link);
}

/* Unrelated arrays of one type are common, so an array repeats only if it comes twice in a row. */
static uint32_t find_repeat(const struct builder *builder, uint32_t from, uint32_t type)
{
    const struct link *links = builder->found->links.items;
    bool is_array = ends_with(heap_type_name(builder->graph, type), "]");

    for (uint32_t at = from; links[at].depth > 0; at = links[at].key.parent) {
        if (links[at].key.type == type)
            return at;
        if (is_array)
            break;
    }
    return NO_LINK;
}

/* Moves `index` on through a field of the hop's object. */
static struct error *follow(struct builder *builder, uint32_t *index, struct hop hop,
                            const char *field)
{
    struct field_paths *found = builder->found;
    uint32_t type = heap_object_type(builder->graph, hop.object);
    uint32_t repeat = find_repeat(builder, *index, type);
    const struct link *from = &found->links.items[*index];
    uint32_t parent = repeat == NO_LINK ? *index : found->links.items[repeat].key.parent;

    if (repeat == NO_LINK && from->depth > LONGEST_PATH)
        parent = from->key.parent;
    else if (repeat == NO_LINK && from->depth == LONGEST_PATH)
        TRY(find_link(builder, (struct link_key){*index, GAP, ""}, &parent));
    TRY(find_link(builder, (struct link_key){parent, type, field}, index));
    found->links.items[*index].is_repeated |= repeat != NO_LINK;
    if (found->links.items[*index].hop.object == NO_OBJECT)
        found->links.items[*index].hop = hop;
    return NULL;
}

static void find_fields(const struct shortest_paths *paths, uint32_t *entries)
{
    const struct heap_graph *graph = paths->roots->graph;

    for (uint32_t holder = 0; holder < heap_object_count(graph); holder++) {
        struct heap_references held = heap_object_references(graph, holder);
        for (size_t i = 0; entries[holder] && i < held.count; i++) {
            uint32_t object = held.objects[i];
            if (entries[object] == NO_FIELD + 1 && shortest_path_holder(paths, object) == holder)
                entries[object] += heap_reference_field(graph, &held.objects[i]);
        }
    }
}

/* Each object's entry is first 1 more than its holder's field, and then its link. */
struct error *field_paths_init(struct field_paths *found, const struct shortest_paths *paths,
                               const uint32_t *objects, size_t count)
{
    const struct heap_graph *graph = paths->roots->graph;
    CLEANUP(builder_deinit) struct builder builder = {found, graph};
    uint32_t *entries;

    *found = (struct field_paths){paths};
    TRY_ALLOC(entries = found->object_links =
                  large_array(heap_object_count(graph) + 1, sizeof(*entries)));
    for (size_t i = 0; i < count; i++) {
        for (uint32_t at = objects[i]; at != NO_OBJECT && !entries[at];
             at = shortest_path_holder(paths, at))
            entries[at] = NO_FIELD + 1;
    }
    find_fields(paths, entries);

    for (uint32_t group = 0, index; group < paths->roots->groups.count; group++)
        TRY(find_link(&builder, (struct link_key){NO_LINK, group}, &index));
    for (uint32_t i = 0; i < heap_object_count(graph); i++) {
        uint32_t object = paths->order[i];
        uint32_t holder = shortest_path_holder(paths, object);
        if (!entries[object])
            continue;

        struct hop hop = {holder, entries[object] - 1};
        const char *field = heap_field_name(graph, hop.field);
        entries[object] = holder == NO_OBJECT ? shortest_path_root(paths, object) : entries[holder];
        if (holder != NO_OBJECT)
            TRY(follow(&builder, &entries[object], hop,
                       !*field && heap_is_weak_pair(graph, holder, object) ? weak_table : field));
    }
    return NULL;
}

void field_paths_deinit(struct field_paths *found)
{
    vec_deinit(&found->links);
    free(found->object_links);
}

const struct root_group *field_path_root(const struct field_paths *found, uint32_t object)
{
    return &found->paths->roots->groups
                .items[found->links.items[field_path_of(found, object)].root];
}

/* What a dictionary's entry holds is taken to be its value. */
static void append_field(struct buffer *out, const char *field)
{
    if (!*field || (strcmp(field, "value") == 0 && strcmp(buffer_string(out), "Entry[]") == 0))
        return;
    buffer_putc(out, *field == '(' ? ' ' : '.');
    clr_append_field_name(out, field);
}

static void describe_link(const struct field_paths *found, const struct link *link,
                          struct buffer *out)
{
    const struct root_set *roots = found->paths->roots;

    if (link->depth == 0) {
        buffer_puts(out, roots->groups.items[link->root].label);
    } else if (link->key.type == GAP) {
        buffer_puts(out, "…");
    } else {
        type_append_bare_name(out, heap_type_name(roots->graph, link->key.type));
        append_field(out, link->key.field);
        buffer_puts(out, link->is_repeated ? " (linked)" : "");
    }
}

static struct error *take_text(struct buffer *text, struct arena *arena, struct value *value)
{
    const char *copy;

    TRY(arena_take_text(arena, text, &copy));
    *value = value_text(copy);
    return NULL;
}

struct error *field_path_describe(const struct field_paths *found, uint32_t object,
                                  struct arena *arena, struct value *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct heap_graph *graph = found->paths->roots->graph;
    const struct link *links = found->links.items;
    size_t count = links[field_path_of(found, object)].depth + 2;
    struct value *texts;

    TRY_ALLOC(texts = arena_array(arena, count, sizeof(*texts)));
    type_append_bare_name(&text, heap_type_name(graph, heap_object_type(graph, object)));
    TRY(take_text(&text, arena, &texts[count - 1]));
    for (uint32_t at = field_path_of(found, object); at != NO_LINK; at = links[at].key.parent) {
        describe_link(found, &links[at], &text);
        TRY(take_text(&text, arena, &texts[links[at].depth]));
    }
    *path = value_list(texts, count);
    return NULL;
}

struct error *field_path_describe_owner(const struct field_paths *found, uint32_t object,
                                        struct arena *arena, struct owner_path *path)
{
    const struct link *link = &found->links.items[field_path_of(found, object)];
    struct whole_path whole = {found->paths, field_path_root(found, object),
                               .count = link->depth + 1};

    whole.hops[link->depth] = (struct hop){object};
    for (; link->depth > 0; link = &found->links.items[link->key.parent]) {
        whole.hops[link->depth].is_weak_value = link->key.field == weak_table;
        whole.hops[link->depth - 1] = link->hop;
        whole.hops[link->depth - 1].is_linked = link->is_repeated;
    }
    return owner_path_init(path, &whole, whole.count, PATH_SHORT, arena);
}
