#include "output/dashboard/dashboard.h"

#include <stdio.h>

#include "output/dashboard/lists.h"
#include "output/text_layout.h"

enum {
    VITAL_LABEL_WIDTH = 12,
    NARROWEST_VITAL = VITAL_LABEL_WIDTH + VALUE_WIDTH,
    COLUMN_GAP = 3,
    ROOMY_HEIGHT = 16, /* from here on, empty lines set the parts apart */
    SHORTEST_LIST = 3,
    MOST_NOTICE_LINES = 3,
};

static void draw_title(struct canvas *canvas, const struct dashboard *dashboard)
{
    size_t status_width = text_width(dashboard->status) + GAP;

    canvas_text(canvas, STYLE_BOLD, dashboard->name, SIZE_MAX);
    if (canvas_room(canvas, SIZE_MAX) >= GAP + text_width(dashboard->details) + status_width) {
        canvas_move(canvas, canvas->column + GAP);
        canvas_text(canvas, STYLE_DIM, dashboard->details, SIZE_MAX);
    }
    if (canvas_room(canvas, SIZE_MAX) >= status_width)
        canvas_right(canvas, dashboard->is_status_alarming ? STYLE_WARNING : STYLE_DIM,
                     dashboard->status, canvas->width);
    canvas_end_line(canvas);
}

static void draw_vital(struct canvas *canvas, const struct vital *vital, size_t start, size_t end)
{
    size_t value_end = MIN(start + NARROWEST_VITAL, end);
    struct human reading = vital->series ? series_reading(vital->series) : (struct human){"-"};

    canvas_move(canvas, start);
    canvas_text(canvas, STYLE_PLAIN, vital->label,
                canvas_room(canvas, excess(value_end, strlen(reading.text) + 1)));
    canvas_right(canvas, vital->series ? STYLE_BOLD : STYLE_DIM, reading.text, value_end);
    canvas_move(canvas, MIN(value_end + 1, end));
    if (vital->series)
        canvas_sparkline(canvas, vital->series, end);
    else if (vital->excuse)
        canvas_text(canvas, STYLE_DIM, vital->excuse, canvas_room(canvas, end));
}

/* In two columns if there is room, and no further down than the row `end`. */
static void draw_vitals(struct canvas *canvas, const struct dashboard *dashboard, size_t end)
{
    bool has_two_columns = canvas->width >= 2 * NARROWEST_VITAL + COLUMN_GAP;
    size_t rows = has_two_columns ? (dashboard->vital_count + 1) / 2 : dashboard->vital_count;
    size_t width = has_two_columns ? (canvas->width - COLUMN_GAP) / 2 : canvas->width;

    for (size_t i = 0; i < rows && canvas->row < end; i++) {
        draw_vital(canvas, &dashboard->vitals[i], 0, width);
        if (rows + i < dashboard->vital_count)
            draw_vital(canvas, &dashboard->vitals[rows + i], canvas->width - width, canvas->width);
        canvas_end_line(canvas);
    }
}

static void draw_list(struct viewport *viewport, const struct dashboard *dashboard)
{
    if (dashboard->allocators)
        draw_allocators(viewport, dashboard->allocators);
    else
        draw_counters(viewport, &dashboard->counters);
}

/* Gives the number of lines in the whole list. */
static size_t draw_page(struct canvas *canvas, struct dashboard *dashboard, size_t end)
{
    struct viewport whole = {canvas};

    if (dashboard->allocators && canvas->row < end)
        draw_allocators_heading(canvas, dashboard->allocators);
    draw_list(&whole, dashboard);
    dashboard->page = excess(end, canvas->row);
    dashboard->scroll = MIN(dashboard->scroll, excess(whole.line_count, dashboard->page));
    draw_list(&(struct viewport){canvas, dashboard->scroll, dashboard->page}, dashboard);
    return whole.line_count;
}

static void draw_footer(struct canvas *canvas, const struct dashboard *dashboard, size_t line_count)
{
    const char *const keys[][2] = {
        {"q", " quit  "},
        {"a", dashboard->allocators ? " counters  " : " allocating types  "},
        {"v", " vitals  "},
        {"↑↓", " scroll  "},
    };
    char place[80] = "";

    if (dashboard->page > 0 && line_count > dashboard->page)
        snprintf(place, sizeof(place), "%zu-%zu of %zu", dashboard->scroll + 1,
                 dashboard->scroll + dashboard->page, line_count);
    for (size_t i = 0; dashboard->has_keys && i < ARRAY_SIZE(keys); i++) {
        if (text_width(keys[i][0]) + strlen(keys[i][1]) + strlen(place) >
            canvas_room(canvas, SIZE_MAX))
            break;
        canvas_text(canvas, STYLE_BOLD, keys[i][0], SIZE_MAX);
        canvas_text(canvas, STYLE_DIM, keys[i][1], SIZE_MAX);
    }
    canvas_right(canvas, STYLE_DIM, place, canvas->width);
    canvas_end_line(canvas);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void draw_notice(struct canvas *canvas, char *lines, size_t count)
{
    while (count-- > 0) {
        canvas_text(canvas, STYLE_WARNING, strsep(&lines, "\n"), SIZE_MAX);
        canvas_end_line(canvas);
    }
}

void dashboard_draw(struct dashboard *dashboard, struct buffer *out)
{
    CLEANUP(canvas_deinit) struct canvas canvas = {out, dashboard->width, dashboard->has_color};
    CLEANUP(buffer_deinit) struct buffer notice = {0};
    size_t height = dashboard->height;
    bool is_roomy = height >= ROOMY_HEIGHT;
    bool has_footer = height > SHORTEST_LIST;

    if (height == 0)
        return;
    if (*dashboard->notice)
        text_wrap(&notice, dashboard->notice, dashboard->width);
    out->failed |= notice.failed;
    size_t notice_lines = count_lines(buffer_string(&notice));
    notice_lines = MIN(notice_lines, MIN(height / 4, MOST_NOTICE_LINES));
    size_t end = height - has_footer - notice_lines;
    size_t kept_for_list = is_roomy || dashboard->allocators ? SHORTEST_LIST + 1 : 0;

    if (height > 1)
        draw_title(&canvas, dashboard);
    if (is_roomy)
        canvas_end_line(&canvas);
    draw_vitals(&canvas, dashboard, excess(end, kept_for_list));
    if (is_roomy && dashboard->vital_count > 0)
        canvas_end_line(&canvas);
    size_t line_count = draw_page(&canvas, dashboard, end);
    while (dashboard->has_keys && canvas.row < end)
        canvas_end_line(&canvas);
    draw_notice(&canvas, notice.data, notice_lines);
    if (has_footer)
        draw_footer(&canvas, dashboard, line_count);
}
