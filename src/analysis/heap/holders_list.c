#include "analysis/heap/holders.h"

static const struct column columns[] = {
    {"address", COLUMN_ADDRESS},      {"type", COLUMN_TEXT},
    {"bytes", COLUMN_BYTES},          {"retained_bytes", COLUMN_BYTES},
    {"retained_count", COLUMN_COUNT}, {"depth", COLUMN_DEPTH},
    {"dominator", COLUMN_ADDRESS},    {"root", COLUMN_TEXT},
};

static const struct table_spec spec = {"dominators", "objects", TABLE_COLUMNS(columns)};

struct listing {
    const struct dominator_tree *tree;
    struct root_index roots;
    uint32_t top_parent;
    VEC(uint32_t) pending;   /* places, the next last */
    VEC(uint32_t) ancestors; /* of the next, as far as they are listed */
};

static void listing_deinit(struct listing *listing)
{
    root_index_deinit(&listing->roots);
    vec_deinit(&listing->pending);
    vec_deinit(&listing->ancestors);
}

static int compare_smallest_first(const void *left, const void *right, void *context)
{
    const struct dominator_tree *tree = ((const struct listing *)context)->tree;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    return COMPARE(dominator_retained_bytes(tree, a), dominator_retained_bytes(tree, b))
               ?: COMPARE(b, a);
}

static struct error *push_children(struct listing *listing, uint32_t place)
{
    size_t first = listing->pending.count;

    dominator_for_each_child (child, listing->tree, place)
        TRY(vec_push(&listing->pending, child));
    if (listing->pending.count - first > 1) {
        qsort_r(listing->pending.items + first, listing->pending.count - first,
                sizeof(*listing->pending.items), compare_smallest_first, listing);
    }
    return NULL;
}

static struct error *add_row(const struct listing *listing, uint32_t place, struct table *table)
{
    const struct dominator_tree *tree = listing->tree;
    const struct root_group *root = dominator_root(tree, &listing->roots, place);
    size_t depth = listing->ancestors.count;
    uint32_t parent = depth > 0 ? *vec_last(&listing->ancestors) : listing->top_parent;
    struct value cells[] = {
        value_uint(dominator_address(tree, place)),
        value_text(heap_type_name(tree->graph, dominator_type(tree, place))),
        value_uint(dominator_own_bytes(tree, place)),
        value_uint(dominator_retained_bytes(tree, place)),
        value_uint(dominator_retained_count(tree, place)),
        value_uint(depth),
        parent == WHOLE_HEAP ? value_null() : value_uint(dominator_address(tree, parent)),
        value_text(root ? root->label : NULL),
    };

    return table_row(table, cells);
}

struct error *holders_list(const struct dominator_tree *tree, const struct root_set *roots,
                           struct holders_options options, struct table *table)
{
    CLEANUP(listing_deinit) struct listing listing = {.tree = tree};
    bool lists_top = options.top != WHOLE_HEAP && !options.omits_top;
    uint64_t levels = (uint64_t)options.levels + lists_top;

    listing.top_parent = lists_top ? dominator_parent_of(tree, options.top) : options.top;
    TRY(root_index_init(&listing.roots, roots));
    TRY(lists_top ? vec_push(&listing.pending, options.top) : push_children(&listing, options.top));
    TRY(table_begin(table, &spec));
    while (listing.pending.count > 0) {
        uint32_t place = listing.pending.items[--listing.pending.count];
        while (listing.ancestors.count > 0 &&
               !dominator_retains(tree, *vec_last(&listing.ancestors), place))
            listing.ancestors.count--;
        TRY(add_row(&listing, place, table));
        TRY(vec_push(&listing.ancestors, place));
        if (listing.ancestors.count < levels)
            TRY(push_children(&listing, place));
    }
    return table_end(table);
}
