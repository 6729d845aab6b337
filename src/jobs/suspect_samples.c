#include "jobs/suspect_samples.h"

#include "analysis/heap/dominators.h"
#include "base/unicode.h"
#include "base/units.h"
#include "output/outline.h"
#include "snapshot/collections.h"
#include "snapshot/values.h"

enum {
    SAMPLES = 5,
    MOST_ENTRIES_PASSED = 1 << 20,
    MOST_OBJECTS_SEARCHED = 256,
    INNER_ITEMS = 3,
    LONGEST_SAMPLE = 200,
    HEAVY_DIVISOR = 200, /* of the heap: what an entry must retain to be picked for that */
};

struct sampling {
    struct object_reader *reader;
    const struct map *heavy; /* retained bytes, by address */
    struct entry heaviest;
    uint64_t most_bytes;
    struct entry entries[SAMPLES];
    size_t count;
    uint64_t passed;
    uint64_t span; /* the first so many entries, over which the samples are spread */
};

/* The first and the last are among them: in most collections, the oldest and the newest. */
static bool on_entry(void *context, struct entry entry)
{
    struct sampling *sampling = context;
    uint64_t bytes = entry.value.element_type == ELEMENT_CLASS
                         ? map_get(sampling->heavy, read_number(sampling->reader, entry.value), 0)
                         : 0;

    if (bytes > sampling->most_bytes) {
        sampling->heaviest = entry;
        sampling->most_bytes = bytes;
    }
    if (sampling->passed++ >= (sampling->span - 1) * sampling->count / (SAMPLES - 1))
        sampling->entries[sampling->count++] = entry;
    return sampling->count < SAMPLES;
}

/* An array with as many items is mostly just the storage of a collection, which comes before it. */
static bool is_better(struct object_reader *reader, struct object object, struct object best)
{
    if (!is_collection(reader, object) ||
        (object.type->element_size && object.type->slots.count == 0))
        return false;
    if (best.type && !best.type->element_size != !object.type->element_size &&
        collection_count(reader, object.type->element_size ? best : object) > SAMPLES)
        return !object.type->element_size;
    return collection_count(reader, object) > collection_count(reader, best);
}

/* A cache or a channel keeps its collection a few references down. The search ends at each. */
static struct object find_collection(struct object_reader *reader, const struct heap_graph *graph,
                                     uint32_t holder)
{
    uint32_t queue[MOST_OBJECTS_SEARCHED] = {holder};
    struct object best = {0};

    for (size_t next = 0, end = 1; next < end; next++) {
        struct object object = object_at(reader, heap_object_address(graph, queue[next]));
        struct heap_references held = heap_object_references(graph, queue[next]);
        if (is_better(reader, object, best))
            best = object;
        for (size_t i = 0;
             !is_collection(reader, object) && i < held.count && end < ARRAY_SIZE(queue); i++)
            queue[end++] = held.objects[i];
    }
    return best;
}

static struct error *word_sample(struct object_reader *reader, struct entry entry,
                                 struct arena *arena, struct value *sample)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct value value;
    const char *copy;

    TRY(read_value(reader, entry.key.address ? entry.key : entry.value,
                   (struct value_limits){1, INNER_ITEMS}, arena, &value));
    outline_inline(&text, &value);
    if (text.size > LONGEST_SAMPLE) {
        for (text.size = LONGEST_SAMPLE; utf8_continues(text.data[text.size]);)
            text.size--;
        buffer_puts(&text, "…");
    }
    TRY(arena_take_text(arena, &text, &copy));
    *sample = value_text(copy);
    return NULL;
}

/* One entry may be most of the trouble. It then comes first, with its size. */
static struct error *word_heaviest(const struct sampling *sampling, struct arena *arena,
                                   struct value *sample)
{
    TRY(word_sample(sampling->reader, sampling->heaviest, arena, sample));
    TRY_ALLOC(sample->text = arena_printf(arena, "%s (%s)", sample->text,
                                          human_bytes(sampling->most_bytes).text));
    *sample = value_text(sample->text);
    return NULL;
}

static struct error *take_samples(struct object_reader *reader, const struct map *heavy,
                                  struct suspects *suspects, struct suspect *suspect)
{
    struct object collection = find_collection(reader, suspects->graph, suspect->object);
    struct sampling sampling = {
        reader, heavy, .span = MIN(collection_count(reader, collection), MOST_ENTRIES_PASSED)};
    struct value *samples;

    /* A small one that happens to be near is not what has grown. */
    if (sampling.span < MIN(suspect->held.count, MOST_ENTRIES_PASSED) / SAMPLES)
        return NULL;
    collection_visit(reader, collection, on_entry, &sampling);
    if (sampling.count == 0)
        return NULL;
    TRY_ALLOC(samples = arena_array(&suspects->texts, sampling.count, sizeof(*samples)));
    for (size_t i = 0; i < sampling.count; i++)
        TRY(word_sample(reader, sampling.entries[i], &suspects->texts, &samples[i]));
    if (sampling.most_bytes > suspect->retained_bytes / SAMPLES)
        TRY(word_heaviest(&sampling, &suspects->texts, &samples[0]));
    suspect->samples = value_list(samples, sampling.count);
    suspect->has_keys = sampling.entries[0].key.address;
    return NULL;
}

static struct error *find_heavy(const struct root_set *roots, struct map *heavy)
{
    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};

    TRY(dominator_tree_init(&tree, roots));
    for (uint32_t place = WHOLE_HEAP + 1; place < dominator_tree_end(&tree); place++) {
        uint64_t bytes = dominator_retained_bytes(&tree, place);
        if (bytes > roots->graph->bytes / HEAVY_DIVISOR)
            TRY(map_put(heavy, dominator_address(&tree, place), bytes));
    }
    return NULL;
}

struct error *suspects_take_samples(struct suspects *suspects, const struct root_set *roots,
                                    struct snapshot *snapshot)
{
    CLEANUP(object_reader_deinit) struct object_reader reader = {snapshot};
    CLEANUP(map_deinit) struct map heavy = {0};

    TRY(find_heavy(roots, &heavy));
    vec_for_each (suspect, &suspects->found) {
        if (suspect->object != NO_OBJECT && suspect->holder.type)
            TRY(take_samples(&reader, &heavy, suspects, suspect));
    }
    return object_reader_check(&reader);
}
