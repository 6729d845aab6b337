#include "output/dashboard/dashboard.h"

#include <float.h>
#include <math.h>

#include "output/dashboard/canvas.h"
#include "output/text_layout.h"
#include "support/test.h"

#define STRANGE "\033[2J日本語\n\xff,=,a=,"

static void assert_graph(enum series_kind kind, const double values[4], const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    CLEANUP(canvas_deinit) struct canvas canvas = {&out, 5};
    struct series series = {.kind = kind};

    for (size_t i = 0; i < 4; i++)
        series_push(&series, values[i]);
    canvas_sparkline(&canvas, &series, canvas.width);
    assert_string_equal(buffer_string(&out), expected);
}

TEST(a_rate_starts_at_zero_and_a_level_at_its_lowest)
{
    assert_graph(SERIES_COUNTER, (double[]){3, 4, 5, 6}, "·▄▅▆▇");
    assert_graph(SERIES_GAUGE, (double[]){3, 4, 5, 6}, "·▁▃▅▇");
    assert_graph(SERIES_GAUGE, (double[]){1000, 1001, 1000, 1002}, "·▁▁▁▁");
}

TEST(what_is_not_finite_is_a_gap_and_spares_the_rest)
{
    assert_graph(SERIES_GAUGE, (double[]){1, INFINITY, NAN, 2}, "·▁  ▇");
    assert_graph(SERIES_COUNTER, (double[]){0, -INFINITY, 1, 2}, "·▁ ▄▇");
}

TEST(a_comma_in_a_value_does_not_end_its_tag)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    const struct series series = {"Shop", "sold", "city=Paris, TX,sizes=S,M,till=1", "", ""};
    const struct series *listed = &series;
    struct dashboard dashboard = {.name = "",
                                  .details = "",
                                  .status = "",
                                  .notice = "",
                                  .width = 100,
                                  .height = 9,
                                  .counters = {&listed, 1}};

    dashboard_draw(&dashboard, &out);
    assert_non_null(strstr(buffer_string(&out), "city  sizes  till"));
    assert_non_null(strstr(buffer_string(&out), "Paris, TX  S,M  1"));
}

static void assert_fits(struct dashboard *dashboard)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    size_t lines = 0;

    dashboard_draw(dashboard, &out);
    assert_null(strchr(buffer_string(&out), '\033'));
    for (char *rest = out.data; rest && *rest; lines++)
        assert_in_range(text_width(strsep(&rest, "\n")), 0, dashboard->width);
    assert_in_range(lines, 1, dashboard->height);
}

TEST(any_names_and_values_fit_a_screen_of_any_size)
{
    static const double values[] = {0, -DBL_MAX, DBL_MAX, NAN, INFINITY, DBL_MIN, -1e14, 1e15};
    static const size_t heights[] = {1, 2, 3, 4, 5, 8, 15, 16, 24};
    static struct series series[ARRAY_SIZE(values)];
    const struct series *listed[ARRAY_SIZE(values)];
    struct vital vitals[ARRAY_SIZE(values)];
    const struct allocator types[] = {{STRANGE, UINT64_MAX}, {"", 1}};
    const struct allocator_list allocators = {types, ARRAY_SIZE(types), UINT64_MAX, SECOND};

    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        series[i] = (struct series){
            STRANGE, i < 4 ? STRANGE : "", i % 2 ? STRANGE : "", "p99", STRANGE, i % SERIES_SILENT,
            i / 2};
        for (size_t j = 0; j <= i; j++)
            series_push(&series[i], values[j]);
        listed[i] = &series[i];
        vitals[i] = (struct vital){"Working set", i > 0 ? &series[i] : NULL, "no GC yet"};
    }
    struct dashboard dashboard = {
        .has_keys = true,
        .name = STRANGE,
        .details = STRANGE,
        .status = "every 1 s",
        .notice = STRANGE " is a warning that takes several lines",
        .vitals = vitals,
        .vital_count = ARRAY_SIZE(vitals),
        .counters = {listed, ARRAY_SIZE(listed)},
    };
    for (dashboard.width = 1; dashboard.width <= 100; dashboard.width++) {
        for (size_t i = 0; i < 2 * ARRAY_SIZE(heights); i++) {
            dashboard.height = heights[i / 2];
            dashboard.allocators = i % 2 ? &allocators : NULL;
            dashboard.scroll = dashboard.width % 7;
            assert_fits(&dashboard);
        }
    }
}

RUN_TESTS(cmocka_unit_test(a_rate_starts_at_zero_and_a_level_at_its_lowest),
          cmocka_unit_test(what_is_not_finite_is_a_gap_and_spares_the_rest),
          cmocka_unit_test(a_comma_in_a_value_does_not_end_its_tag),
          cmocka_unit_test(any_names_and_values_fit_a_screen_of_any_size))
