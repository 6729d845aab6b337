"""Each fault of a capture has its own message, with the cause and the remedy."""

import os
import signal
import socket
import subprocess

import psutil
import pytest

from harness import Workload, as_user, wait_until
from harness.cgroups import MB, MemoryCgroup
from harness.dumps import assert_planted, collect

LARGE = 4_000_000


@pytest.fixture
def start(enter, default_runtime):
    return lambda *arguments, **options: enter(Workload(default_runtime, *arguments, **options))


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "heap.gcdump"
    path.write_text("an earlier dump")
    return path


@pytest.fixture
def assert_fails(clrlens, dump):
    def check(target, cause, remedy, code=1):
        message, hint = collect(clrlens, dump, *target, code=code).stderr.splitlines()[-2:]
        assert cause in message and remedy in hint
        assert dump.read_text() == "an earlier dump"

    return check


def test_wrong_usage(assert_fails):
    assert_fails([], "no process was given", "-p PID", code=2)
    assert_fails(["1234"], "unexpected argument", "-p 1234", code=2)
    assert_fails(["-p", "Shop"], "not a process id", "-n", code=2)
    assert_fails(["-p", os.getpid(), "-n", "Shop"], "only one of", "--help", code=2)
    assert_fails(["--diagnostic-port", "port,lisen"], "PATH,listen", "--help", code=2)


def test_no_such_process(assert_fails):
    with subprocess.Popen(["true"]) as ended:
        pass
    assert_fails(["-p", ended.pid], f"no such process: {ended.pid}", "clrlens ps")
    assert_fails(["-n", "NothingHasThisLongName"], "no .NET process is named", "clrlens ps")


def test_not_a_dotnet_process(assert_fails):
    assert_fails(["-p", os.getpid()], "is not a .NET process", "clrlens ps")


@pytest.mark.root
def test_another_users_process(clrlens, start):
    stderr = collect(as_user(clrlens), "-", "-p", start("idle").pid, code=1).stderr
    assert "belongs to another user (uid 0)" in stderr and "sudo" in stderr


@pytest.mark.parametrize("name, value", [("DOTNET_EnableDiagnostics", "0"),
                                         ("COMPlus_EnableDiagnostics_IPC", "0x0")])
def test_diagnostics_switched_off(start, assert_fails, name, value):
    target = start("idle", env={name: value})
    assert_fails(["-p", target.pid], f"switched off by {name}={value}", "Restart")


def test_a_tmpdir_in_which_no_socket_can_be_made(start, assert_fails):
    target = start("idle", env={"TMPDIR": "/nowhere"})
    assert_fails(["-p", target.pid], "has not opened a diagnostics socket at /nowhere/", "TMPDIR")


def test_socket_replaced_or_deleted(start, assert_fails):
    target = start("idle")
    path = target.socket
    path.unlink()
    assert_fails(["-p", target.pid], f"has been deleted: {path}", "restart")
    with socket.create_server(str(path), family=socket.AF_UNIX):
        assert_fails(["-p", target.pid], "served by another process", "TMPDIR")
    assert_fails(["--diagnostic-port", path], "cannot connect", "No runtime listens")


def test_a_stopped_process(start, assert_fails):
    target = start("idle")
    os.kill(target.pid, signal.SIGSTOP)
    wait_until(lambda: psutil.Process(target.pid).status() == "stopped", "the process to stop")
    assert_fails(["-p", target.pid], "is stopped", f"kill -CONT {target.pid}")


def test_a_port_that_never_answers(assert_fails, tmp_path_factory):
    port = tmp_path_factory.mktemp("port") / "port"
    with socket.create_server(str(port), family=socket.AF_UNIX):
        assert_fails(["--diagnostic-port", port, "-t", "200ms"], "did not answer", "--timeout")
    assert_fails(["--diagnostic-port", port, "-t", "200ms"], "no runtime connected", "same user")


@pytest.fixture
def mid_walk(clrlens, start_workload, enter, dump):
    """A process whose walk has begun to fill its buffer, and the clrlens that asked for it."""
    target = start_workload("planted", f"count={LARGE}")
    process = psutil.Process(target.pid)
    resident = process.memory_info().rss
    job = enter(clrlens.start("heap", "collect", "--via=eventpipe", "-p", target.pid, "-o", dump))
    wait_until(lambda: process.memory_info().rss > resident + 30e6, "the walk")
    return target, job


@pytest.mark.runtimes(6, 8, 9, 10)
def test_interrupted_mid_walk(mid_walk, dump):
    target, job = mid_walk
    assert "No dump was saved" in job.stop(code=1).stderr
    assert dump.read_text() == "an earlier dump"
    assert target.ask("ping") == "pong"
    wait_until(lambda: len(psutil.Process(target.pid).connections("unix")) == 1,
               "the runtime to hold no socket but the one on which it listens")


@pytest.mark.runtimes(10)
def test_the_process_dies_mid_walk(mid_walk):
    target, job = mid_walk
    target.kill()
    result = job.wait(code=None)
    assert "died during the heap walk" in result.stderr
    assert result.code == 1 or (result.code == 3 and "incomplete" in result.stderr)


@pytest.mark.root
def test_a_full_disk(clrlens, start, tmp_path):
    script = 'mount -t tmpfs -o size=64k none "$0" && "$@"; code=$?; ls -A "$0"; exit $code'
    cramped = clrlens.under("unshare", "--mount", "sh", "-c", script, tmp_path)
    result = collect(cramped, tmp_path / "heap.gcdump", "-p", start("planted").pid, code=1)
    assert "The disk is full" in result.stderr
    assert result.stdout == "", "nothing is left on it"


def test_an_unwritable_file_costs_the_process_nothing(clrlens, start, tmp_path):
    target = start("idle")
    result = collect(clrlens, tmp_path / "missing" / "heap.gcdump", "-p", target.pid, code=1)
    assert "cannot write" in result.stderr
    assert target.ask("collections generation=2") == "0"


@pytest.mark.root
@pytest.mark.runtimes(8)
def test_a_walk_that_may_not_fit(clrlens, enter, start_workload, assert_fails, dump):
    cgroup = enter(MemoryCgroup())
    target = start_workload("planted", "count=2000", prefix=cgroup.prefix)
    cgroup.leave_free(18 * MB)
    assert_fails(["-p", target.pid], "its cgroup's limit of", "--force")
    assert target.ask("collections generation=2") == "0"
    collect(clrlens, dump, "-p", target.pid, "--force")
    assert_planted(clrlens, dump, 2000)
