#include "analysis/heap/holders.h"

#include <inttypes.h>

#include "analysis/heap/type_names.h"
#include "base/units.h"
#include "clr/names.h"

enum {
    NOTABLE_DIVISOR = 100, /* of what the opened object retains */
    INNER_BREADTH = 5,
    SINGLES_OF_A_TYPE = 3, /* among siblings; more than that are summed */
    LONGEST_PERIOD = 4,
};

static const struct column columns[] = {
    {"retained_bytes", COLUMN_BYTES},
    {"percent", COLUMN_PERCENT, COLUMN_SPARE},
    {"bytes", COLUMN_BYTES, COLUMN_SPARE},
    {"address", COLUMN_ADDRESS},
    {"depth", COLUMN_DEPTH},
    {"type", COLUMN_TEXT},
};

static const struct table_spec spec = {"dominators", "objects", TABLE_COLUMNS(columns)};

enum line_kind {
    LINE_SIBLINGS, /* of one type; mostly just one */
    LINE_RUN,      /* objects that each retain the next */
    LINE_REST,
};

struct line {
    enum line_kind kind;
    uint32_t level;
    uint32_t place; /* of the biggest sibling, or of the run's first object */
    uint32_t last;  /* of the run; `place` for one object, and WHOLE_HEAP for several siblings */
    uint32_t count;
    uint64_t bytes;
    uint64_t retained_bytes;
};

struct outline {
    const struct dominator_tree *tree;
    struct holders_options options;
    struct root_index roots;
    uint64_t notable_bytes;
    VEC(struct line) pending; /* the next last */
    VEC(struct line) children;
    struct map lines_by_type;
    struct buffer text;
};

static void outline_deinit(struct outline *outline)
{
    root_index_deinit(&outline->roots);
    vec_deinit(&outline->pending);
    vec_deinit(&outline->children);
    map_deinit(&outline->lines_by_type);
    buffer_deinit(&outline->text);
}

static struct line line_of(const struct dominator_tree *tree, uint32_t place)
{
    return (struct line){.place = place,
                         .last = place,
                         .count = 1,
                         .bytes = dominator_own_bytes(tree, place),
                         .retained_bytes = dominator_retained_bytes(tree, place)};
}

static void merge_lines(const struct dominator_tree *tree, struct line *into,
                        const struct line *line)
{
    if (dominator_retained_bytes(tree, line->place) > dominator_retained_bytes(tree, into->place))
        into->place = line->place;
    into->last = WHOLE_HEAP;
    into->count += line->count;
    into->bytes += line->bytes;
    into->retained_bytes += line->retained_bytes;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;

    return COMPARE(b->retained_bytes, a->retained_bytes) ?: COMPARE(a->place, b->place);
}

/* Adds the line to that of its type and root. */
static struct error *sum_by_type(struct outline *outline, const struct line *line)
{
    const struct root_group *root = dominator_root(outline->tree, &outline->roots, line->place);
    uint64_t key = map_pair(root ? root - outline->roots.roots->groups.items + 1 : 0,
                            dominator_type(outline->tree, line->place));
    uint64_t *number;

    TRY_ALLOC(number = map_entry(&outline->lines_by_type, key));
    if (*number == 0) {
        *number = outline->children.count + 1;
        return vec_push(&outline->children, *line);
    }
    merge_lines(outline->tree, &outline->children.items[*number - 1], line);
    return NULL;
}

static size_t count_type(const struct dominator_tree *tree, const struct line *lines, size_t count,
                         uint32_t type)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        found += dominator_type(tree, lines[i].place) == type;
    return found;
}

/* The children of the line's object, or of all the objects of its run. */
static struct error *gather_children(struct outline *outline, const struct line *parent)
{
    const struct dominator_tree *tree = outline->tree;
    CLEANUP(vec_deinit) VEC(struct line) notable = {0};

