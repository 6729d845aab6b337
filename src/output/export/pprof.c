/* pprof's profile.proto, gzipped. A frame is both a function and a location, of the same id. */
#define ZLIB_CONST
#include <xxhash.h>
#include <zlib.h>

#include "output/escape.h"
#include "output/export/export.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,

    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

enum {
    WIRE_VARINT = 0,
    WIRE_SIZED = 2,
    ONLY_MAPPING = 1,
    GZIP_WINDOW = 16 + MAX_WBITS,
    CHUNK_SIZE = 64 << 10
};

/* What Go calls a metric's count, its weight and its period. Tools go by these names. */
static const struct go_names {
    const char *metric;
    const char *count;
    const char *weight;
    const char *period;
} go_names[] = {
    {"alloc", "alloc_objects", "alloc_space", "space"},
    {"live", "inuse_objects", "inuse_space", "space"},
    {"heap", "inuse_objects", "inuse_space", "space"},
    {"contention", "contentions", "delay"},
};

struct encoder {
    struct outfile *file;
    z_stream gzip;
    struct buffer profile; /* what is not yet compressed */
    struct buffer message; /* a field of that, under way */
    struct buffer inner;   /* and a field of that */
    struct interner strings;
    struct map written_frames;
    const struct go_names *go_names; /* NULL where ours are Go's too, or it has none */
    bool is_scraped;
    const struct alive *alive;
};

static void encoder_deinit(struct encoder *encoder)
{
    deflateEnd(&encoder->gzip);
    buffer_deinit(&encoder->profile);
    buffer_deinit(&encoder->message);
    buffer_deinit(&encoder->inner);
    interner_deinit(&encoder->strings);
    map_deinit(&encoder->written_frames);
}

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
    buffer_varuint(out, field << 3 | WIRE_VARINT);
    buffer_varuint(out, number);
}

/* It empties `contents`. */
static void put_sized(struct buffer *out, unsigned field, struct buffer *contents)
{
    buffer_varuint(out, field << 3 | WIRE_SIZED);
    buffer_varuint(out, contents->size);
    buffer_append(out, contents->data, contents->size);
    out->failed |= contents->failed;
    buffer_clear(contents);
}

/* Fields may come in any order, so each string joins the table as it is first met. */
static struct error *find_string(struct encoder *encoder, const char *text, uint32_t *index)
{
    uint32_t known = interner_count(&encoder->strings);

    TRY(intern_string(&encoder->strings, text, index));
    if (*index == known) {
        escape_controls(&encoder->inner, text, strlen(text), "");
        put_sized(&encoder->profile, PROFILE_STRING, &encoder->inner);
    }
    return NULL;
}

static struct error *put_string(struct encoder *encoder, unsigned field, const char *text)
{
    uint32_t index;

    TRY(find_string(encoder, text, &index));
    put_number(&encoder->message, field, index);
    return NULL;
}

static struct error *compress_profile(struct encoder *encoder, int flush)
{
    z_stream *gzip = &encoder->gzip;
    uint8_t chunk[CHUNK_SIZE];

    TRY(buffer_check(&encoder->profile));
    gzip->next_in = (const uint8_t *)encoder->profile.data;
    gzip->avail_in = (unsigned)TAKE_AND_RESET(encoder->profile.size, 0);
    do {
        gzip->next_out = chunk;
        gzip->avail_out = sizeof(chunk);
        deflate(gzip, flush);
        TRY(outfile_write(encoder->file, chunk, sizeof(chunk) - gzip->avail_out));
    } while (gzip->avail_out == 0);
    return NULL;
}

static struct error *put_value_type(struct encoder *encoder, unsigned field, const char *name,
                                    const char *unit)
{
    TRY(put_string(encoder, VALUE_TYPE_NAME, name));
    TRY(put_string(encoder, VALUE_TYPE_UNIT, unit));
    put_sized(&encoder->profile, field, &encoder->message);
    return NULL;
}

static const struct go_names *find_go_names(const char *metric)
{
    for (size_t i = 0; i < ARRAY_SIZE(go_names); i++) {
        if (strcmp(go_names[i].metric, metric) == 0)
            return &go_names[i];
    }
    return NULL;
}

/* A collector would store every type, so it gets each value once. */
static bool has_own_types(const struct encoder *encoder)
{
    return !encoder->is_scraped || !encoder->go_names;
}

static struct error *put_go_types(struct encoder *encoder, const struct go_names *go,
                                  enum weight_unit unit)
{
    TRY(put_value_type(encoder, PROFILE_SAMPLE_TYPE, go->count, "count"));
    return put_value_type(encoder, PROFILE_SAMPLE_TYPE, go->weight, weight_unit_name(unit));
}

/* Go's follow our own, with the same values, so that a type keeps both its name and its index. */
static struct error *put_sample_types(struct encoder *encoder, const struct export_subject *subject)
{
    enum weight_unit unit = subject->tree->unit;
    uint32_t index;

    if (has_own_types(encoder) && unit != WEIGHT_COUNT)
        TRY(put_value_type(encoder, PROFILE_SAMPLE_TYPE,
                           unit == WEIGHT_BYTES ? "objects" : "samples", "count"));
    if (has_own_types(encoder))
        TRY(put_value_type(encoder, PROFILE_SAMPLE_TYPE, subject->metric, weight_unit_name(unit)));
    if (!encoder->alive)
        return encoder->go_names ? put_go_types(encoder, encoder->go_names, unit) : NULL;
    TRY(put_go_types(encoder, find_go_names("alloc"), unit));
    TRY(put_go_types(encoder, find_go_names("live"), unit));
    TRY(find_string(encoder, encoder->go_names->weight, &index));
    put_number(&encoder->profile, PROFILE_DEFAULT_TYPE, index);
    return NULL;
}

