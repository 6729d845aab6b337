"""The exception that ends a process is in its trace, and no other is taken for it."""

import signal

import pytest

from harness import wait_until, workload_tool
from harness.agent import thread_names, wait_for_detach

pytestmark = pytest.mark.runtimes(since=6, usually=10)

FAILURE = {"ExceptionType": "System.FormatException", "ExceptionMessage": "no rates for today"}
FAIL = "Workloads.Dying.Fail"
UNHANDLED = ("--event", "UnhandledException", "--stacks")
NO_CORE = ("prlimit", "--core=0")
ABORTED = -signal.SIGABRT
INCOMPLETE = 3


def unhandled(clrlens, trace):
    return clrlens.rows("events", trace, *UNHANDLED)


@pytest.fixture
def record_death(clrlens, start_workload, tmp_path):
    def record(how, *flags, env=None):
        target = start_workload("dying", prefix=NO_CORE, env=env)
        with clrlens.start("record", "-p", target.pid, "-o", tmp_path / "trace", *flags) as job:
            job.wait_for_output("Recording")
            target.ask("survive")
            target.send(f"die how={how}")
            result = job.wait(INCOMPLETE)
        assert target.process.wait(target.timeout) == ABORTED
        return result, tmp_path / "trace", target

    return record


def wide(*values):
    return [pytest.param(value, marks=pytest.mark.wide) for value in values]


@pytest.mark.parametrize("how", ["main", *wide("handler", "finalizer")])
def test_it_is_there_with_its_stack_and_lines(clrlens, record_death, how):
    result, trace, target = record_death(how)
    [row] = unhandled(clrlens, trace)
    assert row["fields"] == FAILURE
    assert f"at {FAIL} in Dying.cs:" in clrlens.run("events", trace, *UNHANDLED).stdout
    assert "an unhandled exception is ending" in result.stderr and "cut short" not in result.stderr
    assert "System.FormatException: no rates for today" in target.stderr


@pytest.mark.parametrize("how", ["timer", *wide("thread", "rethrow", "filter", "async")])
def test_one_that_was_thrown_again_has_its_origin_before_it(clrlens, record_death, how):
    _, trace, _ = record_death(how)
    assert [row["fields"] for row in unhandled(clrlens, trace)] == [FAILURE]
    throws = clrlens.rows("events", trace, "--event", "ExceptionThrown", "--stacks")
    *_, origin = (throw["stack"] for throw in throws if FAIL in throw["stack"])
    assert "Workloads.Dying.EscapeFilter" not in origin, "that is the last one that it survived"


def test_running_out_of_memory_though_no_exceptions_are_recorded(clrlens, record_death):
    _, trace, _ = record_death("memory", "--clrevents", "gc",
                               env={"DOTNET_GCHeapHardLimit": "0x4000000"})
    [row] = unhandled(clrlens, trace)
    assert row["fields"]["ExceptionType"] == "System.OutOfMemoryException"
    assert any("Workloads.Dying.Hoard" in frame for frame in row["stack"])


def test_a_launched_program_that_dies_at_once(clrlens, runtime, tmp_path):
    clrlens.under(*NO_CORE).run("record", "-o", tmp_path / "trace", "--",
                                *workload_tool(runtime).argv("dying", "how=main"),
                                code=128 + signal.SIGABRT)
    assert [row["fields"] for row in unhandled(clrlens, tmp_path / "trace")] == [FAILURE]


@pytest.mark.runtimes(10)
def test_a_process_that_comes_to_our_port(clrlens, start_workload, tmp_path):
    port = tmp_path / "port"
    with clrlens.start("record", "--diagnostic-port", port, "-o", tmp_path / "trace") as job:
        wait_until(port.exists, "the port")
        target = start_workload("dying", prefix=NO_CORE, env={"DOTNET_DiagnosticPorts": str(port)})
        wait_until(lambda: "clrlens-guard" in thread_names(target.pid), "the guard")
        target.send("die")
        job.wait(INCOMPLETE)
    assert [row["fields"] for row in unhandled(clrlens, tmp_path / "trace")] == [FAILURE]


@pytest.mark.runtimes(10)
def test_without_the_agent_it_says_what_is_lost(record_death):
    result, _, _ = record_death("main", env={"DOTNET_EnableDiagnostics_Profiler": "0"})
    assert "a dying process loses its last events" in result.stderr


@pytest.mark.runtimes(10)
def test_a_heap_dump_can_be_taken_meanwhile(clrlens, start_workload, tmp_path):
    target = start_workload("dying")
    with clrlens.start("record", "-p", target.pid, "-o", tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        clrlens.run("heap", "collect", "-p", target.pid, "--via", "agent", "-o", tmp_path / "dump")
        job.stop()
    wait_for_detach(target.pid)
    assert target.finish() == 0
