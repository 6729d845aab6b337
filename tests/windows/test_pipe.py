"""clrlens.exe and Windows' own runtimes, over the diagnostics pipe."""

import os
import pty
import select
import signal
import subprocess
from contextlib import suppress

import pytest

from harness import wait_until
from harness.planted import has_planted
from harness.runtimes import VERSIONS
from harness.wine import WindowsWorkload, dotnet_env, windows_path, windows_workloads

COUNT = 200_000
TICKS = "Workloads-Ticks"
WORKING_SET = "dotnet.process.memory.working_set"


@pytest.fixture(scope="module")
def planted(wine, windows_major):
    with WindowsWorkload(wine, windows_major, "planted", f"count={COUNT}") as target:
        yield target


def test_ps_lists_it(clrlens_exe, planted, windows_major):
    [row] = [row for row in clrlens_exe.rows("ps") if row["pid"] == planted.pid]
    assert (row["name"], row["runtime"]) == ("Workloads", VERSIONS[windows_major])
    assert row["command"].endswith(f"Workloads.exe planted count={COUNT}")


def test_planted_objects_are_counted_exactly(clrlens, clrlens_exe, planted, tmp_path):
    dump = tmp_path / "heap.gcdump"
    for _ in range(2):  # the second replaces the first, and needs the types named anew
        result = clrlens_exe.run("heap", "collect", "-p", planted.pid, "-o", windows_path(dump))
        assert "warning" not in result.stderr
        assert has_planted(clrlens, dump, COUNT)
    assert list(tmp_path.iterdir()) == [dump]


def ticks_in(rows):
    return [row["fields"]["Number"] for row in rows if row["event"] == "Tick"]


@pytest.fixture(scope="module")
def ticks(wine):
    """Under Wine, .NET 8 hangs at a thread's second throw, traced or not."""
    with WindowsWorkload(wine, 9, "ticks") as target:
        yield target


def test_a_recording_is_whole_and_ends_at_ctrl_c(clrlens, clrlens_exe, ticks, tmp_path):
    trace = tmp_path / "trace"
    with clrlens_exe.start("record", "-p", ticks.pid, "--providers", TICKS, "--clrevents",
                           "exception", "-o", trace) as job:
        job.wait_for_output("Recording")
        ticks.ask(f"tick count={COUNT}")
        ticks.ask("throw count=3")
        job.stop()
    [info] = clrlens.rows("info", trace)
    assert (info["complete"], info["os"], info["pid"]) == (True, "Windows", ticks.pid)
    counts = {row["event"]: row["count"] for row in clrlens.rows("stats", trace)}
    assert counts["Tick"] == COUNT
    report = clrlens_exe.run("report", "exceptions", trace).stdout
    assert "at System.Runtime." not in report  # the runtime's own frames for throwing
    assert "3 exceptions" in report and "at Workloads.Ticks.Throw in Ticks.cs:" in report


def test_events_come_as_they_happen(clrlens_exe, ticks):
    with clrlens_exe.start("events", "-p", ticks.pid, "--provider", TICKS,
                           "--format", "jsonl") as job:
        job.wait_for_output("Listening")
        ticks.ask("tick count=3")
        wait_until(lambda: job.stdout.count('"Tick"') == 3, "the events")
        first, *others = ticks_in(job.stop().rows)
    assert others == [first + 1, first + 2]


def test_top_reads_the_counters(clrlens_exe, ticks):
    with clrlens_exe.start("top", "-p", ticks.pid, "--format", "jsonl") as job:
        job.wait_for_output(WORKING_SET)
        readings = {row["counter"]: row["value"] for row in job.stop().rows}
    assert readings[WORKING_SET] > 0


def launch(clrlens_exe, major, *flags, scenario, **options):
    program = windows_path(windows_workloads(major))
    return clrlens_exe.start(*flags, "--", program, *scenario.split(), env=dotnet_env(major),
                             **options)


def test_a_command_is_traced_from_its_start(clrlens, clrlens_exe, tmp_path):
    with launch(clrlens_exe, 9, "record", "--providers", TICKS, "-o",
                tmp_path / "trace", scenario="ticks count=100") as job:
        job.wait()
    assert ticks_in(clrlens.rows("events", tmp_path / "trace")) == list(range(100))


