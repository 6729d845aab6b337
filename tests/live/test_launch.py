"""`record` and `events` on a command that they launch, and on a port that they listen on."""

import os
import shlex
import signal
import subprocess

import psutil
import pytest
from harness import NOBODY, Workload, as_user, wait_until, workload_tool

TICKS = ("--providers", "Workloads-Ticks")


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.nettrace"


@pytest.fixture
def ticks(default_runtime):
    return lambda count: workload_tool(default_runtime).argv("ticks", f"count={count}")


def ticks_by_process(clrlens, trace):
    found = {}
    for row in clrlens.rows("events", trace, "--event", "Tick", "--stacks"):
        assert "Workloads.Program.Main" in row["stack"]
        found.setdefault(row["pid"], []).append(row["fields"]["Number"])
    return list(found.values())


@pytest.mark.runtimes(since=5)
def test_a_command_is_traced_from_its_start(clrlens, runtime, trace):
    command = workload_tool(runtime).argv("ticks", "count=5")
    result = clrlens.run("record", "-o", trace, *TICKS, "--clrevents", "loader", "--", *command,
                         stdin=b"ping\nspawn count=3\nexit code=42\n", code=42)

    assert result.stdout == "ready\npong\ndone\n"
    assert "1 more .NET process ran untraced" in result.stderr
    assert ticks_by_process(clrlens, trace) == [list(range(5))]
    [gap] = [row for row in clrlens.rows("report", "findings", trace) if row["kind"] == "untraced"]
    assert (gap["severity"], gap["next"]) == ("warning", "clrlens record --follow -- COMMAND")
    modules = clrlens.rows("events", trace, "--event", "ModuleLoad")
    assert modules[0]["fields"]["ModuleILPath"].endswith("System.Private.CoreLib.dll")
    assert clrlens.rows("info", trace)[0]["complete"]


def test_children_are_followed_into_the_same_file(clrlens, oracle, dotnet_trace, ticks, trace):
    script = f"{shlex.join(ticks(2))} && {shlex.join(ticks(4))}"
    result = clrlens.run("record", "-o", trace, *TICKS, "--follow", "--", "sh", "-c", script,
                         stdin=b"spawn count=3\ntick count=1\n")

    assert "warning" not in result.stderr
    assert ticks_by_process(clrlens, trace) == [[0, 1, 2], [0, 1, 2], [0, 1, 2, 3]]
    theirs = oracle.run("events", trace, "Workloads-Ticks").rows
    ours = clrlens.rows("events", trace, "--event", "Tick")
    assert [row["pid"] for row in theirs] == [row["pid"] for row in ours]
    assert ours[1]["pid"] == ours[5]["pid"] != ours[2]["pid"]
    assert "Program.Main" in dotnet_trace.run("report", trace, "topN", "-n", 20).stdout


def test_children_run_after_clrlens_is_killed(clrlens, ticks, trace, tmp_path):
    command = clrlens.argv("record", "-o", trace, *TICKS, "--", *ticks(1))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, env={**os.environ, "TMPDIR": tmp_path}) as job:
        assert job.stdout.readline() == b"ready\n"
        helpers = psutil.Process(job.pid).children()
        [supervisor] = (child for child in helpers if child.children())
        # As `pkill -9 clrlens` would.
        for process in [job, *(child for child in helpers if "clrlens" in child.name())]:
            process.kill()
        assert job.communicate(b"spawn\nspawn\n", timeout=120)[0] == b"done\ndone\n"
    wait_until(lambda: not supervisor.is_running() or supervisor.status() == psutil.STATUS_ZOMBIE,
               "the supervisor to leave")
    assert not list(tmp_path.glob("clrlens-*"))


def test_ctrl_c_gives_a_whole_file_and_ends_the_command(clrlens, ticks, trace):
    command = clrlens.argv("record", "-o", trace, *TICKS, "--", *ticks(3))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, start_new_session=True) as job:
        assert job.stdout.readline() == b"ready\n"
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(120) == 0
        assert job.stdout.read() == b""
    assert clrlens.rows("info", trace)[0]["complete"]
    assert ticks_by_process(clrlens, trace) == [[0, 1, 2]]


def test_a_trace_on_standard_output_is_kept_apart_from_the_commands(clrlens, ticks, trace):
    result = clrlens.run("record", "-o", "-", *TICKS, "--", *ticks(2))
    trace.write_bytes(result.output)
    assert "ready" in result.stderr
    assert ticks_by_process(clrlens, trace) == [[0, 1]]


@pytest.mark.root
def test_a_command_may_become_another_user(clrlens, default_runtime, trace):
    command = as_user(workload_tool(default_runtime), NOBODY).argv("ticks", "count=2")
    clrlens.run("record", "-o", trace, *TICKS, "--", *command, cwd="/")
    assert ticks_by_process(clrlens, trace) == [[0, 1]]


def test_events_of_a_launched_command(clrlens, ticks):
    rows = clrlens.rows("events", *TICKS, "--event", "Tick,GCStart", "--", *ticks(2),
                        stdin=b"collect\ntick\n")
    assert [row["event"] for row in rows] == ["Tick", "Tick", "GCStart", "Tick"]


@pytest.mark.runtimes(since=5)
@pytest.mark.parametrize("mode", ["suspend", "nosuspend"])
def test_a_runtime_comes_to_the_port(clrlens, enter, runtime, trace, tmp_path_factory, mode):
    port = tmp_path_factory.mktemp("port") / "port"
    target = enter(Workload(runtime, "ticks", "count=2", wait=mode == "nosuspend",
                            env={"DOTNET_DiagnosticPorts": f"{port},{mode}"}))
    job = enter(clrlens.start("record", "-o", trace, *TICKS, "--diagnostic-port", port))
    job.wait_for_output("Recording")
    if mode == "suspend":
        target.wait_until_ready()
    target.ask("tick count=1")
    job.stop()

    assert ticks_by_process(clrlens, trace) == [[0, 1, 2] if mode == "suspend" else [2]]
    assert bool(clrlens.rows("events", trace, "--event", "MethodDCStartVerbose")) == (
        mode == "nosuspend")
    assert target.ask("ping") == "pong" and not port.exists()


def test_providers_that_can_deadlock_a_start_draw_a_warning(clrlens, trace):
    counters = "System.Runtime:0:4:EventCounterIntervalSec=1"
    meters = "System.Diagnostics.Metrics:3:4:Metrics=System.Runtime"
    for providers, warns in [(counters, False), (meters, False), (f"{counters},{meters}", True)]:
        result = clrlens.run("record", "-o", trace, "--providers", providers, "--", "true", code=1)
        assert ("can deadlock" in result.stderr) == warns
