"""Whatever happens to clrlens or to one of its targets, the targets go on."""

import os
import signal
import socket
import struct
import sys
import time

import psutil
import pytest
from harness import Tool, Workload, as_user, wait_until, workload_tool
from harness.remains import connections, wait_until_clean

TICKS = ("--providers", "Workloads-Ticks")
MOST_SESSIONS = 64


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.nettrace"


def ticks_by_pid(clrlens, trace):
    rows = clrlens.rows("stats", trace, "--by", "pid,event")
    return {row["pid"]: row["count"] for row in rows if row["event"] == "Tick"}


@pytest.mark.runtimes(since=8)
def test_a_target_may_exit_while_its_sessions_start(clrlens, runtime, trace):
    """It sends one session's rundown while it has yet to answer the request for the next."""
    for sessions in 1, 2, 2, 3:
        with Workload(runtime, "restless", "plugins=0") as target:
            idle = connections(target.pid)
            with clrlens.start("record", "-p", target.pid, "-o", trace) as job:
                while connections(target.pid) < idle + sessions and "Recording" not in job.stderr:
                    assert job.process.poll() is None
                assert target.finish() == 0
                job.wait(code=None)


@pytest.mark.runtimes(since=8)
def test_a_target_exits_although_clrlens_is_stopped(clrlens, start_workload, enter, trace):
    target = start_workload("ticks")
    job = enter(clrlens.start("record", "-p", target.pid, "-o", trace, *TICKS))
    job.wait_for_output("Recording")
    job.process.send_signal(signal.SIGSTOP)
    target.ask("tick count=100000")
    assert target.finish() == 0
    assert "cut short" in job.stop(signal.SIGCONT, code=3).stderr


def test_a_target_exits_although_nobody_reads_our_output(clrlens, default_runtime, enter, tmp_path):
    target = enter(Workload(default_runtime, "ticks"))
    os.mkfifo(tmp_path / "pipe")
    enter(open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)))
    job = enter(clrlens.start("record", "-p", target.pid, "-o", tmp_path / "pipe", *TICKS))
    job.wait_for_output("Recording")
    target.ask("tick count=300000")
    assert target.finish() == 0


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_meters_are_not_stopped_at_their_first_collection(clrlens, runtime, how):
    for step in range(6):
        with Workload(runtime, "restless", "plugins=0", "tasks=0", timeout=30) as target:
            idle = connections(target.pid)
            with clrlens.start("top", "-p", target.pid, "--refresh-interval", "100ms") as job:
                wait_until(lambda: connections(target.pid) > idle, "a session")
                time.sleep(step * 0.02)
                job.stop(how, code=None)
                wait_until(lambda: connections(target.pid) == idle, "the sessions to end", 30)
            assert target.finish() == 0