    outline->children.count = 0;
    map_clear(&outline->lines_by_type);
    for (uint32_t place = parent->place + 1; place < tree->ends[parent->place];) {
        if (dominator_retains(tree, place, parent->last)) {
            place++;
            continue;
        }
        struct line line = line_of(tree, place);
        TRY(line.retained_bytes >= outline->notable_bytes ? vec_push(&notable, line)
                                                          : sum_by_type(outline, &line));
        place = tree->ends[place];
    }
    vec_sort(&notable, compare_lines);
    for (size_t i = 0; i < notable.count; i++) {
        const struct line *line = &notable.items[i];
        size_t bigger = count_type(tree, notable.items, i, dominator_type(tree, line->place));
        TRY(bigger < SINGLES_OF_A_TYPE ? vec_push(&outline->children, *line)
                                       : sum_by_type(outline, line));
    }
    vec_sort(&outline->children, compare_lines);
    return NULL;
}

/* Deep in a balanced tree, what lies beside the heaviest child is small too, but much like it. */
static bool has_peer(const struct dominator_tree *tree, uint32_t parent, uint32_t heir)
{
    dominator_for_each_child (child, tree, parent) {
        if (child != heir && dominator_type(tree, child) == dominator_type(tree, heir) &&
            dominator_retained_bytes(tree, child) > dominator_retained_bytes(tree, heir) / 4)
            return true;
    }
    return false;
}

/* The child that retains nearly all that the object does, or WHOLE_HEAP. */
static uint32_t sole_heir(const struct outline *outline, uint32_t place)
{
    const struct dominator_tree *tree = outline->tree;
    uint32_t heir = WHOLE_HEAP;
    uint64_t most = 0;

    dominator_for_each_child (child, tree, place) {
        if (dominator_retained_bytes(tree, child) > most) {
            most = dominator_retained_bytes(tree, child);
            heir = child;
        }
    }
    uint64_t others =
        dominator_retained_bytes(tree, place) - dominator_own_bytes(tree, place) - most;
    return others < outline->notable_bytes && heir != WHOLE_HEAP && !has_peer(tree, place, heir)
               ? heir
               : WHOLE_HEAP;
}

/* The run from that place in which every `period`th object has the same type. */
static struct line measure_run(const struct outline *outline, uint32_t first, uint32_t period)
{
    const struct dominator_tree *tree = outline->tree;
    struct line run = line_of(tree, first);
    uint32_t types[LONGEST_PERIOD] = {dominator_type(tree, first)};

    run.kind = LINE_RUN;
    for (uint32_t next; (next = sole_heir(outline, run.last)) != WHOLE_HEAP; run.count++) {
        if (run.count >= period && types[run.count % period] != dominator_type(tree, next))
            break;
        types[run.count % period] = dominator_type(tree, next);
        run.bytes += dominator_own_bytes(tree, next);
        run.last = next;
    }
    return run;
}

static void fold_run(const struct outline *outline, struct line *line)
{
    for (uint32_t period = 1; period <= LONGEST_PERIOD; period++) {
        struct line run = measure_run(outline, line->place, period);
        if (run.count > 2 * period) {
            run.level = line->level;
            *line = run;
            return;
        }
    }
}

static struct error *push_children(struct outline *outline, const struct line *parent)
{
    bool is_top = parent->level == 0;
    size_t shown = 0;
    struct line rest = {.kind = LINE_REST, .level = parent->level + 1};

    TRY(gather_children(outline, parent));
    vec_for_each (line, &outline->children) {
        if (is_top ? shown < outline->options.breadth
                   : shown < INNER_BREADTH && line->retained_bytes >= outline->notable_bytes)
            shown++;
        else
            merge_lines(outline->tree, &rest, line);
    }
    if (rest.count > 0 && (is_top || rest.retained_bytes >= outline->notable_bytes))
        TRY(vec_push(&outline->pending, rest));
    while (shown > 0) {
        outline->children.items[--shown].level = parent->level + 1;
        TRY(vec_push(&outline->pending, outline->children.items[shown]));
    }
    return NULL;
}

