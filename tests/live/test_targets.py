"""`ps`, and the ways to name a process."""

import os
import shutil
import signal
import socket

import pytest

from harness import NOBODY, Target, Tool, Workload, as_user, workload_tool
from harness.dumps import assert_planted, collect
from harness.kernel import in_own_root

COUNT = 2000


@pytest.fixture
def start(enter, default_runtime):
    return lambda **how: enter(Workload(default_runtime, "planted", f"count={COUNT}", **how))


@pytest.fixture
def assert_reaches(clrlens, tmp_path):
    def check(*target):
        collect(clrlens, tmp_path / "heap.gcdump", *target)
        assert_planted(clrlens, tmp_path / "heap.gcdump", COUNT)

    return check


def test_ps_describes_a_process_even_when_it_is_stopped(clrlens, start_workload, runtime):
    target = start_workload("idle")
    os.kill(target.pid, signal.SIGSTOP)
    rows = {row.pop("pid"): row for row in clrlens.rows("ps")}
    assert rows[target.pid] == {"name": "Workloads", "runtime": runtime.version,
                                "command": " ".join(workload_tool(runtime).argv("idle"))}
    assert os.getpid() not in rows


def test_a_name_must_be_that_of_one_process(clrlens, default_runtime, enter, tmp_path,
                                            assert_reaches):
    dotnet, dll = workload_tool(default_runtime).command
    name = f"Shop{os.getpid()}"
    shutil.copy(dll, tmp_path / f"{name}.dll")
    shutil.copy(dll.with_suffix(".runtimeconfig.json"), tmp_path / f"{name}.runtimeconfig.json")
    renamed = Tool([dotnet, tmp_path / f"{name}.dll"])

    first = enter(Target(renamed, "planted", f"count={COUNT}"))
    assert_reaches("-n", name.lower())
    second = enter(Target(renamed, "idle"))
    refusal = clrlens.run("heap", "collect", "--name", name, code=1).stderr
    assert f"-p {first.pid}" in refusal and f"-p {second.pid}" in refusal


def test_stale_sockets_of_the_same_pid_are_passed_over(start, assert_reaches):
    target = start()
    for key in [1, 10**15]:
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(f"{target.tmpdir}/dotnet-diagnostic-{target.pid}-{key}-socket")
    assert_reaches("--process-id", target.pid)


def test_a_tmpdir_that_is_relative_and_a_link_to_a_long_path(start, tmp_path, assert_reaches):
    deep = tmp_path / ("long " * 30)
    deep.mkdir()
    target = start(prefix=["sh", "-c", 'ln -s "$0" link && TMPDIR=link exec "$@"', deep])
    assert_reaches("-p", target.pid)
    [path] = deep.glob("dotnet-diagnostic-*")
    assert_reaches("--diagnostic-port", f"{path},connect")
    assert_reaches("--diagnostic-port", path)


@pytest.mark.root
def test_a_pid_namespace_that_sees_the_hosts_proc(start, assert_reaches):
    """The runtime then takes the key in its socket's name from another process."""
    assert_reaches("-p", start(prefix=["unshare", "--pid", "--fork"], user=NOBODY).pid)


@pytest.mark.root
def test_an_ordinary_user_dumps_their_own_process(clrlens, start):
    target = start(user=NOBODY)
    collect(as_user(clrlens), target.tmpdir / "heap.gcdump", "-p", target.pid)
    assert_planted(clrlens, target.tmpdir / "heap.gcdump", COUNT)


@pytest.mark.root
def test_a_sidecar_that_sees_only_the_socket(clrlens, start, tmp_path):
    sidecar = clrlens.under("unshare", "--pid", "--fork", "--mount-proc")
    result = collect(sidecar, tmp_path / "heap.gcdump", "--diagnostic-port", start().socket)
    assert "nothing checks that the walk fits" in result.stderr
    assert_planted(clrlens, tmp_path / "heap.gcdump", COUNT)


@pytest.mark.runtimes(since=6)
@pytest.mark.parametrize("suspend", [False, True], ids=["running", "suspended"])
def test_a_runtime_connects_to_our_port(clrlens, start_workload, tmp_path_factory, suspend):
    folder = tmp_path_factory.mktemp("port")
    port, dump = folder / "port", folder / "heap.gcdump"
    ports = {"DOTNET_DiagnosticPorts": str(port) if suspend else f"{port},nosuspend"}
    target = start_workload("planted", f"count={COUNT}", env=ports, wait=not suspend)
    collect(clrlens, dump, "--diagnostic-port", port if suspend else f"{port},listen")
    assert not port.exists()
    if suspend:
        while not target.read_line().startswith("ready"):
            pass  # The runtime may have said that it was waiting.
        assert clrlens.rows("info", dump)[0]["complete"]
    else:
        assert_planted(clrlens, dump, COUNT)


@pytest.mark.root
@pytest.mark.parametrize("network", [[], ["--net"]], ids=["pod", "own-network"])
def test_ps_in_a_sidecar_tells_of_the_sockets(clrlens, start, network):
    target = start()
    sidecar = clrlens.under("unshare", "--pid", "--fork", "--mount-proc", *network)
    assert f"--diagnostic-port {target.socket}" in sidecar.run("ps", env=target.peer_env).stderr
    assert "socket" not in clrlens.run("ps", env=target.peer_env).stderr


@pytest.mark.root
def test_a_path_that_a_container_names_is_not_tried_on_the_host(clrlens, start):
    """Without SYS_PTRACE, the path is all that there is. A sidecar's own TMPDIR is still tried."""
    target = start(prefix=in_own_root())
    weak = clrlens.under("setpriv", "--bounding-set=-sys_ptrace")
    assert "no permission" in collect(weak, "-", "-p", target.pid, code=1).stderr
    collect(weak, "-", "-p", target.pid, env=target.peer_env)