/* Where Go has no name for a period, it samples by count. */
static struct error *put_period(struct encoder *encoder, const struct export_subject *subject)
{
    const struct go_names *go = encoder->go_names;
    bool is_count = go && !go->period;

    put_number(&encoder->profile, PROFILE_PERIOD, is_count ? 1 : MAX(subject->period, 1));
    if (is_count)
        return put_value_type(encoder, PROFILE_PERIOD_TYPE, go->count, "count");
    return put_value_type(encoder, PROFILE_PERIOD_TYPE, go ? go->period : subject->metric,
                          weight_unit_name(subject->tree->unit));
}

static struct error *put_header(struct encoder *encoder, const struct export_subject *subject)
{
    uint32_t index;

    TRY(find_string(encoder, "", &index));
    TRY(put_sample_types(encoder, subject));
    TRY(put_period(encoder, subject));
    put_number(&encoder->profile, PROFILE_TIME, (uint64_t)subject->start_utc);
    put_number(&encoder->profile, PROFILE_DURATION, (uint64_t)subject->duration);
    if (subject->caveat) {
        TRY(find_string(encoder, subject->caveat, &index));
        put_number(&encoder->profile, PROFILE_COMMENT, index);
    }

    /* Without this, pprof would look for a binary to name the frames from. */
    put_number(&encoder->message, MAPPING_ID, ONLY_MAPPING);
    TRY(put_string(encoder, MAPPING_FILE, subject->title));
    put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
    put_sized(&encoder->profile, PROFILE_MAPPING, &encoder->message);
    return NULL;
}

/* It has no system name, which pprof would take for C++ and strip of its type arguments. */
static struct error *put_frame(struct encoder *encoder, uint64_t id, const struct frame *frame)
{
    put_number(&encoder->message, FUNCTION_ID, id);
    TRY(put_string(encoder, FUNCTION_NAME, frame->name));
    TRY(put_string(encoder, FUNCTION_FILE, *frame->file ? frame->file : frame->module));
    put_sized(&encoder->profile, PROFILE_FUNCTION, &encoder->message);

    put_number(&encoder->inner, LINE_FUNCTION, id);
    put_number(&encoder->inner, LINE_NUMBER, frame->line);
    put_number(&encoder->message, LOCATION_ID, id);
    put_number(&encoder->message, LOCATION_MAPPING, ONLY_MAPPING);
    /* Alloy subtracts one scrape from the next, and knows a stack again only by its addresses. */
    if (encoder->is_scraped)
        put_number(&encoder->message, LOCATION_ADDRESS,
                   XXH3_64bits_withSeed(frame->name, strlen(frame->name),
                                        XXH3_64bits(frame->module, strlen(frame->module))) >>
                       1);
    put_sized(&encoder->message, LOCATION_LINE, &encoder->inner);
    put_sized(&encoder->profile, PROFILE_LOCATION, &encoder->message);
    return map_put(&encoder->written_frames, id, true);
}

static void put_sample(struct encoder *encoder, const call_path *path, const struct call_node *node,
                       struct alive alive, enum weight_unit unit)
{
    vec_for_each (frame, path)
        buffer_varuint(&encoder->inner, *frame + UINT64_C(1));
    put_sized(&encoder->message, SAMPLE_LOCATION, &encoder->inner);
    for (int copies = encoder->go_names && has_own_types(encoder) ? 2 : 1; copies > 0; copies--) {
        if (unit != WEIGHT_COUNT)
            put_number(&encoder->message, SAMPLE_VALUE, node->count);
        put_number(&encoder->message, SAMPLE_VALUE, node->self);
    }
    if (encoder->alive) {
        put_number(&encoder->message, SAMPLE_VALUE, alive.objects);
        put_number(&encoder->message, SAMPLE_VALUE, alive.bytes);
    }
    put_sized(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

static struct error *encode(struct encoder *encoder, const struct export_subject *subject)
{
    const struct call_tree *tree = subject->tree;
    CLEANUP(vec_deinit) call_path path = {0};

    encoder->go_names = find_go_names(subject->metric);
    if (deflateInit2(&encoder->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_no_memory();
    TRY(put_header(encoder, subject));
    for (uint32_t index = 0; (index = call_tree_next(tree, index)) != CALL_TREE_ROOT;) {
        const struct call_node *node = &tree->nodes.items[index];
        struct alive alive = encoder->alive ? encoder->alive[index] : (struct alive){0};
        uint64_t id = node->frame + UINT64_C(1);
        if (!map_find(&encoder->written_frames, id))
            TRY(put_frame(encoder, id, call_tree_frame(tree, index)));
        if (node->self > 0 || node->count > 0 || alive.bytes > 0) {
            TRY(call_tree_path(tree, index, &path));
            put_sample(encoder, &path, node, alive, tree->unit);
        }
        if (encoder->profile.size >= CHUNK_SIZE)
            TRY(compress_profile(encoder, Z_NO_FLUSH));
    }
    return compress_profile(encoder, Z_FINISH);
}

struct error *pprof_write(const struct export_subject *subject, struct outfile *file)
{
    CLEANUP(encoder_deinit) struct encoder encoder = {file};

    return encode(&encoder, subject);
}

struct error *pprof_write_scraped(const struct export_subject *subject, const struct alive *alive,
                                  struct outfile *file)
{
    CLEANUP(encoder_deinit) struct encoder encoder = {file, .is_scraped = true, .alive = alive};

    return encode(&encoder, subject);
}
