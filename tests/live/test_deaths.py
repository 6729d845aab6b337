"""A target that dies during a capture is never passed over, and Native AOT is not made to."""

import os
import signal

import pytest

from harness import Target, Tool, Workload
from harness.programs import aot_program

COMMANDS = {
    "record": (["record", "-o", "trace"], "Recording"),
    "alloc": (["alloc", "-o", "trace"], "Recording"),
    "events": (["events", "--event=GCStart"], "Ctrl-C"),
    "top": (["top", "--format=jsonl", "--refresh-interval=0.2"], "cpu"),
}


@pytest.fixture
def begin(clrlens, enter, default_runtime, tmp_path):
    def start(command):
        arguments, sign = COMMANDS[command]
        target = enter(Workload(default_runtime, "idle"))
        job = enter(clrlens.start(*arguments, "-p", target.pid, cwd=tmp_path))
        job.wait_for_output(sign)
        return target, job

    return start


@pytest.mark.parametrize("command", COMMANDS)
def test_a_signal_is_named(begin, command):
    target, job = begin(command)
    os.kill(target.pid, signal.SIGKILL)
    result = job.wait(code=None)
    assert result.code in (1, 3) and "it was killed by SIGKILL" in result.stderr


def test_an_exit_code_is_named_unless_it_is_zero(begin):
    target, job = begin("record")
    target.send("exit code=7")
    assert "it exited with code 7" in job.wait(3).stderr
    target, job = begin("record")
    target.send("exit code=0")
    assert "warning" not in job.wait().stderr


@pytest.fixture
def start_aot(enter):
    return lambda server: enter(Target(Tool([aot_program()]), env={"DOTNET_gcServer": server}))


def test_native_aot_is_listed_and_walked_without_the_agent(clrlens, start_aot):
    target = start_aot("0")
    assert {row["pid"]: row["runtime"] for row in clrlens.rows("ps")}[target.pid] == "Native AOT"
    result = clrlens.run("heap", "types", "-p", target.pid, "--format=jsonl")
    assert 5000 in [row["count"] for row in result.rows] and "agent" not in result.stderr
    assert "Native AOT" in clrlens.run("leaks", "-p", target.pid, "-o", os.devnull, code=1).stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the server GC needs two cores")
def test_native_aot_with_the_server_gc_is_not_walked(clrlens, start_aot, tmp_path):
    target = start_aot("1")
    for command in ("heap collect", "heap types --via=eventpipe",
                    "record --clrevents=gcheapdump+gcheapcollect"):
        refusal = clrlens.run(*command.split(), "-p", target.pid, code=1, cwd=tmp_path).stderr
        assert "Native AOT program with the server GC" in refusal
    if os.geteuid() == 0:
        sidecar = clrlens.under("unshare", "--pid", "--fork", "--mount-proc")
        refusal = sidecar.run("heap", "types", "--diagnostic-port", target.socket, code=1).stderr
        assert "may have the server GC" in refusal and "--force" in refusal
    assert target.ask("ping") == "pong"

    forced = clrlens.run("heap", "types", "-p", target.pid, "--force", code=None)
    assert forced.code == 0 or "killed by SIGSEGV" in forced.stderr
