"""`record` on a process that is already running."""

import collections
import json
import signal

import pytest
from harness import Tool, Workload, wait_until
from harness.agent import thread_names, wait_for_detach

RUNTIME = "Microsoft-Windows-DotNETRuntime"
TICKS = ("--providers", "Workloads-Ticks")
# The runtime's blocks are copied as they are, or without some events. A small ring is rewritten.
ROUTES = pytest.mark.parametrize("route", [(), ("--event", "ExceptionThrown"), ("--ring", "15MB")],
                                 ids=["copied", "sifted", "rewritten"])


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.nettrace"


@pytest.fixture
def ticks(enter, default_runtime):
    return enter(Workload(default_runtime, "ticks"))


@pytest.fixture
def record(clrlens, enter, trace):
    def start(target, *flags, tool=clrlens):
        job = enter(tool.start("record", "-p", target.pid, "-o", trace, *flags))
        job.wait_for_output("Recording")
        return job
    return start


def counts(clrlens, trace):
    return collections.Counter({row["event"]: row["count"] for row in clrlens.rows("stats", trace)})


def numbers(clrlens, trace):
    return [row["fields"]["Number"] for row in clrlens.rows("events", trace, "--event", "Tick")]


def wait_for_saved(clrlens, trace, event, count):
    wait_until(lambda: trace.exists() and counts(clrlens, trace)[event] >= count,
               f"{count} of {event} in the file")


def oracle_count(oracle, trace, provider):
    return sum(row["count"] for row in oracle.run("counts", trace).rows
               if row["provider"] == provider)


def test_large_arrays_interleave_with_their_collections(clrlens, start_workload, record, trace):
    target = start_workload("large-arrays", env={"COMPlus_gcConcurrent": "0"})
    before = int(target.ask("collections generation=2"))
    job = record(target, "--providers", "Workloads-LargeArrays", "--clrevents", "gc")
    target.ask("allocate count=100")
    job.stop()

    rows = clrlens.rows("events", trace, "--event", "GCStart,Allocated", "--stacks")
    logged = [row for row in rows if row["event"] == "Allocated"]
    assert [row["fields"]["Index"] for row in logged] == list(range(100))
    assert all("Workloads.LargeArrays.Allocate" in row["stack"] for row in logged)
    full = before
    for row in rows:
        if row["event"] == "GCStart":
            assert row["fields"]["Reason"] == "AllocLarge"
            full += row["fields"]["Depth"] == 2
        else:
            assert row["fields"]["Collections"] == full
    assert full - before >= 10


@ROUTES
@pytest.mark.runtimes(since=5)  # 3.1 loses an event of its own as well
def test_received_plus_lost_equals_sent(clrlens, start_workload, record, trace, route):
    target = start_workload("ticks")
    job = record(target, *TICKS, "--buffersize", 1, "--rundown", "false", *route)
    job.process.send_signal(signal.SIGSTOP)
    assert target.ask("tick count=100000") == "done"
    job.process.send_signal(signal.SIGCONT)
    target.ask("tick count=100000")
    result = job.stop(code=3)

    [info] = clrlens.rows("info", trace)
    assert info["lost_events"] > 0
    received = counts(clrlens, trace)
    # As it stops, the runtime writes one event of its own, which a full buffer drops too.
    sent = [200000] if "ProcessInfo" in received else [200000, 200001]
    assert received["Tick"] + info["lost_events"] in sent
    assert f"{info['lost_events']:,} events were lost" in result.stderr
    assert f"Saved {info['events']:,} events" in result.stderr


@pytest.mark.runtimes(since=10)
@pytest.mark.parametrize("event, at_least", [("GCEnd", 6), ("GCAllocationTick", 40),
                                             ("SetGCHandle", 20)])
def test_an_event_of_the_gc_comes_without_its_siblings(
        clrlens, start_workload, record, trace, event, at_least):
    target = start_workload("troubles")
    job = record(target, "--event", event)
    for command in ("induce count=3", "threads count=20", "small count=5000", "induce count=3"):
        target.ask(command)
    job.stop()

    found = counts(clrlens, trace)
    assert found[event] >= at_least
    assert [name for name in found if "GC" in name] == [event]