static void append_type(struct outline *outline, uint32_t place)
{
    const char *name = heap_type_name(outline->tree->graph, dominator_type(outline->tree, place));

    if (outline->options.has_short_names)
        type_append_short_name(&outline->text, name);
    else
        buffer_puts(&outline->text, name);
}

/* What holds an object that no row above it does. */
static void append_origin(struct outline *outline, uint32_t place)
{
    const struct dominator_tree *tree = outline->tree;
    const struct root_group *root = dominator_root(tree, &outline->roots, place);
    uint32_t parent = place == outline->options.top ? dominator_parent_of(tree, place) : WHOLE_HEAP;

    buffer_puts(&outline->text, "  ← ");
    if (parent == WHOLE_HEAP) {
        buffer_puts(&outline->text, root ? root->label : "several holders");
    } else {
        append_type(outline, parent);
        buffer_printf(&outline->text, " at 0x%" PRIx64, dominator_address(tree, parent));
    }
}

/* Of the object above it, where that refers straight to it. */
static void append_field(struct outline *outline, uint32_t place)
{
    const struct dominator_tree *tree = outline->tree;
    uint32_t parent = heap_has_fields(tree->graph) ? dominator_parent_of(tree, place) : WHOLE_HEAP;
    uint32_t field = parent == WHOLE_HEAP ? NO_FIELD
                                          : heap_field_between(tree->graph, tree->objects[parent],
                                                               tree->objects[place]);

    if (field == NO_FIELD)
        return;
    buffer_puts(&outline->text, "  ← ");
    clr_append_field_name(&outline->text, heap_field_name(tree->graph, field));
}

static void describe(struct outline *outline, const struct line *line)
{
    struct buffer *out = &outline->text;

    buffer_clear(out);
    if (line->kind == LINE_REST) {
        buffer_printf(out, "... and %s more", human_count(line->count).text);
        return;
    }
    if (line->kind == LINE_SIBLINGS && line->count > 1)
        buffer_printf(out, "%s × ", human_count(line->count).text);
    append_type(outline, line->place);
    if (line->kind == LINE_RUN)
        buffer_printf(out, " (a chain of %s objects)", human_count(line->count).text);
    if (line->level == (outline->options.top == WHOLE_HEAP))
        append_origin(outline, line->place);
    else if (line->kind == LINE_RUN || line->count == 1)
        append_field(outline, line->place);
}

static struct error *add_row(struct outline *outline, const struct line *line, struct table *table)
{
    const struct dominator_tree *tree = outline->tree;

    describe(outline, line);
    TRY(buffer_check(&outline->text));
    struct value cells[] = {
        value_uint(line->retained_bytes),
        value_percent(line->retained_bytes, tree->graph->bytes),
        value_uint(line->bytes),
        line->kind == LINE_REST ? value_null() : value_uint(dominator_address(tree, line->place)),
        value_uint(line->level - (outline->options.top == WHOLE_HEAP)),
        value_text(buffer_string(&outline->text)),
    };
    return table_row(table, cells);
}

struct error *holders_outline(const struct dominator_tree *tree, const struct root_set *roots,
                              struct holders_options options, struct table *table)
{
    CLEANUP(outline_deinit)
    struct outline outline = {
        .tree = tree,
        .options = options,
        .notable_bytes = dominator_retained_bytes(tree, options.top) / NOTABLE_DIVISOR + 1,
    };
    struct line top = line_of(tree, options.top);

    TRY(root_index_init(&outline.roots, roots));
    TRY(table_begin(table, &spec));
    if (options.top != WHOLE_HEAP)
        TRY(add_row(&outline, &top, table));
    TRY(push_children(&outline, &top));
    while (outline.pending.count > 0) {
        struct line line = outline.pending.items[--outline.pending.count];
        bool is_open = line.last != WHOLE_HEAP && line.retained_bytes >= outline.notable_bytes;
        if (is_open)
            fold_run(&outline, &line);
        TRY(add_row(&outline, &line, table));
        if (is_open && line.level < options.levels)
            TRY(push_children(&outline, &line));
    }
    return table_end(table);
}
