"""The agent's route to a heap dump: what it finds, and what it leaves behind."""

import collections
import os

import pytest

from harness import SERVER_GC, WORKSTATION_GC, wait_until
from harness.agent import (agent_remains, as_main_profiler, build_profiler, descriptors,
                           thread_names, wait_for_detach)
from harness.planted import has_planted

COUNT = 20_000

has_agent = pytest.mark.runtimes(since=6)


def collect(clrlens, target, path, *flags, **options):
    return clrlens.run("heap", "collect", "-p", target.pid, "-o", path,
                       *(flags or ["--via=agent"]), **options)


def roots_in(clrlens, path):
    """How many objects hang from each root."""
    roots = collections.Counter()
    for row in clrlens.rows("heap", "paths", path, "--type", "*"):
        roots[row["path"][0]] += row["count"]
    return roots


@pytest.mark.runtimes(6, 8, 9, 10)  # on 11, a session over the socket itself adds a few objects
@pytest.mark.parametrize("gc", [WORKSTATION_GC, SERVER_GC], ids=["workstation", "server"])
def test_both_routes_give_the_same_heap(clrlens, start_workload, tmp_path, gc):
    target = start_workload("planted", f"count={COUNT}", env=gc)
    dumps = {route: tmp_path / route for route in ("agent", "eventpipe")}
    # The first sessions and collections make the runtime create and finalise objects of its own.
    for _ in range(2):
        for route, path in dumps.items():
            collect(clrlens, target, path, "--via", route)

    assert has_planted(clrlens, dumps["agent"], COUNT)
    types = [clrlens.rows("heap", "types", dump) for dump in dumps.values()]
    assert types[0] == types[1]
    assert "Workloads.dll" in {row["module"] for row in types[0]}
    roots = roots_in(clrlens, dumps["agent"])
    assert roots == roots_in(clrlens, dumps["eventpipe"])
    assert any("chains" in root for root in roots)


@has_agent
def test_repeated_dumps_have_names_cost_one_collection_and_leave_nothing(
        clrlens, start_workload, tmp_path):
    target = start_workload("planted", f"count={COUNT}")
    before = int(target.ask("collections generation=2")), descriptors(target.pid)
    files = os.listdir(target.tmpdir)
    for _ in range(3):
        assert "through the agent" in collect(clrlens, target, tmp_path / "dump").stderr
        assert has_planted(clrlens, tmp_path / "dump", COUNT)

    wait_for_detach(target.pid)
    assert int(target.ask("collections generation=2")) == before[0] + 3
    assert [each for each in descriptors(target.pid) if each not in before[1]] == []
    assert os.listdir(target.tmpdir) == files
    assert target.finish() == 0


@has_agent
def test_a_process_that_keeps_collecting_is_counted_exactly(clrlens, start_workload, tmp_path):
    target = start_workload("planted", f"count={COUNT}", "collecting", env=SERVER_GC)
    collect(clrlens, target, tmp_path / "dump", "--via", "agent")
    assert has_planted(clrlens, tmp_path / "dump", COUNT)


@pytest.fixture(scope="module")
def main_profiler(tmp_path_factory):
    return as_main_profiler(build_profiler(tmp_path_factory.mktemp("profiler")))


@has_agent
def test_a_main_profiler_goes_on_working(clrlens, start_workload, main_profiler, tmp_path):
    log = tmp_path / "collections"
    target = start_workload("planted", f"count={COUNT}",
                            env={**main_profiler, "PROFILER_LOG": str(log)})
    seen = log.read_text()
    collect(clrlens, target, tmp_path / "dump", "--via", "agent")
    assert has_planted(clrlens, tmp_path / "dump", COUNT)

    wait_for_detach(target.pid)
    target.ask("collect")
    assert log.read_text() == seen + "cc", "it sees both collections, and none of our events"


@has_agent
def test_the_agent_stays_out_after_a_main_profiler_has_declined(
        clrlens, start_workload, main_profiler, tmp_path):
    target = start_workload("planted", f"count={COUNT}", env=main_profiler)
    dump = collect(clrlens, target, tmp_path / "dump", "--via=auto")
    assert "declined to load" in dump.stderr and "through EventPipe" in dump.stderr
    assert has_planted(clrlens, tmp_path / "dump", COUNT)
    assert agent_remains(target.pid) == []


@pytest.mark.runtimes(10)
def test_the_eventpipe_route_loads_no_code(clrlens, start_workload, tmp_path):
    """The runtime starts a thread for detaching at its first profiler, and keeps it."""
    target = start_workload("idle", env={"DOTNET_TieredCompilation": "0"})
    threads = len(thread_names(target.pid))
    collect(clrlens, target, tmp_path / "dump", "--via", "eventpipe")
    wait_until(lambda: len(thread_names(target.pid)) == threads, "the sessions' threads to end")

    collect(clrlens, target, tmp_path / "dump", "--via", "agent")
    wait_for_detach(target.pid)
    assert len(thread_names(target.pid)) == threads + 1


@pytest.mark.runtimes(10, 11)
def test_auto_says_why_it_falls_back(clrlens, start_workload, tmp_path):
    target = start_workload("planted", f"count={COUNT}",
                            env={"DOTNET_EnableDiagnostics_Profiler": "00"})
    dump = collect(clrlens, target, tmp_path / "dump", "--via=auto")
    assert "DOTNET_EnableDiagnostics_Profiler" in dump.stderr
    assert "through EventPipe" in dump.stderr
    assert has_planted(clrlens, tmp_path / "dump", COUNT)

    refusal = collect(clrlens, target, tmp_path / "other", "--via", "agent", code=1)
    assert "DOTNET_EnableDiagnostics_Profiler" in refusal.stderr
    assert not (tmp_path / "other").exists()


@pytest.mark.runtimes(3)
def test_an_old_runtime_gets_eventpipe(clrlens, start_workload, tmp_path):
    dump = collect(clrlens, start_workload("idle"), tmp_path / "dump", "--via=auto")
    assert "needs .NET 6" in dump.stderr and "through EventPipe" in dump.stderr


@pytest.mark.runtimes(10)
def test_types_that_another_trace_keeps_unnamed_are_reported(clrlens, start_workload, tmp_path):
    target = start_workload("idle", env={
        "DOTNET_EnableEventPipe": "1",
        "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:0x80000:4"})
    collect(clrlens, target, tmp_path / "dump")
    assert "gave no name" in collect(clrlens, target, tmp_path / "dump").stderr


@pytest.mark.runtimes(10)
def test_a_long_pause_is_announced(clrlens, start_workload, tmp_path):
    target = start_workload("planted", "count=12000000")
    with clrlens.start("heap", "types", "--via=agent", "-p", target.pid) as job:
        job.wait_for_output("may be paused for about")
