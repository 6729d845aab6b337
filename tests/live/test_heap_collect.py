"""`heap collect` over EventPipe finds exactly what was planted."""

import re
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import psutil
import pytest

from harness import SERVER_GC, WORKSTATION_GC, Workload, planted_types, wait_until
from harness.dumps import assert_planted, collect, heap_types

COUNT = 20_000


@pytest.fixture
def dump(tmp_path):
    return tmp_path / "heap.gcdump"


@pytest.mark.parametrize("gc", [WORKSTATION_GC, SERVER_GC], ids=["workstation", "server"])
def test_five_dumps_in_a_row_are_exact(clrlens, start_workload, dump, gc):
    target = start_workload("planted", env=gc)
    for count in range(COUNT, 6 * COUNT, COUNT):
        target.ask(f"plant count={count}")
        assert collect(clrlens, dump, "-p", target.pid).stderr == ""
        assert_planted(clrlens, dump, count)
    assert target.finish() == 0


@pytest.mark.runtimes(10)
def test_tables_fit_a_narrow_terminal(clrlens, start_workload, dump):
    def lines(width, *question):
        command = shlex.join(clrlens.argv("heap", *question, dump))
        script = ["script", "-qec", f"stty cols {width}; NO_COLOR=1 {command}", "/dev/null"]
        return subprocess.check_output(script, stdin=subprocess.DEVNULL, text=True).splitlines()

    collect(clrlens, dump, "-p", start_workload("planted", f"count={COUNT}").pid)
    for question in ["types", "--retained"], ["dominators"], ["generations"]:
        shown = lines(52, *question)
        assert max(map(len, shown)) <= 52, shown
    assert lines(52, "types")[0].split() == ["type", "count", "bytes"]
    assert lines(120, "types")[0].split() == ["type", "count", "bytes", "module"]


@pytest.mark.runtimes(10)
def test_types_are_cleared_only_beside_another_tool(clrlens, start_workload, dump, tmp_path):
    target = start_workload("planted", f"count={COUNT}")
    # The runtime may be slow to close the connection on which it has just greeted us.
    wait_until(lambda: "Clearing" not in collect(clrlens, dump, "-p", target.pid, "-v").stderr,
               "a dump in a single session")
    with clrlens.start("record", "-p", target.pid, "--clrevents", "exception",
                       "-o", tmp_path / "trace") as recorder:
        recorder.wait_for_output("Recording")
        assert "Clearing" in collect(clrlens, dump, "-p", target.pid, "-v").stderr
    assert_planted(clrlens, dump, COUNT)


@pytest.mark.parametrize("gc", [WORKSTATION_GC, SERVER_GC], ids=["workstation", "server"])
def test_a_program_that_collects_constantly(clrlens, start_workload, dump, gc):
    target = start_workload("planted", f"count={COUNT}", "collecting", env=gc)
    for _ in range(3):
        collect(clrlens, dump, "-p", target.pid)
        assert_planted(clrlens, dump, COUNT)


@pytest.mark.root
def test_a_process_in_its_own_namespaces_with_a_private_tmp(clrlens, start_workload, dump):
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--net", "sh", "-c",
                 'mount -t tmpfs none "$TMPDIR" && exec "$@"', "sh"]
    target = start_workload("planted", f"count={COUNT}", prefix=container)
    assert not list(target.tmpdir.iterdir())
    collect(clrlens, dump, "-p", target.pid)
    assert_planted(clrlens, dump, COUNT)


def test_the_process_collects_no_more_than_it_must(clrlens, start_workload, runtime, dump):
    target = start_workload("planted")
    before = int(target.ask("collections generation=2"))
    collect(clrlens, dump, "-p", target.pid)
    assert int(target.ask("collections generation=2")) - before <= (1 if runtime.major >= 10 else 2)


def test_the_summary_and_the_default_name(clrlens, start_workload, tmp_path):
    target = start_workload("planted")
    summary = clrlens.run("heap", "collect", "--via=eventpipe", "-p", target.pid,
                          cwd=tmp_path).stdout
    [dump] = tmp_path.iterdir()
    assert re.fullmatch(rf"\d{{8}}_\d{{6}}_{target.pid}\.gcdump", dump.name)
    assert stat.S_IMODE(dump.stat().st_mode) == 0o600
    assert b"Workloads.dll" in dump.read_bytes(), "types have their modules"

    types = heap_types(clrlens, dump)
    objects, size = map(sum, zip(*types.values()))
    assert f"Wrote {dump.name}" in summary
    assert re.search(rf"objects +{objects:,}\n", summary)
    assert re.search(rf"live heap .*\({size:,} bytes\), of [\d.]+ MB resident", summary)
    assert re.search(r"paused +[\d.]+ m?s", summary)


def test_a_dump_on_standard_output_and_a_live_heap(clrlens, default_runtime, enter, dump):
    target = enter(Workload(default_runtime, "planted", f"count={COUNT}"))
    result = clrlens.run("heap", "collect", "-p", target.pid, "-o", "-", "-v", "-t", "100")
    dump.write_bytes(result.output)
    assert_planted(clrlens, dump, COUNT)
    assert f"Connected to process {target.pid}" in result.stderr and "live heap" in result.stderr
    assert planted_types(COUNT).items() <= heap_types(clrlens, "-p", target.pid).items()


@pytest.mark.runtimes(8, 10)
def test_lost_events_make_a_dump_that_says_so(clrlens, start_workload, dump):
    target = start_workload("planted", "count=500000")
    result = collect(clrlens, dump, "-p", target.pid, "--buffersize", 8, code=3)
    assert "incomplete" in result.stderr and "--buffersize" in result.stderr
    [info] = clrlens.rows("info", dump)
    assert not info["complete"] and 0 < info["objects"] < 500_000


@pytest.mark.runtimes(since=11)
def test_a_blocking_buffer_loses_nothing(clrlens, start_workload, dump):
    target = start_workload("planted", "count=1000000")
    result = collect(clrlens, dump, "-p", target.pid, "--buffersize", 4, "-v")
    assert "CollectTracing6 and a blocking buffer" in result.stderr
    assert_planted(clrlens, dump, 1_000_000)


@pytest.mark.runtimes(since=11)
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_a_blocked_process_outlives_its_reader(clrlens, start_workload, enter, dump, how):
    target = start_workload("planted", "count=1000000")
    job = enter(clrlens.start("heap", "collect", "--via=eventpipe", "--buffersize=2",
                              "-p", target.pid, "-o", dump))
    wait_until(lambda: psutil.Process(job.pid).io_counters().read_chars > 4e6, "the walk")
    [helper] = psutil.Process(job.pid).children()
    job.stop(how, code=None)
    assert target.ask("collect") == "done"
    wait_until(lambda: not Path(f"/proc/{helper.pid}/exe").exists(), "the cleanup helper to end")
    collect(clrlens, dump, "-p", target.pid)
    assert_planted(clrlens, dump, 1_000_000)


@pytest.mark.wide
@pytest.mark.runtimes(8)
def test_a_walk_may_outlast_the_timeout_and_ten_million_objects(clrlens, start_workload, dump):
    target = start_workload("planted", "count=12000000")
    collect(clrlens, dump, "-p", target.pid, "--timeout", "1s")
    assert_planted(clrlens, dump, 12_000_000)
