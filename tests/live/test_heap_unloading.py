"""A walk that meets the statics of a dying assembly crashes the runtime, so neither route may."""

import pytest

from harness.planted import types_in

pytestmark = pytest.mark.runtimes(since=8)

each_route = pytest.mark.parametrize("route", ["agent", "eventpipe"])


def collect(clrlens, target, route, dump, code=0):
    return clrlens.run("heap", "collect", "-p", target.pid, "--via", route, "-o", dump, "-v",
                       code=code)


@each_route
def test_a_dropped_load_context_is_unloaded_first(clrlens, start_workload, tmp_path, route):
    target = start_workload("churn")
    target.ask("context")
    collect(clrlens, target, route, tmp_path / "dump")
    assert "System.Reflection.LoaderAllocator" not in types_in(clrlens, tmp_path / "dump")
    assert target.finish() == 0


@each_route
@pytest.mark.runtimes(10)
def test_a_process_that_keeps_unloading_is_not_walked(clrlens, start_workload, tmp_path, route):
    target = start_workload("churn")
    for order in "relay statics=1", "finalize", "finalize", "finalize":
        target.ask(order)
    result = collect(clrlens, target, route, tmp_path / "dump", code=1)
    assert "keeps unloading assemblies" in result.stderr
    assert target.finish() == 0


@pytest.mark.runtimes(10)
def test_an_ordinary_process_is_spared_the_search(clrlens, start_workload, tmp_path):
    result = collect(clrlens, start_workload("planted", "count=10"), "eventpipe", tmp_path / "dump")
    assert "collectible" not in result.stderr and "Starting the walk" in result.stderr
