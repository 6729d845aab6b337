#include "output/dashboard/lists.h"

#include <stdio.h>

enum {
    INDENT = 2,
    WIDEST_LABEL = 60,
    NARROWEST_LABEL = 24,
    STATISTIC_WIDTH = 6,
    SHARE_WIDTH = 8,
    WIDEST_BAR = 30,
};

/* Counts a line, and says whether to draw it. */
static bool begin_line(struct viewport *viewport)
{
    size_t line = viewport->line_count++;

    return line >= viewport->first && line - viewport->first < viewport->height;
}

/* Where the values end. A graph follows if there is room. */
static size_t value_end(const struct canvas *canvas)
{
    size_t label = MIN(MAX(canvas->width * 3 / 5, NARROWEST_LABEL), WIDEST_LABEL);

    return MIN(label + VALUE_WIDTH, canvas->width);
}

/* The runtime does not escape commas. One ends a tag only if what follows looks like another. */
static size_t tag_length(const char *tags)
{
    size_t length = strcspn(tags, ",");

    while (tags[length]) {
        const char *next = tags + length + 1;
        size_t key = strcspn(next, "=,");
        if (key > 0 && *next != ' ' && next[key] == '=')
            break;
        length += 1 + strcspn(next, ",");
    }
    return length;
}

static bool has_key(const char *tags, const char *key, size_t size)
{
    for (; *tags; tags += strspn(tags, ",")) {
        if (strncmp(tags, key, size) == 0)
            return true;
        tags += tag_length(tags);
    }
    return false;
}

/* Keys are long and repeat, so those of a counter's first series go into its heading. */
static void append_tags(struct buffer *out, const char *tags, const char *first_tags, bool as_keys)
{
    for (; *tags; tags += strspn(tags, ",")) {
        size_t size = tag_length(tags);
        size_t key = strcspn(tags, "=,");
        size_t skipped = key < size && has_key(first_tags, tags, key + 1) ? key + 1 : 0;
        if (!as_keys || skipped > 0) {
            buffer_puts(out, out->size > 0 ? "  " : "");
            buffer_append(out, as_keys ? tags : tags + skipped, as_keys ? key : size - skipped);
        }
        tags += size;
    }
}

static void draw_tags(struct canvas *canvas, const struct series *series,
                      const struct series *first, bool as_keys, size_t end)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    append_tags(&text, series->tags, first->tags, as_keys);
    canvas->out->failed |= text.failed;
    canvas_text(canvas, as_keys ? STYLE_DIM : STYLE_PLAIN, buffer_string(&text),
                canvas_room(canvas, end));
}

static void draw_name(struct canvas *canvas, const struct series *series, size_t end)
{
    canvas_move(canvas, INDENT);
    canvas_text(canvas, STYLE_PLAIN, series->name, canvas_room(canvas, end));
    /* A unit in braces only names what is counted, as the counter's name has done. */
    if (series->measure == MEASURE_NUMBER && *series->unit && *series->unit != '{' &&
        canvas_room(canvas, end) > GAP) {
        canvas_move(canvas, canvas->column + 1);
        canvas_text(canvas, STYLE_DIM, series->unit, canvas_room(canvas, end));
    }
}

static void draw_value(struct canvas *canvas, const struct series *series)
{
    size_t end = value_end(canvas);

    if (series->kind == SERIES_SILENT) {
        canvas_right(canvas, STYLE_DIM, "no value", end);
    } else {
        canvas_right(canvas, STYLE_PLAIN, series_reading(series).text, end);
        canvas_move(canvas, end + GAP);
        canvas_sparkline(canvas, series, canvas->width);
    }
    canvas_end_line(canvas);
}

/* `before` is the series above it in the same counter, or NULL. */
static void draw_series(struct viewport *viewport, const struct series *series,
                        const struct series *first, const struct series *before)
{
    struct canvas *canvas = viewport->canvas;
    size_t label_end = excess(value_end(canvas), VALUE_WIDTH);
    bool is_alone = !before && !*series->tags && !*series->statistic;

    if (!before && !is_alone && begin_line(viewport)) {
        draw_name(canvas, series, canvas->width);
        canvas_move(canvas, canvas->column + GAP);
        draw_tags(canvas, series, first, true, canvas->width);
        canvas_end_line(canvas);
    }
    if (!begin_line(viewport))
        return;
    bool is_at_top = viewport->line_count - 1 == viewport->first;
    if (is_alone) {
        draw_name(canvas, series, label_end);
    } else if (!before || is_at_top || strcmp(before->tags, series->tags) != 0) {
        canvas_move(canvas, INDENT + INDENT);
        draw_tags(canvas, series, first, false,
                  excess(label_end, *series->statistic ? STATISTIC_WIDTH : 0));
    }
    canvas_right(canvas, STYLE_DIM, series->statistic, label_end);
    draw_value(canvas, series);
}

void draw_counters(struct viewport *viewport, const struct counter_list *counters)
{
    const struct series *first = NULL; /* of the counter */
    const struct series *before = NULL;

    for (size_t i = 0; i < counters->count; i++) {
        const struct series *series = counters->items[i];
        bool is_new_provider = !before || strcmp(before->provider, series->provider) != 0;
        if (is_new_provider && begin_line(viewport)) {
            canvas_text(viewport->canvas, STYLE_BOLD, series->provider, SIZE_MAX);
            canvas_end_line(viewport->canvas);
        }
        if (is_new_provider || strcmp(before->name, series->name) != 0)
            first = series;
        draw_series(viewport, series, first, series == first ? NULL : before);
        before = series;
    }
}

void draw_allocators_heading(struct canvas *canvas, const struct allocator_list *allocators)
{
    char note[96];

    snprintf(note, sizeof(note), "  %s, over %s",
             allocators->is_approximate ? "approximate: one object in each 100 KB"
                                        : "estimated from samples",
             human_duration(allocators->duration).text);
    canvas_text(canvas, STYLE_BOLD, "Allocating types", SIZE_MAX);
    canvas_text(canvas, STYLE_DIM, allocators->count > 0 ? note : "  no sample yet", SIZE_MAX);
    canvas_end_line(canvas);
}

void draw_allocators(struct viewport *viewport, const struct allocator_list *allocators)
{
    struct canvas *canvas = viewport->canvas;
    size_t share_end = canvas->width - MIN(canvas->width / 6, WIDEST_BAR);
    size_t rate_end = excess(share_end, SHARE_WIDTH);
    char rate[48];

    for (size_t i = 0; i < allocators->count; i++) {
        const struct allocator *allocator = &allocators->items[i];
        double share = (double)allocator->bytes / (double)MAX(allocators->bytes, 1);
        if (!begin_line(viewport))
            continue;
        snprintf(rate, sizeof(rate), "%s/s",
                 human_bytes(per_second(allocator->bytes, allocators->duration)).text);
        canvas_move(canvas, INDENT);
        canvas_text(canvas, STYLE_PLAIN, allocator->type,
                    canvas_room(canvas, excess(rate_end, VALUE_WIDTH)));
        canvas_right(canvas, STYLE_PLAIN, rate, rate_end);
        canvas_right(canvas, STYLE_PLAIN, human_percent(share).text, share_end);
        canvas_move(canvas, share_end + GAP);
        canvas_bar(canvas, MIN(share, 1), canvas->width);
        canvas_end_line(canvas);
    }
}
