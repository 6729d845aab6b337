#include "capture/process/resident.h"

#include "analysis/heap/resident.h"
#include "base/units.h"
#include "support/test.h"

/* A free region, and a committed one beyond a gap, lie in the GC's range. */
static const char smaps[] = "1000-2000 rw-p 00000000 00:00 0\nRss: 1024 kB\n"
                            "10000-20000 rw-p 00000000 00:00 0\nSize: 64 kB\nRss: 2048 kB\n"
                            "20000-30000 ---p 00000000 00:00 0\nRss: 0 kB\n"
                            "30000-40000 rw-p 00000000 00:00 0\nRss: 4096 kB\n"
                            "40000-900000 ---p 00000000 00:00 0\nRss: 0 kB\n"
                            "900000-910000 rw-p 00000000 00:00 0\nRss: 8192 kB\n"
                            "910000-920000 ---p 00000000 00:00 0\nRss: 0 kB\n"
                            "a00000-a10000 r-xp 00000000 08:01 7 /app/a b.so\nRss: 16384 kB\n";

TEST(the_range_of_the_gc_is_told_from_native_memory)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {.origin.resident_bytes = 31 * MB};
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, smaps);
    assert_ok(vec_push(&graph.ranges, (struct heap_range){0x10020, 0x11000, GENERATION_2}));
    assert_ok(divide_resident(&text, &graph));
    assert_int_equal(graph.origin.gc_resident_bytes, 6 * MB);
    assert_int_equal(graph.origin.file_resident_bytes, 16 * MB);
}

/* The sizes are in megabytes. */
static void assert_verdict(uint64_t live, uint64_t gc, uint64_t resident, const char *expected)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(buffer_deinit) struct buffer verdict = {0};
    struct heap_graph graph = {live * MB, .origin = {.resident_bytes = resident * MB,
                                                     .gc_resident_bytes = gc * MB,
                                                     .file_resident_bytes = gc ? 90 * MB : 0}};

    assert_ok(resident_add_finding(&graph, &findings));
    vec_for_each (finding, &findings.all)
        buffer_printf(&verdict, "%s %s", severity_name(finding->severity),
                      finding_kind_name(finding->kind));
    assert_string_equal(buffer_string(&verdict), expected);
}

TEST(only_much_more_than_a_healthy_process_has_is_a_warning)
{
    assert_verdict(4, 20, 125, "note gc-committed");
    assert_verdict(4, 20, 430, "warning native-leak");
    assert_verdict(4, 300, 400, "warning gc-committed");
    assert_verdict(300, 320, 560, "");
    assert_verdict(4, 0, 125, "note native-leak");
    assert_verdict(4, 0, 0, "");
}

TEST(the_server_gc_may_keep_room_in_each_heap)
{
    CLEANUP(findings_deinit) struct findings findings = {0};
    struct heap_graph graph = {
        10 * MB, .origin = {.resident_bytes = GB, .gc_resident_bytes = 900 * MB, .gc_heaps = 16}};

    assert_ok(resident_add_finding(&graph, &findings));
    assert_int_equal(findings.all.items->severity, SEVERITY_NOTE);
    assert_non_null(strstr(findings.all.items->summary, "its 16 heaps"));
}

RUN_TESTS(cmocka_unit_test(the_server_gc_may_keep_room_in_each_heap),
          cmocka_unit_test(the_range_of_the_gc_is_told_from_native_memory),
          cmocka_unit_test(only_much_more_than_a_healthy_process_has_is_a_warning))
