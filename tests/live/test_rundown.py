"""A rundown that meets a half-unloaded assembly crashes the runtime, so none of ours may.

Somebody else's profiler draws that moment out, until any rundown that is not guarded meets it.
"""

import signal

import pytest

from harness import workload_tool
from harness.agent import agent_remains, as_main_profiler, build_profiler, wait_for_detach
from harness.commands import kill_family

pytestmark = pytest.mark.runtimes(since=6)

NO_AGENT = {"DOTNET_EnableDiagnostics_Profiler": "0"}
THROWS = ("--clrevents", "exception")
WORK, MAIN = "Workloads.Plugins.Work", "Workloads.Program.Main"


@pytest.fixture(scope="module")
def slow_unloading(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiler")
    return {**as_main_profiler(build_profiler(folder)), "PROFILER_LOG": str(folder / "log")}


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.nettrace"


@pytest.fixture
def start_recording(clrlens, enter, trace):
    def start(target, *flags, command="record"):
        job = enter(clrlens.start(command, "-p", target.pid, "-o", trace, *flags))
        job.wait_for_output("Recording")
        assert target.ask("work") == "done"
        return job

    return start


def thrown_from(clrlens, trace):
    return clrlens.run("events", trace, "--event", "ExceptionThrown", "--stacks").stdout


def assert_has_names_and_lines(clrlens, trace):
    stack = thrown_from(clrlens, trace)
    assert f"{WORK} in Plugins.cs:" in stack and f"{MAIN} in Program.cs:" in stack


def test_the_opening_and_the_closing_one(clrlens, start_workload, start_recording, slow_unloading,
                                         trace):
    target = start_workload("plugins", "unload", env=slow_unloading)
    target.ask("await")
    job = start_recording(target, *THROWS)
    target.ask("await")
    assert "warning" not in job.stop().stderr
    wait_for_detach(target.pid)
    assert target.ask("await") == "done"
    assert_has_names_and_lines(clrlens, trace)


def test_the_one_at_exit(clrlens, start_workload, start_recording, slow_unloading, trace):
    target = start_workload("plugins", "unload", env=slow_unloading)
    job = start_recording(target, *THROWS)
    assert target.finish() == 0
    job.wait()
    assert_has_names_and_lines(clrlens, trace)


def test_the_one_at_the_exit_of_a_launched_process(clrlens, runtime, slow_unloading, trace):
    clrlens.run("record", "-o", trace, *THROWS, "--",
                *workload_tool(runtime).argv("plugins", "unload"), env=slow_unloading,
                stdin=b"await\nwork\n")
    assert_has_names_and_lines(clrlens, trace)


def test_the_one_after_clrlens_is_killed(start_workload, start_recording, slow_unloading):
    target = start_workload("plugins", "unload", env=slow_unloading)
    kill_family(start_recording(target, *THROWS).process)
    wait_for_detach(target.pid)
    assert target.ask("await") == "done"
    assert target.finish() == 0


@pytest.mark.runtimes(10)
def test_those_of_two_recordings_at_once(clrlens, start_workload, start_recording, slow_unloading,
                                         tmp_path):
    target = start_workload("plugins", "unload", env=slow_unloading)
    first = start_recording(target, *THROWS)
    clrlens.run("alloc", "-p", target.pid, "-o", tmp_path / "second", "--duration", "100ms",
                "--via", "agent")
    first.stop()
    assert target.finish() == 0


@pytest.mark.wide
def test_the_guard_waits_for_a_stopped_clrlens(start_workload, start_recording, slow_unloading):
    target = start_workload("plugins", "unload", env=slow_unloading)
    job = start_recording(target, *THROWS)
    job.process.send_signal(signal.SIGSTOP)
    target.ask("await loads=300")  # longer than any other agent waits
    job.process.send_signal(signal.SIGCONT)
    job.stop()
    assert target.finish() == 0


def test_without_the_agent_one_that_unloads_gets_none(clrlens, start_workload, start_recording,
                                                      slow_unloading, trace):
    target = start_workload("plugins", "unload", env=slow_unloading)
    job = start_recording(target, *THROWS, "--agent=false")
    assert agent_remains(target.pid) == []
    assert "is unloading assemblies" in job.stop().stderr
    assert target.finish() == 0
    assert WORK in thrown_from(clrlens, trace), "it was compiled during the recording"


def test_without_the_agent_one_that_only_could_keeps_its_names(clrlens, start_workload,
                                                               start_recording, trace):
    target = start_workload("plugins", env=NO_AGENT)
    assert "warning" not in start_recording(target, *THROWS).stop().stderr
    assert_has_names_and_lines(clrlens, trace)


@pytest.mark.runtimes(8)
def test_nor_does_a_heap_walk_ask_for_one(clrlens, start_workload, slow_unloading, tmp_path):
    target = start_workload("plugins", "unload", env=slow_unloading)
    result = clrlens.run("heap", "collect", "-p", target.pid, "--via", "eventpipe", "-o",
                         tmp_path / "dump", code=1)
    assert "keeps unloading assemblies" in result.stderr
    assert target.finish() == 0
