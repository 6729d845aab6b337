#include "output/export/speedscope.h"

#include <inttypes.h>

#include "output/json.h"

struct writer {
    const struct call_tree *tree;
    struct outfile *file;
    struct map frame_indices; /* of the frames that the tree uses */
    struct flame flame;
    flame_edges edges;
    bool has_items; /* in the array under way */
};

static void writer_deinit(struct writer *writer)
{
    map_deinit(&writer->frame_indices);
    vec_deinit(&writer->edges);
}

static void begin_item(struct writer *writer, const char *opening)
{
    buffer_puts(&writer->file->pending, writer->has_items ? ",\n" : "\n");
    buffer_puts(&writer->file->pending, opening);
    writer->has_items = true;
}

static void begin_array(struct writer *writer, const char *before)
{
    buffer_printf(&writer->file->pending, "%s[", before);
    writer->has_items = false;
}

static void append_frame(struct writer *writer, const struct frame *frame)
{
    struct buffer *out = &writer->file->pending;

    begin_item(writer, "{\"name\":");
    json_string(out, frame->name);
    if (*frame->file || *frame->module) {
        buffer_puts(out, ",\"file\":");
        json_string(out, *frame->file ? frame->file : frame->module);
    }
    if (frame->line > 0)
        buffer_printf(out, ",\"line\":%" PRIu32, frame->line);
    buffer_putc(out, '}');
}

static struct error *begin_file(struct writer *writer, const struct export_subject *subject)
{
    struct buffer *out = &writer->file->pending;
    struct map *indices = &writer->frame_indices;
    uint64_t count = 0;

    buffer_puts(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                     "\"exporter\":\"clrlens@" CLRLENS_VERSION "\",\"name\":");
    json_string(out, subject->title);
    begin_array(writer, ",\"shared\":{\"frames\":");
    for (uint32_t node = CALL_TREE_ROOT + 1; node < writer->tree->nodes.count; node++) {
        uint32_t frame = writer->tree->nodes.items[node].frame;
        if (map_find(indices, frame))
            continue;
        TRY(map_put(indices, frame, count++));
        append_frame(writer, call_tree_frame(writer->tree, node));
        TRY(outfile_drain(writer->file));
    }
    buffer_puts(out, "]},\"profiles\":[");
    return NULL;
}

static void begin_profile(struct writer *writer, const char *type, const char *name)
{
    struct buffer *out = &writer->file->pending;
    enum weight_unit unit = writer->tree->unit;

    buffer_printf(out, "\n{\"type\":\"%s\",\"unit\":\"%s\",\"startValue\":0,\"name\":", type,
                  unit == WEIGHT_COUNT ? "none" : weight_unit_name(unit));
    json_string(out, name);
}

static void end_profile(struct writer *writer, uint64_t end)
{
    buffer_printf(&writer->file->pending, "],\"endValue\":%" PRIu64 "}", end);
}

static struct error *write_stacks(struct writer *writer)
{
    const struct call_tree *tree = writer->tree;
    struct buffer *out = &writer->file->pending;
    CLEANUP(vec_deinit) call_path path = {0};

    begin_array(writer, ",\"samples\":");
    for (uint32_t node = 0; (node = next_weighted(tree, node)) != CALL_TREE_ROOT;) {
        TRY(call_tree_path(tree, node, &path));
        begin_item(writer, "[");
        for (size_t i = path.count; i-- > 0;) {
            buffer_decimal(out, map_get(&writer->frame_indices, path.items[i], 0));
            buffer_putc(out, i > 0 ? ',' : ']');
        }
        TRY(outfile_drain(writer->file));
    }
    return NULL;
}

struct error *speedscope_write(const struct export_subject *subject, struct outfile *file)
{
    const struct call_tree *tree = subject->tree;
    CLEANUP(writer_deinit) struct writer writer = {tree, file};
    uint64_t total = 0;

    TRY(begin_file(&writer, subject));
    begin_profile(&writer, "sampled", subject->metric);
    TRY(write_stacks(&writer));
    begin_array(&writer, "],\"weights\":");
    for (uint32_t node = 0; (node = next_weighted(tree, node)) != CALL_TREE_ROOT;) {
        uint64_t weight = tree->nodes.items[node].self;
        begin_item(&writer, "");
        buffer_decimal(&file->pending, weight);
        total += weight;
        TRY(outfile_drain(file));
    }
    end_profile(&writer, total);
    buffer_puts(&file->pending, "]}\n");
    return NULL;
}

static struct error *write_stretch(void *context, struct stretch stretch)
{
    struct writer *writer = context;
    struct buffer *out = &writer->file->pending;

    TRY(flame_advance(&writer->flame, writer->tree, stretch, &writer->edges));
    vec_for_each (edge, &writer->edges) {
        uint32_t frame = writer->tree->nodes.items[edge->node].frame;
        begin_item(writer, edge->opens ? "{\"type\":\"O\",\"at\":" : "{\"type\":\"C\",\"at\":");
        buffer_decimal(out, edge->at);
        buffer_puts(out, ",\"frame\":");
        buffer_decimal(out, map_get(&writer->frame_indices, frame, 0));
        buffer_putc(out, '}');
    }
    return outfile_drain(writer->file);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct logged_thread *a = left, *b = right;

    return COMPARE(b->weight, a->weight) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

struct error *speedscope_write_threads(const struct export_subject *subject, struct thread_log *log,
                                       struct outfile *file)
{
    CLEANUP(writer_deinit) struct writer writer = {subject->tree, file};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    TRY(begin_file(&writer, subject));
    vec_sort(&log->threads, heaviest_first);
    vec_for_each (thread, &log->threads) {
        buffer_clear(&name);
        buffer_printf(&name, "%s, thread %" PRIu64 " of process %" PRIu32, subject->metric,
                      thread->tid, thread->pid);
        buffer_repeat(&file->pending, ',', thread != log->threads.items);
        begin_profile(&writer, "evented", buffer_string(&name));
        begin_array(&writer, ",\"events\":");
        writer.flame = (struct flame){0};
        TRY(thread_log_replay(log, thread, write_stretch, &writer));
        TRY(write_stretch(&writer, FLAME_END));
        end_profile(&writer, writer.flame.end);
    }
    buffer_puts(&file->pending, "]}\n");
    return buffer_check(&name);
}
