#include "analysis/heap/http_clients.h"

#include "support/heap_sketch.h"
#include "support/test.h"

static void sketch_handlers(struct heap_graph *graph, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sketch_object(graph, "System.Net.Http.HttpConnectionPoolManager", 88);
    sketch_finish(graph);
}

static const char *verdict(size_t before, size_t now)
{
    CLEANUP(heap_graph_deinit) struct heap_graph earlier = {0};
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(findings_deinit) struct findings findings = {0};

    sketch_handlers(&earlier, before);
    sketch_handlers(&graph, now);
    assert_ok(judge_http_clients(&graph, &earlier, &findings));
    return findings.all.count > 0 ? severity_name(findings.all.items->severity) : "none";
}

TEST(many_handlers_are_a_fault_if_they_come_and_go)
{
    assert_string_equal(verdict(2, 60), "none");
    assert_string_equal(verdict(300, 305), "note");
    assert_string_equal(verdict(60, 300), "warning");
    assert_string_equal(verdict(300, 20), "warning");
}

RUN_TESTS(cmocka_unit_test(many_handlers_are_a_fault_if_they_come_and_go))
