#include "output/dashboard/dashboard.h"

#include <math.h>

#include "output/text_cell.h"
#include "support/test.h"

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

TEST(any_content_fits_any_size)
{
    static const char *const texts[] = {"", "a=b,c", "\033[2J\n", "日本語=日本語日本語日本語",
                                        ",=,"};
    static const double values[] = {0, -1, 0.001, 1e300, -1.7e308, 1.7e308, INFINITY, NAN, 12345};
    static struct series series[12];
    const struct series *listed[ARRAY_SIZE(series)];
    struct vital vitals[ARRAY_SIZE(series) - 1];
    const struct allocator types[] = {{texts[2], 900}, {texts[3], 100}};
    const struct allocator_list allocators = {types, ARRAY_SIZE(types), 1000, SECOND};
    uint64_t seed = 1;

#define ANY(array) (array)[random_below(&seed, ARRAY_SIZE(array))]
    for (int round = 0; round < 2000; round++) {
        for (size_t i = 0; i < ARRAY_SIZE(series); i++) {
            series[i] = (struct series){ANY(texts), ANY(texts), ANY(texts), ANY(texts), ANY(texts)};
            series[i].kind = (enum series_kind)random_below(&seed, SERIES_SILENT + 1);
            series[i].measure = (enum series_measure)random_below(&seed, MEASURE_PERCENT + 1);
            for (uint64_t count = random_below(&seed, 6); count > 0; count--)
                series_push(&series[i], ANY(values));
            listed[i] = &series[i];
            vitals[i % ARRAY_SIZE(vitals)] =
                (struct vital){"Label", i % 4 ? &series[i] : NULL, "no"};
        }
        assert_fits(&(struct dashboard){
            .width = 1 + random_below(&seed, 120),
            .height = 1 + random_below(&seed, 30),
            .has_keys = round % 2,
            .name = ANY(texts),
            .details = "process 1",
            .status = "every 1 s",
            .notice = ANY(texts),
            .vitals = vitals,
            .vital_count = ARRAY_SIZE(vitals),
            .counters = {listed, ARRAY_SIZE(listed)},
            .allocators = round % 3 ? NULL : &allocators,
            .scroll = random_below(&seed, 40),
        });
    }
}

TEST(a_rate_is_drawn_from_zero_with_its_gaps)
{
    static const double values[] = {0, 3, NAN, 6};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct series series = {.kind = SERIES_COUNTER};

    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        series_push(&series, values[i]);
    dashboard_draw(&(struct dashboard){30, 1, .status = "", .notice = "",
                                       .vitals = &(struct vital){"Orders", &series},
                                       .vital_count = 1},
                   &out);
    assert_string_equal(buffer_string(&out), "Orders              6/s ··▁▄ ▇\n");
}

RUN_TESTS(cmocka_unit_test(any_content_fits_any_size),
          cmocka_unit_test(a_rate_is_drawn_from_zero_with_its_gaps))