def test_only_picked_events_and_names_are_recorded(clrlens, start_workload, record, trace):
    target = start_workload("ticks")
    job = record(target, "--event", "ExceptionThrown,GCStart")
    target.ask("throw count=7")
    target.ask("collect")
    job.stop(signal.SIGTERM)

    found = counts(clrlens, trace)
    assert (found.pop("ExceptionThrown"), found.pop("GCStart")) == (7, 1)
    assert set(found) <= {"MethodDCStartVerbose", "MethodLoadVerbose", "MethodUnloadVerbose",
                          "MethodDCStartILToNativeMap", "MethodDCEndILToNativeMap",
                          "R2RGetEntryPoint", "MethodDCEndVerbose", "ModuleDCStart", "ModuleLoad",
                          "ModuleDCEnd", "ModuleOwner", "ProcessInfo"}
    assert clrlens.rows("info", trace)[0]["complete"]
    assert trace.stat().st_mode & 0o777 == 0o600


@ROUTES
@pytest.mark.runtimes(since=5)  # 3.1 does not report precompiled methods
def test_frames_have_names_after_the_target_is_killed(clrlens, start_workload, record, trace,
                                                      route):
    target = start_workload("ticks")
    job = record(target, "--clrevents", "exception+gc", *route)
    target.ask("throw count=3")
    wait_for_saved(clrlens, trace, "ExceptionThrown", 3)
    target.kill()
    assert "cut short" in job.wait(3).stderr

    result = clrlens.run("events", trace, "--event", "ExceptionThrown", "--stacks", "--format",
                         "jsonl")
    stack = result.rows[0]["stack"]
    # Compiled before the recording, compiled during it, and precompiled but first run during it.
    assert {"Workloads.Program.Main", "Workloads.Ticks.Throw"} <= set(stack)
    assert any(frame.startswith("System.Number.Throw") for frame in stack)
    assert all("0x" not in frame for frame in stack)
    assert not clrlens.rows("info", trace)[0]["complete"]
    assert "GCAllocationTick" not in counts(clrlens, trace)


@ROUTES
@pytest.mark.parametrize("victim", ["nobody", "clrlens"])
def test_microsofts_tools_open_the_file(clrlens, dotnet_trace, ticks, record, trace, route, victim):
    job = record(ticks, *TICKS, "--profile", "dotnet-sampled-thread-time", *route)
    ticks.ask("tick count=50")
    wait_for_saved(clrlens, trace, "Tick", 50)
    wait_for_saved(clrlens, trace, "ThreadSample", 5)
    job.stop(*{"nobody": (), "clrlens": (signal.SIGKILL, -signal.SIGKILL)}[victim])

    assert clrlens.rows("info", trace)[0]["complete"] == (victim == "nobody")
    dotnet_trace.run("convert", trace, "--format", "speedscope")
    profile = json.loads(trace.with_suffix(".speedscope.json").read_text())
    assert any("Workloads.Program.Main" in frame["name"] for frame in profile["shared"]["frames"])
    assert ticks.ask("ping") == "pong"


def test_no_session_is_left_in_the_target(ticks, record):
    def streaming_threads():
        return thread_names(ticks.pid).count(".NET EventPipe")

    record(ticks, *TICKS).stop()  # the runtime's thread for detaching profilers takes that name too
    wait_for_detach(ticks.pid)
    before = streaming_threads()
    job = record(ticks, *TICKS)
    assert streaming_threads() > before
    job.stop()
    wait_until(lambda: streaming_threads() == before, "the sessions to end")
    assert ticks.ask("enabled") == "False"


def test_a_ring_keeps_the_latest_events(clrlens, oracle, start_workload, record, trace):
    target = start_workload("ticks")
    job = record(target, *TICKS, "--ring", "2MB")
    target.ask("tick count=400000")
    assert "the latest" in job.stop().stderr

    assert trace.stat().st_size <= 2 << 20
    kept = numbers(clrlens, trace)
    assert 30000 < len(kept) < 400000
    assert kept == list(range(400000 - len(kept), 400000))
    assert oracle_count(oracle, trace, "Workloads-Ticks") == len(kept)
    assert [path.name for path in trace.parent.iterdir()] == [trace.name]


