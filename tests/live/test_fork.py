"""The forked copy behind `--via snapshot` and `dump`: what it holds, and that it does no harm."""

import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness import NOBODY, SERVER_GC, Workload, as_user, get_peer, wait_until
from harness.agent import descriptors, wait_for_detach
from harness.cgroups import MB, MemoryCgroup
from harness.cores import with_runtime
from harness.dumps import assert_planted
from harness.kernel import under_seccomp
from harness.planted import planted_types

pytestmark = pytest.mark.runtimes(since=8)

COUNT = 20_000


@pytest.fixture
def start(enter, default_runtime):
    return lambda *words, count=COUNT, **options: enter(
        Workload(default_runtime, "planted", f"count={count}", *words, **options))


def snapshot(clrlens, target, dump, *words, **options):
    return clrlens.run("heap", "collect", "-p", target.pid, "-o", dump, "--via=snapshot", *words,
                       **options)


def assert_left_alone(target):
    wait_for_detach(target.pid)
    assert not psutil.Process(target.pid).children() and target.ask("ping") == "pong"


@pytest.mark.parametrize("env", [{}, SERVER_GC], ids=["workstation", "server"])
def test_a_snapshot_is_exact_during_collections(clrlens, start_workload, tmp_path, env):
    target = start_workload("planted", f"count={COUNT}", "collecting", env=env)
    for _ in range(3):
        snapshot(clrlens, target, tmp_path / "dump")
        assert_planted(clrlens, tmp_path / "dump", COUNT)
    assert_left_alone(target)


def test_auto_takes_a_snapshot_and_so_collects_nothing(clrlens, start, tmp_path):
    target = start()
    assert target.ask("collections generation=2") == "0"  # which also loads what answering takes
    before = descriptors(target.pid)
    clrlens.run("heap", "collect", "-p", target.pid, "-o", tmp_path / "dump")
    assert target.ask("collections generation=2") == "0"
    assert_left_alone(target)
    wait_until(lambda: descriptors(target.pid) == before, "the agent's descriptors to close")


@pytest.mark.root
def test_across_users_and_namespaces(clrlens, start, tmp_path):
    target = start(user=NOBODY, prefix=["unshare", "--net", "--pid", "--fork", "--mount-proc"])
    snapshot(clrlens, target, tmp_path / "dump")
    assert_planted(clrlens, tmp_path / "dump", COUNT)
    target = start(user=NOBODY)
    snapshot(as_user(clrlens), target, target.tmpdir / "dump")
    assert_planted(clrlens, target.tmpdir / "dump", COUNT)


def test_a_core_is_private_sparse_and_read_by_both(clrlens, start_workload, runtime, tmp_path):
    target, core = start_workload("planted", f"count={COUNT}"), tmp_path / "core"
    assert "secrets" in clrlens.run("dump", "-p", target.pid, "-o", core).stdout
    assert_left_alone(target)
    status = core.stat()
    assert stat.S_IMODE(status.st_mode) == 0o600 and status.st_blocks * 512 < status.st_size

    assert_planted(with_runtime(clrlens, runtime), core, COUNT)
    said = get_peer("dotnet-dump").run("analyze", core, "-c", "dumpheap -stat -live",
                                       "-c", "clrstack", "-c", "exit").stdout
    theirs = {name: (int(count), int(size)) for count, size, name in
              re.findall(r"^\w+ +(\d+) +(\d+) (\S+)$", said.replace(",", ""), re.MULTILINE)}
    assert planted_types(COUNT).items() <= theirs.items()
    assert "Workloads.Program.Main" in said


def test_a_core_through_a_pipe_has_its_zeroes(clrlens, start, default_runtime, tmp_path):
    through_pipe = clrlens.under("sh", "-c", '"$@" | cat >"$0"', tmp_path / "core")
    through_pipe.run("dump", "-p", start().pid, "-o", "-")
    assert_planted(with_runtime(clrlens, default_runtime), tmp_path / "core", COUNT)


@pytest.fixture
def hold_copy(clrlens, enter, tmp_path):
    """Starts a dump into a pipe that nobody reads. Gives the job, the copy, and a way to drain."""

    def hold(target, *words):
        pipe = tmp_path / "pipe"
        os.mkfifo(pipe)
        job = enter(clrlens.start("dump", "-p", target.pid, "-o", pipe, *words))
        reader = enter(pipe.open("rb"))
        assert reader.read(4) == b"\x7fELF", job.stderr
        [copy] = psutil.Process(target.pid).children()
        return job, copy, lambda: subprocess.run(["cat"], stdin=reader, stdout=subprocess.DEVNULL)

    return hold


def has_ended(copy):
    try:
        return copy.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_copy_holds_nothing_of_the_service_and_is_not_listed(clrlens, start_shop, hold_copy):
    target = start_shop()
    job, copy, drain = hold_copy(target)
    assert not set(descriptors(copy.pid)) & set(descriptors(target.pid))
    assert "doublemapper" not in "".join(
        line for line in Path(f"/proc/{copy.pid}/maps").open() if " r" in line[:40])
    assert Path(f"/proc/{copy.pid}/oom_score_adj").read_text() == "1000\n"
    assert copy.pid not in [row["pid"] for row in clrlens.rows("ps")]
    assert target.get("/products")[0] == 200
    drain()
    job.wait()


