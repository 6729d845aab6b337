"""The agent gets into confined processes, and leaves no file in them."""

import os
import signal
import stat
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness import NOBODY, Workload, as_user, wait_until
from harness.agent import wait_for_detach
from harness.planted import has_planted

pytestmark = pytest.mark.root

COUNT = 2000
NEW_PIDS = ["--pid", "--fork", "--mount-proc"]

# Makes every mount of the new namespace read-only, as far as it can be.
READ_ONLY = "for m in $(cut -d' ' -f2 /proc/mounts); do mount -o remount,bind,ro $m || :; done"
NOEXEC_TMP = "mount -t tmpfs -o noexec tmpfs $TMPDIR"


def confined(script=":", namespaces=()):
    """A prefix that runs a script in a private mount namespace, and then the program."""
    return ["unshare", "--mount", "--propagation=private", *namespaces,
            "sh", "-ec", f'{script}; exec "$@"', "sh"]


@pytest.fixture
def start(enter, default_runtime):
    return lambda **options: enter(
        Workload(default_runtime, "planted", f"count={COUNT}", **options))


def seen_by(target, path):
    return Path(f"/proc/{target.pid}/root{path}")


def agent_files(folder):
    return list(folder.glob(".clrlens-agent-*"))


def source_of_agent(clrlens, target, dump, *address):
    """Takes a dump, and gives the path from which the target loaded the agent."""
    result = clrlens.run("heap", "collect", *(address or ("-p", target.pid)), "-o", dump,
                         "--via", "agent", "--verbose")
    assert has_planted(clrlens, dump, COUNT)
    wait_for_detach(target.pid)
    return Path(result.stderr.partition("Loaded the agent from ")[2].split()[0])


def test_across_every_namespace(clrlens, start, tmp_path):
    target = start(prefix=confined("mount -t tmpfs tmpfs $TMPDIR",
                                   ["--user", "--map-root-user", "--net", "--ipc", *NEW_PIDS]))
    assert source_of_agent(clrlens, target, tmp_path / "dump").parent == target.tmpdir
    assert not agent_files(seen_by(target, target.tmpdir))


def test_as_root_into_another_user_s_process(clrlens, start, tmp_path):
    target = start(user=NOBODY)
    assert source_of_agent(clrlens, target, tmp_path / "dump").parent == target.tmpdir


def test_the_same_user_needs_no_directory_at_all(clrlens, start):
    target = start(user=NOBODY, prefix=confined(f"{READ_ONLY}; {NOEXEC_TMP}"))
    source = source_of_agent(as_user(clrlens), target, target.tmpdir / "dump")
    assert source.is_relative_to("/proc")


def test_a_read_only_root_with_a_noexec_temporary_directory(clrlens, start, tmp_path):
    script = f"{READ_ONLY}; {NOEXEC_TMP}; mount -t tmpfs tmpfs /mnt"
    target = start(prefix=confined(script, NEW_PIDS))
    assert source_of_agent(clrlens, target, tmp_path / "dump").parent == Path("/mnt")
    assert not os.listdir(seen_by(target, "/mnt"))


def test_with_no_place_it_says_why_and_falls_back(clrlens, start, tmp_path):
    script = f"{READ_ONLY}; {NOEXEC_TMP}; mount -t tmpfs -o mode=0777 tmpfs /var/tmp"
    target = start(prefix=confined(script, NEW_PIDS))
    result = clrlens.run("heap", "collect", "-p", target.pid, "-o", tmp_path / "dump")
    for reason in (f"{target.tmpdir} is mounted noexec", "/tmp is read-only",
                   "other users can replace files in /var/tmp", "through EventPipe"):
        assert reason in result.stderr
    assert has_planted(clrlens, tmp_path / "dump", COUNT)


def test_a_temporary_directory_of_another_kind_is_passed_over(clrlens, start, tmp_path):
    """It takes sockets, and stands in for NFS or FUSE, which could stall."""
    target = start(prefix=confined("mount -t hugetlbfs none $TMPDIR", NEW_PIDS))
    result = clrlens.run("heap", "collect", "-p", target.pid, "-o", tmp_path / "dump", "-v",
                         "--via", "agent")
    assert f"{target.tmpdir} is on hugetlbfs, not on a local file system" in result.stderr


def test_a_sidecar_that_has_only_the_socket(clrlens, start, tmp_path):
    target = start()
    sidecar = clrlens.under("unshare", "--net", *NEW_PIDS)
    source = source_of_agent(sidecar, target, tmp_path / "dump", "--diagnostic-port",
                             f"{target.socket},connect")
    assert source.parent == target.tmpdir
    assert not agent_files(target.tmpdir)


def test_a_runtime_that_waits_for_clrlens_at_its_start(clrlens, start, tmp_path, enter):
    port = enter(TemporaryDirectory()) + "/port"
    target = start(env={"DOTNET_DiagnosticPorts": port}, wait=False)
    clrlens.run("heap", "collect", "--diagnostic-port", f"{port},listen", "--via", "agent",
                "-o", tmp_path / "dump")
    target.wait_until_ready()
    wait_for_detach(target.pid)
    assert target.finish() == 0


def stop_with_file_in_place(clrlens, target, dump, enter):
    """Gives a job whose target has been stopped while the agent's file exists."""
    for _ in range(200):
        job = enter(clrlens.start("heap", "collect", "-p", target.pid, "-o", dump))
        while job.process.poll() is None and not agent_files(target.tmpdir):
            pass
        os.kill(target.pid, signal.SIGSTOP)
        job.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: job.process.poll() is not None or is_stopped(job.pid), "clrlens to stop")
        if any(file.stat().st_size for file in agent_files(target.tmpdir)):
            return job
        os.kill(target.pid, signal.SIGCONT)
        job.stop(signal.SIGCONT, code=None)
    pytest.fail("the file was never caught")


def is_stopped(pid):
    return "(stopped)" in Path(f"/proc/{pid}/status").read_text()


def test_the_file_is_guarded_and_removed_even_if_clrlens_is_killed(clrlens, start, tmp_path, enter):
    target = start(user=NOBODY)
    job = stop_with_file_in_place(clrlens, target, tmp_path / "dump", enter)
    [file] = agent_files(target.tmpdir)
    assert (file.stat().st_uid, stat.S_IMODE(file.stat().st_mode)) == (0, 0o444)

    job.stop(signal.SIGKILL, code=-signal.SIGKILL)
    os.kill(target.pid, signal.SIGCONT)
    wait_until(lambda: not agent_files(target.tmpdir), "the file to be removed")
    wait_for_detach(target.pid)
    assert target.ask("ping") == "pong"


def test_a_file_that_an_earlier_run_left_is_swept_away(clrlens, start, tmp_path):
    target = start(user=NOBODY)
    stale, recent = (target.tmpdir / f".clrlens-agent-{name}.so" for name in ("stale", "recent"))
    stale.touch()
    os.utime(stale, (0, 0))
    recent.touch()
    source_of_agent(clrlens, target, tmp_path / "dump")
    assert agent_files(target.tmpdir) == [recent]