def silent_request(target):
    """A runtime serves one connection at a time, and waits for this one's request."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(target.socket))
    return connection


@pytest.mark.parametrize("fault", ["stopped", "silent"])
def test_a_stuck_target_costs_the_others_nothing(clrlens, default_runtime, enter, trace, fault):
    stuck, sound = (enter(Workload(default_runtime, "ticks")) for _ in range(2))
    if fault == "stopped":
        stuck.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: psutil.Process(stuck.pid).status() == psutil.STATUS_STOPPED, "the stop")
    else:
        enter(silent_request(stuck))
    job = enter(clrlens.start("record", "-p", stuck.pid, "-p", sound.pid, "-o", trace, *TICKS,
                              "--timeout", "1h"))
    job.wait_for_output("Recording")
    sound.ask("tick count=1000")
    wait_until(lambda: trace.exists() and ticks_by_pid(clrlens, trace) == {sound.pid: 1000},
               "the ticks to be saved")
    assert f"process {stuck.pid}" in job.stop(code=3).stderr


def test_a_target_that_is_stopped_later_costs_the_others_nothing(clrlens, default_runtime, enter,
                                                                 trace, tmp_path_factory):
    stuck, sound = (enter(Workload(default_runtime, "ticks")) for _ in range(2))
    idle, scratch = connections(stuck.pid), tmp_path_factory.mktemp("scratch")
    job = enter(clrlens.start("record", "-p", stuck.pid, "-p", sound.pid, "-o", trace, *TICKS,
                              env={"TMPDIR": str(scratch)}))
    job.wait_for_output("Recording")
    stuck.process.send_signal(signal.SIGSTOP)
    sound.ask("tick count=1000")
    assert f"process {stuck.pid} is stopped" in job.stop(code=3).stderr
    assert ticks_by_pid(clrlens, trace) == {sound.pid: 1000}
    stuck.process.send_signal(signal.SIGCONT)
    wait_until_clean(stuck, idle, scratch)


@pytest.mark.wide
def test_a_recording_ends_although_a_busy_target_never_reads_the_stop(clrlens, default_runtime,
                                                                      enter, trace, tmp_path):
    """Its samples keep coming, so it is neither idle nor silent."""
    stuck, sound = (enter(Workload(default_runtime, "ticks")) for _ in range(2))
    idle, scratch = connections(stuck.pid), tmp_path / "tmp"
    scratch.mkdir()
    job = enter(clrlens.start("record", "-p", stuck.pid, "-p", sound.pid, "-o", trace, *TICKS,
                              "--profile", "dotnet-sampled-thread-time", "--timeout", "10s",
                              env={"TMPDIR": str(scratch)}))
    job.wait_for_output("Recording")
    with silent_request(stuck):
        sound.ask("tick count=1000")
        assert f"process {stuck.pid} did not answer" in job.stop(code=3).stderr
    assert ticks_by_pid(clrlens, trace) == {sound.pid: 1000}
    wait_until_clean(stuck, idle, scratch)


@pytest.mark.runtimes(since=8)
@pytest.mark.parametrize("command", ["events --event ExceptionThrown", "record -o out", "top"])
def test_a_killed_clrlens_leaves_no_session(clrlens, start_workload, tmp_path, command):
    """The target is idle, so it never notices by itself that its reader has gone."""
    target, scratch = start_workload("idle"), tmp_path / "tmp"
    idle = connections(target.pid)
    scratch.mkdir()
    with clrlens.start(*command.split(), "-p", target.pid, cwd=tmp_path,
                       env={"TMPDIR": str(scratch)}) as job:
        job.wait_for_output("Ctrl-C")
        assert connections(target.pid) > idle
        job.stop(signal.SIGKILL, code=-signal.SIGKILL)
    wait_until_clean(target, idle, scratch)


def test_a_recording_that_was_cut_for_a_stall_claims_no_death(clrlens, default_runtime, enter,
                                                              trace):
    """A busy runtime looks like one that exits, to the helper of a clrlens that does not read."""
    target = enter(Workload(default_runtime, "ticks"))
    job = enter(clrlens.start("record", "-p", target.pid, "-o", trace, *TICKS))
    job.wait_for_output("Recording")
    job.process.send_signal(signal.SIGSTOP)
    with silent_request(target):
        target.ask("tick count=100000")
        wait_until(lambda: target.ask("enabled") == "False", "the helper to cut the session")
    assert "had stalled" in job.stop(signal.SIGCONT, code=3).stderr
    assert not [row for row in clrlens.rows("report", "findings", trace) if row["kind"] == "crash"]


@pytest.mark.wide
def test_a_slow_start_does_not_cut_a_flood_of_events(clrlens, default_runtime, enter, trace):
    target = enter(Workload(default_runtime, "ticks"))
    idle, holding = connections(target.pid), silent_request(target)
    job = enter(clrlens.start("record", "-p", target.pid, "-o", trace, *TICKS, "--timeout", "1h"))
    # Each round lets one request pass, until the guard and the session are there beside our own.
    while connections(target.pid) < idle + 3:
        with holding:
            holding = silent_request(target)
        time.sleep(0.2)
    with holding:
        for _ in range(16):
            target.ask("tick count=250000")
        time.sleep(3)
    job.wait_for_output("Recording")
    job.stop()
    assert trace.stat().st_size > 40 << 20
    assert ticks_by_pid(clrlens, trace) == {target.pid: 16 * 250000}


def open_session(target):
    """Gives the connection, and whether the runtime has started a session on it."""
    name = "Nobody\0".encode("utf-16-le")
    payload = struct.pack("<IIBIQII", 1, 1, 0, 1, 0, 1, len(name) // 2) + name + bytes(4)
    connection = silent_request(target)
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 2, 3, 0)
                       + payload)
    return connection, connection.recv(20)[17] == 0


@pytest.mark.runtimes(since=8)
def test_a_runtime_with_no_session_left_is_named_as_that(clrlens, start_workload, enter, tmp_path):
    target = start_workload("idle")
    for _ in range(MOST_SESSIONS):
        connection, has_started = open_session(target)
        enter(connection)
        assert has_started
    for command in ("record -o out", "events", "top", "alloc -o out",
                    "heap collect -o out --via eventpipe", "heap collect -o out --via agent"):
        result = clrlens.run(*command.split(), "-p", target.pid, cwd=tmp_path, code=1)
        assert f"all of its {MOST_SESSIONS} are in use" in result.stderr, command
    assert target.ask("ping") == "pong"


# Holds more connections than clrlens may have descriptors, and poses as a runtime on each.
CROWD = """
import os, socket, sys
held = []
for _ in range(500):
    held.append(socket.socket(socket.AF_UNIX))
    held[-1].connect(sys.argv[1])
    try:
        held[-1].sendall(b"ADVR_V1\\0" + os.urandom(16) + bytes(10))
    except BrokenPipeError:
        pass
print("ready", flush=True)
os.kill(os.getpid(), 19)
"""


@pytest.mark.root
def test_another_user_cannot_end_or_stall_a_recording(clrlens, default_runtime, enter, trace,
                                                      tmp_path):
    command = workload_tool(default_runtime).argv("ticks")
    script = f"""echo "$DOTNET_DiagnosticPorts"; "$@" </dev/null; read go <{tmp_path}/go
                 echo tick count=100 | "$@" """
    os.mkfifo(tmp_path / "go")
    job = enter(clrlens.under("prlimit", "--nofile=64").start(
        "record", "--follow", "-o", trace, *TICKS, "--", "sh", "-c", script, "sh", *command,
        env={"TMPDIR": "/tmp"}))
    job.wait_for_output("ready")
    crowd = enter(as_user(Tool([sys.executable])).start("-c", CROWD, job.stdout.split()[0]))
    crowd.wait_for_output("ready")
    (tmp_path / "go").write_text("go\n")
    job.wait()
    assert list(ticks_by_pid(clrlens, trace).values()) == [100]