@pytest.mark.parametrize("victim", ["clrlens", "target", "copy", "clrlens of a stopped target"])
def test_the_copy_outlives_neither_side(start, hold_copy, victim):
    target = start()
    job, copy, drain = hold_copy(target)
    if victim == "clrlens of a stopped target":
        os.kill(target.pid, signal.SIGSTOP)
    os.kill({"target": target.pid, "copy": copy.pid}.get(victim, job.pid), signal.SIGKILL)
    wait_until(lambda: has_ended(copy), "the copy to end")
    drain()
    if victim == "target":
        assert "died during its snapshot: it was killed by SIGKILL" in job.wait(1).stderr
        return
    if victim == "copy":
        assert "was killed before it had been read" in job.wait(1).stderr
    os.kill(target.pid, signal.SIGCONT)
    assert_left_alone(target)


def test_an_exit_does_not_wait_for_the_copy(start, hold_copy):
    target = start()
    _, copy, _ = hold_copy(target)
    assert target.finish() == 0 and has_ended(copy)


@pytest.mark.root
def test_the_copy_is_killed_before_the_limit_even_if_clrlens_is_stopped(enter, start, hold_copy):
    cgroup = enter(MemoryCgroup())
    target = start(count=8_000_000, prefix=cgroup.prefix)
    cgroup.leave_free(160 * MB)
    job, copy, drain = hold_copy(target, "--force")
    job.process.send_signal(signal.SIGSTOP)
    target.ask("collect")
    assert cgroup.oom_kills == 0 and has_ended(copy)
    job.process.send_signal(signal.SIGCONT)
    drain()
    assert "was ended, since the free memory was down to" in job.wait(1).stderr


@pytest.mark.root
@pytest.mark.parametrize("count, ballast, dumps", [
    (400_000, 300, 3), pytest.param(400_000, 300, 100, marks=pytest.mark.wide),
    pytest.param(10_000_000, 1400, 100, marks=[pytest.mark.wide, pytest.mark.timeout(3600)])])
def test_a_target_at_four_fifths_of_its_limit_survives(clrlens, enter, start, count, ballast,
                                                       dumps):
    """The small one has no room for a fork. The large one has, until its next full collection."""
    cgroup = enter(MemoryCgroup())
    target = start("collecting", f"ballast={ballast}", count=count, prefix=cgroup.prefix)
    cgroup.limit(cgroup.used * 5 // 4)
    for _ in range(dumps):
        result = clrlens.run("heap", "types", "-p", target.pid, "--format=jsonl", timeout=600)
        assert {"type": "Workloads.PlantedLeaf", "count": count // 2}.items() <= next(
            row for row in result.rows if row["type"].endswith("Leaf")).items()
    assert ballast > 300 or re.search("No snapshot.* limit of .* leaves only", result.stderr)
    assert (target.ask("ping"), cgroup.oom_kills) == ("pong", 0)


@pytest.mark.root
def test_no_fork_under_a_filter_that_kills_for_it(clrlens, start, tmp_path):
    target = start(prefix=under_seccomp(kills_fork=True))
    result = clrlens.run("heap", "collect", "-p", target.pid, "-o", tmp_path / "dump")
    assert "does not allow a fork" in result.stderr and "through the agent" in result.stderr
    assert_left_alone(target)


@pytest.mark.root
def test_a_filter_is_tried_out_where_it_can_be_had(clrlens, start, tmp_path):
    target = start(prefix=under_seccomp())
    snapshot(clrlens, target, tmp_path / "dump")
    snapshot(clrlens.under(*under_seccomp()), target, tmp_path / "dump")

    weak = clrlens.under("setpriv", "--bounding-set=-sys_admin")
    refusal = snapshot(weak, target, tmp_path / "dump", code=1).stderr
    assert "might kill it for a fork" in refusal and "--force" in refusal
    snapshot(weak, target, tmp_path / "dump", "--force")


def with_direct_file(path):
    """A prefix under which a program inherits a file that is open with O_DIRECT."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR | os.O_DIRECT))
    except OSError:
        pytest.skip("this file system has no O_DIRECT")
    return [sys.executable, "-c", "import os, sys\n"
            "os.set_inheritable(os.open(sys.argv[1], os.O_RDWR | os.O_DIRECT), True)\n"
            "os.execvp(sys.argv[2], sys.argv[2:])", path]


def test_no_fork_amid_direct_io(clrlens, start, tmp_path):
    target = start(prefix=with_direct_file(tmp_path / "log"))
    refusal = snapshot(clrlens, target, tmp_path / "dump", code=1).stderr
    assert "O_DIRECT" in refusal and "--force" in refusal
    snapshot(clrlens, target, tmp_path / "dump", "--force")


def test_without_a_fork_only_consent_stops_a_large_heap(clrlens, start, tmp_path):
    target = start(count=9_000_000, prefix=with_direct_file(tmp_path / "log"))
    assert "--via stop" in clrlens.run("stacks", "-p", target.pid, "--async", code=1).stderr
    for words in [], ["--async", "--via=stop"]:
        assert "Stopped process" in clrlens.run("stacks", "-p", target.pid, *words).stderr
    assert_left_alone(target)