@pytest.mark.runtimes(since=8)  # before that, the exception does not quote its input
def test_a_copied_ring_reads_on_its_own(clrlens, oracle, start_workload, record, trace):
    """It turns twice and leaves types out, and its second file too is masked."""
    target = start_workload("ticks")
    job = record(target, *TICKS, "--ring", "16MB", "--event", "ExceptionThrown", "--buffersize",
                 1024)
    for _ in range(30):
        target.ask("tick count=50000")
        target.ask("throw text=Password=hunter2;")
    result = job.stop()

    [info] = clrlens.rows("info", trace)
    assert (info["version"], info["complete"]) == (4, True)
    assert f"Saved the latest {info['events']:,} events" in result.stderr
    assert 7 << 20 <= trace.stat().st_size <= 16 << 20
    found = counts(clrlens, trace)
    assert found["ExceptionThrown"] >= found["Tick"] / 50000 and not found["ExceptionCatchStart"]
    for row in clrlens.rows("events", trace, "--event", "ExceptionThrown", "--stacks"):
        assert "Password=" in row["fields"]["ExceptionMessage"]
        assert "Workloads.Ticks.Obey" in row["stack"]
    assert "hunter2".encode("utf-16-le") not in trace.read_bytes()
    [first] = clrlens.rows("events", trace, "--where", f"Number <= {1500000 - found['Tick']}",
                           "--stacks")
    assert "Workloads.Ticks.Obey" in first["stack"]
    assert first["fields"]["Number"] == 1500000 - found["Tick"]
    assert oracle.run("parse", trace).rows == [{"events": info["events"], "lost_events": 0}]


def test_sifting_many_threads_looks_like_no_loss(clrlens, oracle, start_workload, record, trace):
    """Before .NET 10 the runtime sends all of the keyword, so each thread's first event goes."""
    target = start_workload("troubles")
    job = record(target, "--event", "GCEnd,ThreadRunning,ExceptionCatchStop")
    for command in ("induce count=3", "threads count=20", "small count=5000", "induce count=3"):
        target.ask(command)
    result = job.stop()

    [info] = clrlens.rows("info", trace)
    assert (info["version"], info["complete"]) == (4, True)
    assert f"Saved {info['events']:,} events" in result.stderr
    assert counts(clrlens, trace)["ThreadRunning"] >= 20
    assert oracle.run("parse", trace).rows == [{"events": info["events"], "lost_events": 0}]


def test_a_ring_has_names_when_clrlens_is_killed(clrlens, ticks, record, trace):
    job = record(ticks, *TICKS, "--ring", "256KB")
    ticks.ask("tick count=100000")
    last = ("events", trace, "--where", "Number == 99999", "--stacks")
    wait_until(lambda: trace.exists() and clrlens.rows(*last, code=None), "the last event")
    job.stop(signal.SIGKILL, -signal.SIGKILL)

    assert numbers(clrlens, trace)[0] > 0
    assert clrlens.rows(*last)[0]["stack"][-3:] == [
        "Workloads.Ticks.Tick", "Workloads.Ticks.Obey", "Workloads.Program.Main"]
    assert [path.name for path in trace.parent.iterdir()] == [trace.name]


def test_a_ring_ends_with_the_event_that_stopped_it(clrlens, ticks, record, trace):
    job = record(ticks, *TICKS, "--ring", "256KB", "--stop-when", "Number == 60000")
    ticks.ask("tick count=200000")
    assert "met the condition" in job.wait().stderr
    assert numbers(clrlens, trace)[-1] == 60000


