"""Whatever happens to clrlens or in the process, the process goes on and the agent leaves clean."""

import signal

import pytest

from harness import SERVER_GC, WORKSTATION_GC, wait_until, workload_tool
from harness.agent import descriptors, thread_names, wait_for_detach
from harness.sampling import sample, start_sampling

pytestmark = pytest.mark.runtimes(since=8)


def weak_handles(clrlens, target, trace):
    """The runtime's own count of handles, of which each followed object has one."""
    with start_sampling(clrlens, "record", target, trace, ["--clrevents", "gc"]) as job:
        target.ask("collect")
        job.stop()
    return clrlens.rows("events", trace, "--event", "GCHeapStats")[-1]["fields"]["GCHandleCount"]


def await_laps(target, count):
    start = int(target.ask("laps"))
    wait_until(lambda: int(target.ask("laps")) >= start + count, "the workload to go on")


@pytest.mark.parametrize("command, how", [
    ("alloc", signal.SIGINT), ("leaks", signal.SIGINT), ("leaks", signal.SIGKILL),
    pytest.param("alloc", signal.SIGSTOP, marks=pytest.mark.runtimes(10)),
])
@pytest.mark.runtimes(usually=10)
def test_every_handle_is_freed(clrlens, start_workload, tmp_path, command, how):
    target = start_workload("leaky")
    before = weak_handles(clrlens, target, tmp_path / "before")
    with start_sampling(clrlens, command, target, tmp_path / "trace") as job:
        target.ask("leak count=3000")  # about 240 of its samples stay alive
        job.process.send_signal(how)
        target.ask("leak count=3000")
        # The guard stays for as long as the sessions of a stopped clrlens do.
        wait_until(lambda: "clrlens-agent" not in thread_names(target.pid), "the sampling to end")
        if how == signal.SIGINT:
            job.wait()
    wait_for_detach(target.pid)
    assert weak_handles(clrlens, target, tmp_path / "after") < before + 50
    assert not [each for each in descriptors(target.pid) if "clrlens-agent" in each]


@pytest.mark.parametrize("gc", [WORKSTATION_GC, SERVER_GC], ids=["workstation", "server"])
def test_a_storm_of_unloading_threads_and_background_collections(clrlens, start_workload, tmp_path,
                                                                 gc):
    target = start_workload("churn", env=gc)
    with start_sampling(clrlens, "leaks", target, tmp_path / "trace",
                        ["--native", "--format", "jsonl"]) as job:
        target.ask("storm")
        await_laps(target, 300)
        target.ask("calm")
        result = job.stop()
    wait_for_detach(target.pid)
    await_laps(target, 20)

    assert result.rows[0]["path"][:2] == ["static Workloads.Churn.kept", "Object[]"]
    types = {row["type"] for row in clrlens.rows("report", "alloc", tmp_path / "trace")}
    assert {"System.Byte[]", "System.Int16[]", "Plugin.Widget[]"} <= types
    assert target.finish() == 0


def test_dying_assemblies_with_statics_do_not_crash_leaks(clrlens, start_workload, tmp_path):
    target = start_workload("churn")
    sample(clrlens, "leaks", target, tmp_path / "trace", *["collectible statics=1"] * 5, "context")
    assert target.finish() == 0


@pytest.mark.runtimes(10)
def test_a_killed_process_leaves_a_trace_with_names_and_lines(clrlens, start_workload, tmp_path):
    target = start_workload("leaky")
    target.ask("leak count=1")  # so that its methods are older than the trace
    trace = tmp_path / "trace"
    with start_sampling(clrlens, "alloc", target, trace, ["--native"]) as job:
        target.ask("leak count=300")
        wait_until(lambda: trace.exists() and clrlens.run(
            "events", trace, "--event", "AllocationSampled", "--format", "jsonl", code=None).rows,
            "a sample to be saved")
        target.kill()
        assert "cut short" in job.wait(code=3).stderr
    text = clrlens.run("events", trace, "--event", "AllocationSampled", "--stacks",
                       "--frames=0").stdout
    assert "Workloads.Program.Main in Program.cs:" in text and "!coreclr_execute_assembly" in text


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("command", ["alloc", "leaks"])
def test_a_death_is_told_once(clrlens, start_workload, tmp_path, command):
    target = start_workload("idle")
    with start_sampling(clrlens, command, target, tmp_path / "trace") as job:
        target.kill()
        stderr = job.wait(code=3).stderr
    assert stderr.count(f"process {target.pid} died") == 1, stderr


@pytest.mark.runtimes(10)
def test_a_reader_that_is_stopped_blocks_nobody(clrlens, runtime, tmp_path):
    command = workload_tool(runtime).argv("allocators", "floods=4")
    with clrlens.start("alloc", "--exact", "-o", tmp_path / "trace", "--", *command,
                       stdin=b"") as job:
        job.wait_for_output("flood 1")
        job.process.send_signal(signal.SIGSTOP)
        job.wait_for_output("ready")
        stderr = job.stop(signal.SIGCONT, code=3).stderr
    # On a slow machine the agent has given up by then.
    assert "lost, since clrlens could not keep up" in stderr or "the agent gave up" in stderr


@pytest.mark.runtimes(10)
def test_a_second_clrlens_is_refused(clrlens, start_workload, tmp_path):
    target = start_workload("idle")
    with start_sampling(clrlens, "alloc", target, tmp_path / "first") as job:
        second = clrlens.run("alloc", "-p", target.pid, "-o", tmp_path / "second", code=1)
        assert "another clrlens is examining" in second.stderr
        job.stop()
    sample(clrlens, "alloc", target, tmp_path / "third")