@pytest.mark.wide
def test_a_command_outlives_a_killed_clrlens_and_so_do_its_children(clrlens_exe, tmp_path):
    with launch(clrlens_exe, 8, "record", "-o", tmp_path / "trace",
                scenario="ticks", stdin=b"") as job:
        job.wait_for_output("ready")
        job.process.kill()
        job.process.stdin.write(b"spawn count=1\n")
        job.process.stdin.flush()
        wait_until(lambda: "done" in job.stdout, "the child's end")
        job.process.stdin.close()


@pytest.mark.wide
def test_the_heap_of_a_command(clrlens, clrlens_exe, windows_major, tmp_path):
    with launch(clrlens_exe, windows_major, "heap", "collect", "-o", tmp_path / "heap",
                scenario=f"planted count={COUNT}", stdin=b"") as job:
        job.wait_for_output("ready")
        job.process.send_signal(signal.SIGINT)
        wait_until(lambda: job.process.poll() is not None, "the end")
        assert "warning" not in job.wait().stderr
    assert has_planted(clrlens, tmp_path / "heap", COUNT)


@pytest.mark.wide
def test_a_killed_clrlens_leaves_no_session(clrlens_exe, start_windows_workload, tmp_path):
    target = start_windows_workload("ticks")
    with clrlens_exe.start("record", "-p", target.pid, "--providers", TICKS, "-o",
                           tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        assert target.ask("enabled") == "True"
    wait_until(lambda: target.ask("tick") and target.ask("enabled") == "False", "its end")


@pytest.mark.wide
def test_a_target_may_end_meanwhile(clrlens, clrlens_exe, start_windows_workload, tmp_path):
    target = start_windows_workload("dying")
    with clrlens_exe.start("record", "-p", target.pid, "-o", tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        target.kill()
        assert "cut short" in job.wait(code=3).stderr
    assert clrlens.rows("info", tmp_path / "trace")[0]["pid"] == target.pid


@pytest.mark.wide
def test_alloc_samples_through_eventpipe(clrlens_exe, start_windows_workload, tmp_path):
    target = start_windows_workload("allocators")
    with clrlens_exe.start("alloc", "-p", target.pid, "--by", "method", "--format", "jsonl", "-o",
                           tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        target.ask("run rounds=100")
        assert "Workloads.Allocators.Small" in job.stop().stdout


@pytest.mark.wide
@pytest.mark.parametrize("command", ["heap collect --via agent", "heap collect --via snapshot",
                                     "record --via lttng", "leaks"])
def test_what_takes_linux_is_refused(clrlens_exe, ticks, tmp_path, command):
    result = clrlens_exe.run(*command.split(), "-p", ticks.pid, cwd=tmp_path, code=None)
    assert result.code in (1, 2) and "only on Linux" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.wide
def test_a_ring_keeps_the_latest_events(clrlens, clrlens_exe, ticks, tmp_path):
    with clrlens_exe.start("record", "-p", ticks.pid, "--providers", TICKS, "--ring", "2MB", "-o",
                           tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        ticks.ask(f"tick count={2 * COUNT}")
        assert "Saved the latest" in job.stop().stderr
    assert clrlens.rows("info", tmp_path / "trace")[0]["complete"]
    assert list(tmp_path.iterdir()) == [tmp_path / "trace"]


@pytest.mark.wide
def test_top_takes_the_console_and_its_keys(clrlens_exe, ticks):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(clrlens_exe.argv("top", "-p", ticks.pid), stdin=theirs, stdout=theirs,
                          stderr=theirs, env={**os.environ, **clrlens_exe.env}) as job:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as console:
            while b"heap" not in shown.lower():
                shown += console.read(4096)
            while job.poll() is None:
                with suppress(OSError):
                    console.write(b"q")
                    if select.select([console], [], [], 0.1)[0]:
                        console.read(4096)
    assert job.returncode == 0


@pytest.mark.wide
def test_the_kernels_events_take_etw(clrlens_exe, ticks, tmp_path):
    refusal = clrlens_exe.run("record", "-p", ticks.pid, "--cpu", cwd=tmp_path, code=2)
    assert "--via etw" in refusal.stderr