def test_the_stopping_event_of_dotnet_trace(clrlens, ticks, record, trace):
    job = record(ticks, "--profile", "gc-collect", "--stopping-event-provider-name", RUNTIME,
                 "--stopping-event-event-name", "GC/Start",
                 "--stopping-event-payload-filter", "Reason:Induced,Depth:2")
    ticks.ask("collect")
    assert "warning" not in job.wait().stderr
    found = counts(clrlens, trace)
    assert found["GCStart"] == 1 and not any(name.startswith("Method") for name in found)


def test_arguments_reach_the_provider(clrlens, ticks, trace):
    result = clrlens.run(
        "record", "-p", ticks.pid, "-o", "-", "--duration", "200ms", "--rundown:false",
        "--providers", r'Workloads-Ticks:0x4:verbose:a=1;b=\"x;y=z,w\", workloads-typo')
    trace.write_bytes(result.output)

    rows = clrlens.rows("events", trace, "--event", "Configured")
    assert {row["fields"]["Key"]: row["fields"]["Value"] for row in rows} == {
        "a": "1", "b": "x;y=z,w"}
    assert "workloads-typo produced no events" in result.stderr
    assert "Workloads-Ticks produced" not in result.stderr


def test_the_alloc_profile_suits_the_runtime(clrlens, runtime, start_workload, record, trace):
    target = start_workload("large-arrays")
    job = record(target, "--profile", "alloc")
    target.ask("allocate count=20")
    job.stop()

    found = counts(clrlens, trace)
    used, unused = "AllocationSampled", "GCAllocationTick"
    if runtime.major < 10:
        used, unused = unused, used
    assert found[used] >= 15 and found[unused] == 0 and found["GCStart"] > 0


@ROUTES
def test_a_full_disk_leaves_a_readable_file(clrlens, oracle, ticks, record, trace, route):
    job = record(ticks, *TICKS, *route, tool=clrlens.under("prlimit", "--fsize=1500000"))
    ticks.ask("tick count=200000")
    assert "ends early" in job.wait(3).stderr

    kept = numbers(clrlens, trace)
    assert len(kept) > 10000 and kept == list(range(len(kept)))
    assert oracle_count(oracle, trace, "Workloads-Ticks") == len(kept)
    assert not clrlens.rows("info", trace)[0]["complete"]
    wait_until(lambda: ticks.ask("enabled") == "False", "the session to end")


def test_the_file_is_named_after_the_program(clrlens, ticks, tmp_path):
    clrlens.run("record", "-p", ticks.pid, "--duration", "100ms", cwd=tmp_path)
    [trace] = tmp_path.glob("Workloads_*_*.nettrace")
    assert counts(clrlens, trace)["ThreadSample"] > 0


def test_the_status_line_shows_on_a_terminal(clrlens, ticks, trace):
    command = " ".join(clrlens.argv("record", "-p", ticks.pid, "-o", trace, "--duration", "500ms"))
    script = Tool(["script", "--quiet", "--return", "--command"], {"TERM": "xterm"})
    shown = script.run(command, "/dev/null").stdout
    assert "Recording 0:00:00" in shown and " KB " in shown and "events  0 lost" in shown


def test_events_show_as_they_happen(clrlens, enter, start_workload):
    target = start_workload("ticks")
    job = enter(clrlens.start("events", "-p", target.pid, "--provider", "Workloads-Ticks",
                              "--where", "Number >= 8", "--stacks", "--format", "jsonl"))
    job.wait_for_output("Listening")
    target.ask("tick count=10")
    job.wait_for_output('"Number":9')

    rows = job.stop().rows
    assert [row["fields"]["Number"] for row in rows] == [8, 9]
    assert {"Workloads.Ticks.Tick", "Workloads.Program.Main"} <= set(rows[0]["stack"])


def test_head_ends_events_on_a_quiet_process(clrlens, enter, ticks):
    piped = clrlens.under("bash", "-o", "pipefail", "-c", '"$@" | head -n 1', "bash")
    job = enter(piped.start("events", "-p", ticks.pid, "--event", "GCStart", "--format", "jsonl"))
    job.wait_for_output("Listening")
    ticks.ask("collect")
    assert job.wait().rows[0]["fields"]["Reason"] == "Induced"
